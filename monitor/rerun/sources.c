#include "monitor/rerun/sources.h"

#include "monitor/text/lines.h"
#include "monitor/text/outfile.h"
#include "proto/base/map.h"
#include "proto/os/clock.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 2000, LARGEST_TEXT = 1 << 20, LARGEST_LISTING = 16 << 20 };
/* A save may be several writes, of several files. A linker pauses for longer between its writes. */
#define TEXT_SETTLES (25 * HL_MILLISECOND)
#define BINARY_SETTLES (100 * HL_MILLISECOND)
#define LONGEST_LINK (30 * HL_SECOND)
#define WALK_PERIOD HL_SECOND
/* Many files are polled less often, so as to take next to nothing from the version that is being timed. */
#define PERIOD_A_FILE (HL_MILLISECOND / 10)

#define SOURCE_CODE "@(*.@(py|c|cc|cpp|cxx|h|hh|hpp|inc|inl|sh|cmake|mk)|Makefile|CMakeLists.txt)"

void hl_sources_fini(hl_sources *sources) {
    while (sources->files.count)
        free(sources->files.items[--sources->files.count].path);
    while (sources->folders.count)
        free(sources->folders.items[--sources->folders.count]);
    free(sources->files.items);
    free((void *)sources->folders.items);
}

static uint64_t stamp_of(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return 0;
    uint64_t parts[] = {about.st_ino, (uint64_t)about.st_size, (uint64_t)about.st_ctim.tv_sec,
                        (uint64_t)about.st_ctim.tv_nsec};
    return hl_hash(parts, sizeof parts) | 1;
}

uint64_t hl_source_read(const char *path, char **text) {
    uint64_t stamp = stamp_of(path);
    size_t size;
    hl_error not_text;
    char *bytes = stamp ? hl_read_whole(path, LARGEST_TEXT, &size, &not_text) : NULL;
    *text = NULL;
    if (!bytes)
        return stamp;
    uint64_t state = hl_hash(bytes, size) | 1;
    if (!memchr(bytes, 0, size))
        *text = hl_format("%.*s", (int)size, bytes);
    free(bytes);
    return state;
}

/* Its folder is resolved, so that a file has one path. A link to the file is not, since it may come to lead elsewhere.
 */
static char *whole_path(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *folder = hl_format("%.*s.", (int)(name - path), path), *real = realpath(folder, NULL);
    char *whole = real ? hl_format("%s/%s", real[1] ? real : "", name) : NULL;
    free(real);
    free(folder);
    return whole;
}

static bool is_watched(const hl_sources *sources, const char *path) {
    for (size_t i = 0; i < sources->files.count; i++)
        if (strcmp(sources->files.items[i].path, path) == 0)
            return true;
    return false;
}

/* Returns whether it is new. */
static bool add_file(hl_sources *sources, const char *path) {
    char *whole = is_watched(sources, path) ? NULL : whole_path(path);
    uint64_t stamp = whole && !is_watched(sources, whole) ? stamp_of(whole) : 0;
    if (stamp && sources->files.count < MOST_FILES) {
        HL_PUSH(sources->files, (hl_watched_file){whole, stamp, false, access(whole, X_OK) == 0});
        return true;
    }
    if (stamp && !sources->overflowed)
        hl_say("only the first %d sources are watched, and not %s", MOST_FILES, whole);
    sources->overflowed |= stamp != 0;
    free(whole);
    return false;
}

static bool holds(const char *folder, const char *name) {
    char *path = hl_format("%s/%s", folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

/* Passes over what is hidden, and over build folders and virtual environments. Returns whether a file was new. */
static bool walk(hl_sources *sources, char *folder) {
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool found = false;
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_level == FTS_ROOTLEVEL)
            continue;
        if (entry->fts_name[0] == '.' || (entry->fts_info == FTS_D && (holds(entry->fts_path, "CMakeCache.txt") ||
                                                                       holds(entry->fts_path, "pyvenv.cfg"))))
            fts_set(tree, entry, FTS_SKIP);
        else if (fnmatch(SOURCE_CODE, entry->fts_name, FNM_EXTMATCH) == 0)
            found |= add_file(sources, entry->fts_path);
    }
    if (tree)
        fts_close(tree);
    return found;
}

bool hl_sources_add(hl_sources *sources, const char *path, hl_error *error) {
    struct stat about;
    char *real = stat(path, &about) == 0 ? realpath(path, NULL) : NULL;
    if (!real)
        return hl_fail_errno(error, "cannot watch %s", path);
    if (S_ISDIR(about.st_mode)) {
        HL_PUSH(sources->folders, real);
        walk(sources, real);
        return true;
    }
    free(real);
    add_file(sources, path);
    return S_ISREG(about.st_mode) || hl_fail(error, "cannot watch %s: it is neither a plain file nor a folder", path);
}

static void add_from_search_path(hl_sources *sources, const char *program) {
    const char *variable = getenv("PATH");
    char *folders = hl_strdup(variable ? variable : ""), *rest = folders;
    bool found = false;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = hl_format("%s/%s", *folder ? folder : ".", program);
        if ((found = access(path, X_OK) == 0 && stamp_of(path)))
            add_file(sources, path);
        free(path);
    }
    free(folders);
}

/* Other files among the arguments may be what the program writes. */
void hl_sources_add_command(hl_sources *sources, char *const *argv) {
    for (char *const *word = argv + 1; *word; word++)
        if (fnmatch("*.@(py|sh)", *word, FNM_EXTMATCH) == 0 || (strncmp(*word, "./", 2) == 0 && !access(*word, X_OK)))
            add_file(sources, *word);
    if (strchr(argv[0], '/'))
        add_file(sources, argv[0]);
    else
        add_from_search_path(sources, argv[0]);
}

void hl_sources_add_listed(hl_sources *sources, const char *listing) {
    size_t size;
    hl_error none;
    char *bytes = hl_read_whole(listing, LARGEST_LISTING, &size, &none);
    for (const char *path = bytes, *end; path && (end = memchr(path, 0, size - (size_t)(path - bytes))); path = end + 1)
        add_file(sources, path);
    free(bytes);
}

/* A linker makes its output executable only once all of it is written. */
static bool is_being_linked(const hl_watched_file *file) {
    return file->is_executable && file->is_large_or_binary && file->stamp && access(file->path, X_OK) != 0;
}

bool hl_sources_poll(hl_sources *sources, uint64_t now) {
    if (now < sources->polled_at + sources->files.count * PERIOD_A_FILE)
        return false;
    sources->polled_at = now;
    if (now >= sources->walked_at + WALK_PERIOD) {
        sources->walked_at = now;
        for (size_t i = 0; i < sources->folders.count; i++)
            if (walk(sources, sources->folders.items[i]))
                sources->settles_at = now + TEXT_SETTLES;
    }
    bool linking = false;
    for (size_t i = 0; i < sources->files.count; i++) {
        hl_watched_file *file = &sources->files.items[i];
        uint64_t stamp = stamp_of(file->path);
        if (stamp != file->stamp)
            sources->settles_at =
                HL_MAX(sources->settles_at, now + (file->is_large_or_binary ? BINARY_SETTLES : TEXT_SETTLES));
        file->stamp = stamp;
        linking |= sources->settles_at && now < sources->settles_at + LONGEST_LINK && is_being_linked(file);
    }
    bool has_settled = !linking && sources->settles_at && now >= sources->settles_at;
    if (has_settled)
        sources->settles_at = 0;
    return has_settled;
}

/* A file that has gone is taken to be on its way back, as between an editor's two renames or during a build. */
bool hl_sources_differ(hl_sources *sources, const hl_version *version) {
    for (size_t i = 0; i < sources->files.count; i++) {
        char *text;
        uint64_t state = hl_source_read(sources->files.items[i].path, &text);
        int known = hl_version_find_source(version, sources->files.items[i].path);
        free(text);
        if (state && (known < 0 || version->sources.items[known].state != state))
            return true;
    }
    return false;
}

bool hl_sources_keep(hl_sources *sources, hl_version *version, hl_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < sources->files.count && version->sources.count < sources->files.count; i++) {
        hl_watched_file *file = &sources->files.items[i];
        char *text = NULL;
        uint64_t state = hl_version_find_source(version, file->path) < 0 ? hl_source_read(file->path, &text) : 0;
        if (!state)
            continue;
        char *copy = hl_version_copy(version, version->sources.count);
        ok = !text || hl_outfile_write(copy, text, error);
        file->is_large_or_binary = !text;
        HL_PUSH(version->sources, (hl_version_source){hl_strdup(file->path), state, text && ok});
        free(copy);
        free(text);
    }
    return ok;
}
