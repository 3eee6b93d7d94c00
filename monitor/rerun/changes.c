#include "monitor/rerun/changes.h"

#include "monitor/rerun/sources.h"
#include "monitor/text/line_diff.h"
#include "monitor/text/lines.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 200, WIDEST_LINE = 300 };

typedef struct source_lines {
    char *text;
    HL_ARRAY(char *) lines;
} source_lines;

const char *hl_path_from(const char *directory, const char *path) {
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

/* None for a `source` of -1. */
static source_lines read_lines(const hl_version *version, int source) {
    source_lines read = {0};
    if (source < 0)
        return read;
    char *copy = hl_version_copy(version, (size_t)source);
    hl_source_read(copy, &read.text);
    free(copy);
    for (char *rest = read.text, *line; rest && *rest && (line = hl_next_line(&rest));)
        HL_PUSH(read.lines, line);
    return read;
}

static void add_lines(hl_version *version, const char *name, const source_lines sides[2]) {
    hl_line_diff diff =
        hl_diff_lines(sides[0].lines.items, sides[0].lines.count, sides[1].lines.items, sides[1].lines.count);
    for (size_t i = 0; i < diff.count; i++) {
        hl_diff_line line = diff.items[i];
        if (line.mark == ' ')
            continue;
        bool is_new = line.mark == '+';
        ++*(is_new ? &version->added : &version->removed);
        if (version->added + version->removed > MOST_LINES)
            continue;
        if (i == 0 || diff.items[i - 1].mark == ' ')
            hl_append(&version->changes, "@ %s:%zu\n", name, line.from[1] + 1);
        if (line.from[is_new] < sides[is_new].lines.count)
            hl_append(&version->changes, "%c %.*s\n", line.mark, WIDEST_LINE,
                      sides[is_new].lines.items[line.from[is_new]]);
    }
    free(diff.items);
}

void hl_find_changes(hl_version *version, const hl_version *base, const char *directory) {
    version->base = base->number;
    version->changes = hl_strdup("");
    for (size_t i = 0; i < version->sources.count; i++) {
        const hl_version_source *source = &version->sources.items[i];
        const char *name = hl_path_from(directory, source->path);
        int before = hl_version_find_source(base, source->path);
        if (before >= 0 && base->sources.items[before].state == source->state)
            continue;
        /* A version that failed may not have got as far as importing it. */
        if (before < 0 && base->error)
            continue;
        if (!source->is_kept || (before >= 0 && !base->sources.items[before].is_kept)) {
            hl_append(&version->changes, "@ %s changed\n", name);
            continue;
        }
        source_lines sides[2] = {read_lines(base, before), read_lines(version, (int)i)};
        add_lines(version, name, sides);
        for (int side = 0; side < 2; side++) {
            free(sides[side].text);
            free((void *)sides[side].lines.items);
        }
    }
    if (version->added + version->removed > MOST_LINES)
        hl_append(&version->changes, "@ and %u more lines\n", version->added + version->removed - MOST_LINES);
}

char *hl_changes_summary(const hl_version *version) {
    if (!version->changes || !*version->changes)
        return hl_strdup(version->changes ? "no change" : "");
    for (const char *mark = "+-@"; *mark; mark++) {
        for (const char *line = version->changes, *end; (end = strchr(line, '\n')); line = end + 1) {
            const char *text = line + (line < end) + strspn(line + (line < end), " \t");
            if (*line == *mark && text < end)
                return hl_format("%s%.*s", *mark == '@' ? "" : *mark == '+' ? "+ " : "- ", (int)(end - text), text);
        }
    }
    return hl_strdup("");
}
