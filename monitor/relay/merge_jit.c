/* Takes in the code that a process has compiled (proto/ring/code_file.h). */
#include "monitor/relay/merge_parts.h"

#include "proto/ring/code_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

hl_code *hl_code_file_parse(const char *bytes, size_t size) {
    hl_code *code = hl_alloc(1, sizeof *code);
    for (const char *at = bytes, *end; size > 1 && (end = memchr(at + 1, 0, size - 1)); at = end + 1) {
        size_t section = (uint8_t)*at, length = (size_t)(end - at - 1);
        if (section > HL_CODE_PIPELINE && section < HL_CODE_SECTION_COUNT && !code->sections[section] && length &&
            length <= HL_CODE_MAX_SECTION)
            code->sections[section] = hl_strdup(at + 1);
        size -= length + 2;
    }
    return code;
}

static hl_code *lacking_all(char *why) {
    hl_code *code = hl_alloc(1, sizeof *code);
    code->sections[HL_CODE_MISSING] = why;
    return code;
}

static hl_code *take_file(const char *path) {
    FILE *file = fopen(path, "re");
    struct stat status;
    if (!file)
        return lacking_all(hl_format("Its code could not be read from %s: %s.", path, strerror(errno)));
    unlink(path);
    size_t size = fstat(fileno(file), &status) ? 0 : (size_t)HL_MIN(status.st_size, 4 * (off_t)HL_CODE_MAX_SECTION);
    char *bytes = hl_alloc(size + 1, 1);
    hl_code *code = hl_code_file_parse(bytes, fread(bytes, 1, size, file));
    free(bytes);
    fclose(file);
    return code;
}

static void add_runtime(hl_member *member, char *symbols) {
    for (char *line; (line = strsep(&symbols, "\n"));) {
        uint64_t address = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
        if (size && *line++ == ' ')
            hl_member_add_runtime(member, address, size, *line ? line : NULL);
    }
}

void hl_read_code(hl_merge *merge, hl_member *member, const hl_event *record) {
    hl_code *code;
    if (record->coord_count == 2) {
        uint64_t token;
        char path[HL_PATH_BYTES];
        memcpy(&token, record->coords, sizeof token);
        hl_code_file_path(&merge->dir, merge->id, token, path);
        code = take_file(path);
    } else {
        code = lacking_all(hl_strdup(record->text));
    }
    if (record->value_index == HL_CODE_FILE_RUNTIME)
        add_runtime(member, code->sections[HL_CODE_SYMBOLS]);
    if (record->value_index == HL_CODE_FILE_PIPELINE && record->name) {
        code->sections[HL_CODE_PIPELINE] = hl_strdup(hl_stream_name(&merge->stream, record->name));
        hl_merge_put_code(merge, member, code);
    } else {
        hl_code_free(code);
    }
}
