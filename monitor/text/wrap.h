/* Prose for a terminal, in lines of 100 columns. */
#pragma once

#include <stdio.h>

/* Prints `lead`, then the text made printable, wrapped under its own start. */
void hl_print_wrapped(FILE *out, const char *lead, const char *text);
