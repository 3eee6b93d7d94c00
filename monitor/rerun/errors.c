#include "monitor/rerun/errors.h"

#include "monitor/text/lines.h"
#include "proto/base/alloc.h"
#include "proto/base/strings.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { LINES_BEFORE = 20, LINES_AFTER = 40, WIDEST_LINE = 400 };

/* As compilers, Python, Halide and a generator's runner write one. What is indented only quotes the source. */
static bool names_an_error(const char *line) {
    return fnmatch("@(*: ?(fatal )error: *|*Error:*|Error at *|Internal Error*|hlive: the pipeline failed*)", line,
                   FNM_EXTMATCH) == 0 &&
           *line != ' ';
}

/* The first error is the cause of the rest. With none, hlive's account of how the program ended comes last. */
static size_t find_headline(char *const *lines, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (names_an_error(lines[i]))
            return i;
    /* After bad usage, that is a pointer to --help, and the cause is hlive's message before it. */
    for (size_t i = count - 1; strncmp(lines[count - 1], "hlive: see '", 12) == 0 && i--;)
        if (strncmp(lines[i], "hlive: ", 7) == 0)
            return i;
    for (size_t i = count; i--;)
        if (lines[i][0] != ' ')
            return i;
    return count - 1;
}

void hl_find_error(const char *printed, char **headline, char **excerpt) {
    char *text = hl_strdup(printed);
    HL_ARRAY(char *) lines = {0};
    for (char *rest = text, *line; (line = hl_next_line(&rest));)
        if (*line)
            HL_PUSH(lines, line);
    size_t at = lines.count ? find_headline(lines.items, lines.count) : 0;
    const char *line = lines.count ? lines.items[at] : "";
    *headline = hl_format("%.*s", WIDEST_LINE, line + (strncmp(line, "hlive: ", 7) == 0 ? 7 : 0));
    if (hl_ends_with(line, ":") && at + 1 < lines.count)
        hl_append(headline, " %.*s", WIDEST_LINE, lines.items[at + 1] + strspn(lines.items[at + 1], " "));
    *excerpt = hl_strdup("");
    for (size_t i = at - HL_MIN(at, LINES_BEFORE); i < HL_MIN(lines.count, at + LINES_AFTER); i++)
        hl_append(excerpt, "%.*s\n", WIDEST_LINE, lines.items[i]);
    free((void *)lines.items);
    free(text);
}
