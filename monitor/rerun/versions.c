#include "monitor/rerun/versions.h"

#include "monitor/rerun/changes.h"
#include "monitor/rerun/sources.h"
#include "monitor/text/outfile.h"
#include "proto/base/strings.h"
#include "proto/os/folders.h"

#include <dirent.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* What is kept of the histories that have ended. */
enum { MOST_HISTORIES = 50, MOST_BYTES = 1 << 30 };

/* Each history has this file: its directory, a newline, and its command. */
#define ABOUT "about"

typedef enum removal { REMOVE_NOTHING, REMOVE_RECORDINGS, REMOVE_ALL } removal;

/* Returns the bytes that are left. */
static uint64_t sweep(const char *path, removal wanted) {
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    uint64_t left = 0;
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        bool goes = wanted == REMOVE_ALL || (wanted == REMOVE_RECORDINGS && hl_ends_with(entry->fts_name, ".hlive"));
        if (entry->fts_info != FTS_D && !(goes && remove(entry->fts_path) == 0) && entry->fts_info == FTS_F)
            left += (uint64_t)entry->fts_statp->st_size;
    }
    if (tree)
        fts_close(tree);
    return left;
}

void hl_remove_tree(const char *path) {
    sweep(path, REMOVE_ALL);
}

typedef HL_ARRAY(char *) path_list;

static int is_numbered(const struct dirent *entry) {
    return entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
}

/* Those of its entries whose names are numbers, from the least. */
static path_list list_numbered(const char *folder) {
    struct dirent **entries = NULL;
    path_list paths = {0};
    for (int i = 0, count = scandir(folder, &entries, is_numbered, versionsort); i < count; free(entries[i++]))
        HL_PUSH(paths, hl_format("%s/%s", folder, entries[i]->d_name));
    free((void *)entries);
    return paths;
}

static void free_paths(path_list *paths) {
    while (paths->count)
        free(paths->items[--paths->count]);
    free((void *)paths->items);
}

static bool is_in_use(const char *history) {
    char *path = hl_format("%s/" ABOUT, history);
    FILE *about = fopen(path, "re");
    bool is_locked = about && flock(fileno(about), LOCK_SH | LOCK_NB) != 0;
    if (about)
        fclose(about);
    free(path);
    return is_locked;
}

static void clear_out(const char *root) {
    path_list histories = list_numbered(root);
    uint64_t used = 0;
    for (size_t i = histories.count, kept = 0; i--;) {
        const char *history = histories.items[i];
        if (is_in_use(history))
            continue;
        uint64_t size = sweep(history, ++kept > MOST_HISTORIES ? REMOVE_ALL : REMOVE_NOTHING);
        for (removal more = REMOVE_RECORDINGS; more <= REMOVE_ALL && used + size > MOST_BYTES; more++)
            size = sweep(history, more);
        used += size;
    }
    free_paths(&histories);
}

static char *find_root(hl_versions *versions, hl_error *error) {
    if (!(versions->directory = realpath(".", NULL))) {
        hl_fail_errno(error, "cannot find the current directory");
        return NULL;
    }
    char *root = hl_user_folder("XDG_CACHE_HOME", ".cache", "history");
    if (!root)
        hl_fail(error, "there is no folder for the history: set HOME or XDG_CACHE_HOME");
    return root;
}

bool hl_versions_begin(hl_versions *versions, const char *command, hl_error *error) {
    char *root = find_root(versions, error);
    if (!root)
        return false;
    clear_out(root);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    versions->command = hl_strdup(command);
    versions->folder = hl_format("%s/%jd%06ld", root, (intmax_t)now.tv_sec, now.tv_nsec / 1000);
    char *about = hl_format("%s/" ABOUT, versions->folder);
    bool ok = (hl_make_folders(versions->folder) && (versions->lock = fopen(about, "we")) &&
               flock(fileno(versions->lock), LOCK_EX) == 0 &&
               fprintf(versions->lock, "%s\n%s", versions->directory, command) > 0 && fflush(versions->lock) == 0) ||
              hl_fail_errno(error, "cannot keep a history in %s (XDG_CACHE_HOME moves that)", root);
    free(about);
    free(root);
    return ok;
}

/* The command of a history that was begun in `directory`, for the caller to free; else NULL. */
static char *command_of(const char *history, const char *directory) {
    char *path = hl_format("%s/" ABOUT, history), *about;
    size_t length = strlen(directory);
    hl_source_read(path, &about);
    bool matches = about && strncmp(about, directory, length) == 0 && about[length] == '\n';
    char *command = matches ? hl_strdup(about + length + 1) : NULL;
    free(about);
    free(path);
    return command;
}

static void free_version(hl_version *version) {
    hl_version_fini(version);
    free(version);
}

/* One that is still running has no file yet. */
static void load_versions(hl_versions *versions) {
    path_list folders = list_numbered(versions->folder);
    for (size_t i = 0; i < folders.count; i++) {
        hl_version *version = hl_alloc(1, sizeof *version);
        version->folder = hl_strdup(folders.items[i]);
        char *path = hl_version_path(version, HL_VERSION_FILE);
        hl_error error;
        if (access(path, F_OK) == 0 && !hl_version_load(version, HL_VERSION_FILE, &error))
            hl_say("%s, so that version is left out", error.message);
        if (version->number)
            HL_PUSH(versions->all, version);
        else
            free_version(version);
        free(path);
    }
    free_paths(&folders);
}

bool hl_versions_open(hl_versions *versions, size_t earlier, hl_error *error) {
    char *root = find_root(versions, error);
    if (!root)
        return false;
    path_list histories = list_numbered(root);
    size_t found = 0;
    for (size_t i = histories.count; i-- && !versions->folder;) {
        free(versions->command);
        versions->command = command_of(histories.items[i], versions->directory);
        if (versions->command && found++ == earlier)
            versions->folder = hl_strdup(histories.items[i]);
    }
    free_paths(&histories);
    free(root);
    if (versions->folder)
        load_versions(versions);
    else if (found)
        hl_fail(error, "this directory has %zu %s, so --earlier can be at most %zu", found,
                found == 1 ? "history" : "histories", found - 1);
    else
        hl_fail(error, "there is no history of %s; 'hlive profile --watch -- PROGRAM' begins one", versions->directory);
    return versions->folder;
}

void hl_versions_close(hl_versions *versions) {
    if (versions->lock && !versions->all.count)
        hl_remove_tree(versions->folder);
    if (versions->lock)
        fclose(versions->lock);
    while (versions->all.count)
        free_version(versions->all.items[--versions->all.count]);
    free((void *)versions->all.items);
    free(versions->folder);
    free(versions->directory);
    free(versions->command);
}

hl_version *hl_versions_find(const hl_versions *versions, unsigned number) {
    for (size_t i = 0; i < versions->all.count; i++)
        if (versions->all.items[i]->number == number)
            return versions->all.items[i];
    return NULL;
}

hl_version *hl_versions_previous(const hl_versions *versions, unsigned number) {
    for (size_t i = versions->all.count; i--;)
        if (versions->all.items[i]->number < number && !versions->all.items[i]->error)
            return versions->all.items[i];
    return NULL;
}

hl_version *hl_versions_best(const hl_versions *versions) {
    hl_version *best = NULL;
    for (size_t i = 0; i < versions->all.count; i++) {
        hl_version *one = versions->all.items[i];
        if (!one->error && one->output != HL_OUTPUT_DIFFERS && one->measured.time > 0 &&
            (!best || one->measured.time < best->measured.time))
            best = one;
    }
    return best;
}

void hl_versions_trim(hl_versions *versions, uint64_t bytes) {
    const hl_version *best = hl_versions_best(versions), *latest = hl_versions_previous(versions, UINT_MAX);
    uint64_t used = sweep(versions->folder, REMOVE_NOTHING);
    for (removal wanted = REMOVE_RECORDINGS; wanted <= REMOVE_ALL; wanted++) {
        size_t kept = 0;
        for (size_t i = 0; i < versions->all.count; i++) {
            hl_version *one = versions->all.items[i];
            bool goes = used > bytes && one != best && one != latest && one->output != HL_OUTPUT_FIRST &&
                        i + 1 < versions->all.count;
            if (goes) {
                used -= HL_MIN(used, sweep(one->folder, REMOVE_NOTHING));
                used += sweep(one->folder, wanted);
            }
            if (goes && wanted == REMOVE_ALL)
                free_version(one);
            else
                versions->all.items[kept++] = one;
        }
        versions->all.count = kept;
    }
}

static bool has_text(const hl_versions *versions, const char *path, uint64_t state) {
    for (size_t i = 0; i < versions->all.count; i++) {
        const hl_version *one = versions->all.items[i];
        int source = hl_version_find_source(one, path);
        if (source >= 0 && one->sources.items[source].is_kept && one->sources.items[source].state == state)
            return true;
    }
    return false;
}

/* In place, so that the file keeps its mode and its links. Without `writes`, it only checks that it may. */
static bool restore_one(const hl_versions *versions, const hl_version *version, size_t index, bool force, bool writes,
                        size_t *count, hl_error *error) {
    const hl_version_source *source = &version->sources.items[index];
    char *text;
    uint64_t state = hl_source_read(source->path, &text);
    free(text);
    if (!source->is_kept || state == source->state)
        return true;
    if (state && !force && !has_text(versions, source->path, state))
        return hl_fail(error, "%s has changes that no version has; 'hlive history %u --restore --force' discards them",
                       hl_path_from(versions->directory, source->path), version->number);
    char *copy = hl_version_copy(version, index);
    bool ok = (hl_source_read(copy, &text) == source->state && text) || hl_fail(error, "%s is damaged or gone", copy);
    ok = ok && (!writes || hl_outfile_write(source->path, text, error));
    *count += ok && writes;
    free(text);
    free(copy);
    return ok;
}

bool hl_versions_restore(const hl_versions *versions, const hl_version *version, bool force, size_t *count,
                         hl_error *error) {
    bool ok = true, has_any = false;
    *count = 0;
    for (int writes = 0; writes < 2; writes++) {
        for (size_t i = 0; ok && i < version->sources.count; i++) {
            has_any |= version->sources.items[i].is_kept;
            ok = restore_one(versions, version, i, force, writes, count, error);
        }
    }
    return ok && (has_any || hl_fail(error, "version %u has no source, only an executable; --watch-path adds sources",
                                     version->number));
}
