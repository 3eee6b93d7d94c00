#include "monitor/text/lines.h"

#include "monitor/text/text.h"
#include "proto/base/alloc.h"

#include <stdlib.h>
#include <string.h>

char *hl_read_whole(const char *path, size_t limit, size_t *size, hl_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        hl_fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    HL_ARRAY(char) bytes = {0};
    size_t got;
    do {
        HL_RESERVE(bytes, bytes.count + 65536);
        got = fread(bytes.items + bytes.count, 1, bytes.capacity - bytes.count, file);
        bytes.count += got;
    } while (got > 0 && bytes.count <= limit);
    bool ok = true;
    if (ferror(file))
        ok = hl_fail_errno(error, "cannot read %s", path);
    else if (bytes.count > limit)
        ok = hl_fail(error, "%s is larger than the limit of %s", path, hl_bytes_text((double)limit).text);
    fclose(file);
    if (!ok) {
        free(bytes.items);
        return NULL;
    }
    *size = bytes.count;
    return bytes.items;
}

char *hl_text_copy(const char *bytes, size_t size, hl_error *error) {
    if (size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        bytes += 3;
        size -= 3;
    }
    const char *nul = memchr(bytes, 0, size);
    if (nul) {
        hl_fail(error, "a NUL byte, so this is a binary file or UTF-16; give text in UTF-8");
        hl_fail_at(error, bytes, nul);
        return NULL;
    }
    return memcpy(hl_alloc(size + 1, 1), bytes, size);
}

char *hl_next_line(char **rest) {
    char *line = *rest, *from = line, *to = line;
    if (!*line)
        return NULL;
    while (*from && *from != '\n' && *from != '\r') {
        size_t code = from[0] == '\033' && from[1] == '[' ? 2 + strspn(from + 2, "0123456789;") : 0;
        if (code && from[code] == 'm') {
            from += code + 1;
        } else if (strncmp(from, "\xc2\xa0", 2) == 0) {
            *to++ = ' ';
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *rest = from + (from[0] == '\r' && from[1] == '\n' ? 2 : *from != 0);
    while (to > line && (to[-1] == ' ' || to[-1] == '\t'))
        to--;
    *to = 0;
    return line;
}

bool hl_fail_at(hl_error *error, const char *text, const char *at) {
    size_t line = 1;
    const char *start = text;
    for (const char *p = text; p < at; p++) {
        if (*p == '\n' || (*p == '\r' && p[1] != '\n')) {
            line++;
            start = p + 1;
        }
    }
    return hl_fail_within(error, "line %zu, column %zu", line, (size_t)(at - start) + 1);
}
