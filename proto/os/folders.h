/* hlive's folders in the user's home, by the XDG Base Directory Specification. */
#pragma once

#include <stdbool.h>

/* "$variable/hlive/name", or else "$HOME/usual/hlive/name"; NULL if neither is set. The caller frees it. */
char *hl_user_folder(const char *variable, const char *usual, const char *name);
/* Makes the folder and those above it, for the user alone. A failure sets errno. */
bool hl_make_folders(char *path);
