#include "proto/recording/overwrite.h"

#include "proto/os/pid.h"
#include "proto/recording/hlive.h"
#include "proto/trace/hltrace.h"

#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A profile may come after any amount of the program's own output. The other kinds show at their start. */
enum { HEAD_BYTES = 64 << 10, PROFILE_BYTES = 256 << 20 };

static const char *const kind_names[] = {
    [HL_FILE_RECORDING] = "a recording",
    [HL_FILE_PROFILE] = "a profile",
    [HL_FILE_PERFETTO] = "a Perfetto trace",
    [HL_FILE_JSON_ARRAY] = "a snapshot in JSON",
    [HL_FILE_JSON_POINTS] = "a list of points",
    [HL_FILE_NPY] = "a NumPy array",
    [HL_FILE_PNG] = "a PNG picture",
    [HL_FILE_GIF] = "a GIF picture",
    [HL_FILE_MP4] = "an MP4 video",
    [HL_FILE_DOT] = "a Graphviz graph",
    [HL_FILE_PAGE] = "a page of hlive's",
};

static bool starts_with(const char *head, const char *prefix) {
    return strncmp(head, prefix, strlen(prefix)) == 0;
}

bool hl_names_a_descriptor(const char *path) {
    return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") || starts_with(path, HL_OWN_FOLDER);
}

static bool is_hltrace(const char *head, size_t size) {
    size_t skipped;
    return hl_packet_find((const uint8_t *)head, size, true, &skipped) && !skipped;
}

/* With no spaces, as `snapshot` writes it. The letters are those of 1e+9 and null. */
static bool is_number_array(const char *head, size_t size) {
    return *head == '[' && 1 + strspn(head + 1, "0123456789+-.,\n]enul") == size;
}

static bool matches_at(const char *text, const char *pattern) {
    char start[128];
    regex_t compiled;
    snprintf(start, sizeof start, "%.*s", (int)sizeof start - 1, text);
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&compiled, start, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matches;
}

/* Halide's JSON, or a program's output with Halide's report in it. */
static bool is_profile(const char *text) {
    if (matches_at(text, "^[{][[:space:]]*\"pipelines\"") && strstr(text, "\"time_ns\""))
        return true;
    for (const char *at = text; (at = strstr(at, "total time:")); at++)
        if (matches_at(at, "^total time: +[0-9.e+-]+ ms +samples: +[0-9]+ +runs: +[0-9]+"))
            return strstr(at, "heap allocations:");
    return false;
}

/* `head` is followed by a NUL. */
static bool has_kind(const char *head, size_t size, hl_file_kind kind) {
    switch (kind) {
    case HL_FILE_RECORDING:
        return starts_with(head, HL_HLIVE_MAGIC) || is_hltrace(head, size);
    case HL_FILE_PROFILE:
        return is_profile(head);
    case HL_FILE_PERFETTO:
        return starts_with(head, "{\"traceEvents\"");
    case HL_FILE_JSON_ARRAY:
        return is_number_array(head, size);
    case HL_FILE_JSON_POINTS:
        return starts_with(head, "[\n{\"coords\"");
    case HL_FILE_NPY:
        return starts_with(head, "\x93NUMPY");
    case HL_FILE_PNG:
        return starts_with(head, "\x89PNG");
    case HL_FILE_GIF:
        return starts_with(head, "GIF8");
    case HL_FILE_MP4:
        return size > 4 && starts_with(head + 4, "ftyp");
    case HL_FILE_DOT:
        return starts_with(head, "digraph");
    case HL_FILE_PAGE:
        return starts_with(head, HL_PAGE_START);
    }
    return false;
}

/* 0 for all but a regular file. */
static size_t size_of(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
}

/* False, with errno, if it cannot be read. */
static bool examine(const char *path, hl_file_kind kind, bool *matches) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t wanted = size_of(path), most = kind == HL_FILE_PROFILE ? PROFILE_BYTES : HEAD_BYTES;
    wanted = HL_MIN(wanted, most);
    char *head = hl_alloc(wanted + 1, 1);
    ssize_t size = pread(fd, head, wanted, 0);
    *matches = size > 0 && has_kind(head, (size_t)size, kind);
    free(head);
    close(fd);
    return size >= 0;
}

bool hl_file_is(const char *path, hl_file_kind kind) {
    bool matches;
    return size_of(path) && examine(path, kind, &matches) && matches;
}

bool hl_may_overwrite(const char *path, hl_file_kind kind, bool force, hl_error *error) {
    bool matches;
    if (force || !size_of(path))
        return true;
    if (!examine(path, kind, &matches))
        return hl_fail_errno(error, "cannot read %s, to see whether it may be replaced", path);
    return matches || hl_fail(error, "%s exists and is not %s; name another file, or replace it with --force", path,
                              kind_names[kind]);
}
