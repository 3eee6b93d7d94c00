/* Finding the error in all that a failed version printed. */
#pragma once

/* Gives the line that best names it, and the lines around that. The caller frees both. */
void hl_find_error(const char *printed, char **headline, char **excerpt);
