#include "monitor/text/wrap.h"

#include "monitor/text/text.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

void hl_print_wrapped(FILE *out, const char *lead, const char *text) {
    char *safe = hl_printable(text);
    int indent = fprintf(out, "%s", lead), column = indent;
    for (const char *word = safe; *word; word += *word == ' ') {
        int length = (int)strcspn(word, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, word);
        word += length;
    }
    fputc('\n', out);
    free(safe);
}
