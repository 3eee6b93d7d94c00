#include "monitor/capture/gen/build_cache.h"

#include "monitor/capture/process/program.h"
#include "monitor/text/lines.h"
#include "monitor/text/text.h"
#include "proto/base/map.h"
#include "proto/os/folders.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEEP_SECONDS = 30 * 24 * 3600, LEAST_SECONDS = 600, MOST_OUTPUT = 1 << 30, WALK_DESCRIPTORS = 4 };
#define MOST_BYTES ((uint64_t)2 << 30)

void hl_words_add(hl_words *words, ...) {
    va_list list;
    va_start(list, words);
    for (const char *word; (word = va_arg(list, const char *));)
        HL_PUSH(*words, word);
    va_end(list);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* Removes what has not been used since then, and returns the bytes that are left. */
static uint64_t remove_older(char *folder, time_t since) {
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    uint64_t left = 0;
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_D || entry->fts_info == FTS_NS)
            continue;
        if (entry->fts_statp->st_mtime >= since || remove(entry->fts_path) != 0)
            left += (uint64_t)entry->fts_statp->st_size;
    }
    if (tree)
        fts_close(tree);
    return left;
}

/* What was used in the last minutes stays, since another build may be about to use it again. */
static void clear_out(char *folder) {
    for (time_t age = KEEP_SECONDS; age >= LEAST_SECONDS && remove_older(folder, time(NULL) - age) > MOST_BYTES;)
        age /= 2;
}

static uint64_t change_time(const struct stat *status) {
    return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

bool hl_build_cache_init(hl_build_cache *cache, hl_error *error) {
    *cache = (hl_build_cache){0};
    if (!(cache->folder = hl_user_folder("XDG_CACHE_HOME", ".cache", "gen")))
        return hl_fail(error, "there is no folder for builds: set HOME or XDG_CACHE_HOME");
    char *scratch = hl_format("%s/scratch-XXXXXX", cache->folder);
    if (!hl_make_folders(cache->folder) || !mkdtemp(scratch)) {
        free(scratch);
        return hl_fail_errno(error, "cannot keep builds in %s (XDG_CACHE_HOME moves that)", cache->folder);
    }
    cache->scratch = scratch;
    struct stat status = {0};
    stat(scratch, &status);
    cache->began = change_time(&status);
    clear_out(cache->folder);
    return true;
}

void hl_build_cache_fini(hl_build_cache *cache) {
    if (cache->scratch)
        nftw(cache->scratch, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
    while (cache->texts.count)
        free(cache->texts.items[--cache->texts.count]);
    free(cache->texts.items);
    free(cache->scratch);
    free(cache->folder);
}

const char *hl_build_cache_keep(hl_build_cache *cache, char *text) {
    HL_PUSH(cache->texts, text);
    return text;
}

const char *hl_build_cache_scratch(hl_build_cache *cache, const char *name) {
    return hl_build_cache_keep(cache, hl_format("%s/%s", cache->scratch, name));
}

static void release(hl_words *command) {
    free(command->items);
    *command = (hl_words){0};
}

static bool execute(hl_build_cache *cache, hl_words *command, const hl_redirect *redirects, hl_error *error) {
    const char *program = command->items[0];
    HL_PUSH(*command, NULL);
    pid_t pid;
    bool started = hl_program_start((char *const *)command->items, environ, redirects, &pid, error);
    release(command);
    int status = started ? hl_program_wait(pid) : 0;
    if (status == 0)
        return started;
    bool is_built = strncmp(program, cache->folder, strlen(cache->folder)) == 0;
    return hl_fail(error, "%s%s %s", is_built ? "the " : "", is_built ? strrchr(program, '-') + 1 : program,
                   hl_build_cache_keep(cache, hl_program_ending(status)));
}

bool hl_build_cache_run(hl_build_cache *cache, hl_words *command, hl_error *error) {
    fflush(stdout);
    return execute(cache, command, NULL, error);
}

const char *hl_build_cache_ask(hl_build_cache *cache, hl_words *command, bool quiet, hl_error *error) {
    int answer = hl_memory_file();
    if (answer < 0) {
        release(command);
        hl_fail_errno(error, "cannot make a file for a command's output");
        return NULL;
    }
    bool ok =
        execute(cache, command,
                HL_REDIRECTS({STDOUT_FILENO, answer}, {STDERR_FILENO, quiet ? HL_NULL_DEVICE : STDERR_FILENO}), error);
    size_t size;
    char *bytes = ok ? hl_read_whole(hl_descriptor_path(0, answer).text, MOST_OUTPUT, &size, error) : NULL;
    close(answer);
    char *text = bytes ? hl_text_copy(bytes, size, error) : NULL;
    free(bytes);
    return text ? hl_build_cache_keep(cache, text) : NULL;
}

static const char *cached(hl_build_cache *cache, uint64_t key, const char *name) {
    return HL_KEPT_TEXT(cache, "%s/%016" PRIx64 "-%s", cache->folder, key, name);
}

/* Marks a file of the cache as used, and tells whether it is there. */
static bool touch(const char *path) {
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

/* Mixes into `key` the state of the files that `list` names. `*newest` is when the last of them changed. */
static uint64_t key_with_files(uint64_t key, const char *list, uint64_t *newest) {
    FILE *in = fopen(list, "re");
    char *path = NULL;
    size_t room = 0;
    *newest = 0;
    for (ssize_t length; in && (length = getline(&path, &room, in)) > 0;) {
        path[length - 1] = 0;
        struct stat status = {0};
        stat(path, &status);
        key = hl_mix(hl_mix(hl_mix(key + status.st_ino) + (uint64_t)status.st_size) + change_time(&status));
        *newest = HL_MAX(*newest, change_time(&status));
    }
    free(path);
    if (in)
        fclose(in);
    return key;
}

/* Keeps the step's list of dependencies, and gives the product's key. If one of them has changed since this build cache
 * began, the step may have read it as it was before, so the product gets a key that nothing will ask for again. */
static uint64_t keep_dependencies(hl_build_cache *cache, uint64_t key, const char *name) {
    uint64_t newest, whole = key_with_files(key, hl_build_cache_scratch(cache, name), &newest);
    rename(hl_build_cache_scratch(cache, name), cached(cache, key, name));
    return newest < cache->began ? whole : hl_mix(whole + cache->began);
}

const char *hl_build_cache_beside(hl_build_cache *cache, const char *product, const char *name) {
    return HL_KEPT_TEXT(cache, "%.*s-%s", (int)(strchr(strrchr(product, '/'), '-') - product), product, name);
}

const char *hl_build_cache_make(hl_build_cache *cache, hl_words *command, hl_step_plan plan, hl_error *error) {
    uint64_t key = plan.inputs ? hl_hash(plan.inputs, strlen(plan.inputs)) : 0, newest;
    for (size_t i = 0; i < command->count; i++)
        if (strncmp(command->items[i], cache->scratch, strlen(cache->scratch)) != 0)
            key = hl_mix(key + hl_hash(command->items[i], strlen(command->items[i])));
    const char *list = plan.dependencies ? cached(cache, key, plan.dependencies) : NULL;
    const char *path = cached(cache, list && touch(list) ? key_with_files(key, list, &newest) : key, plan.product);
    bool is_kept = touch(path);
    for (size_t i = 0; i < HL_COUNT(plan.by_products) && plan.by_products[i]; i++)
        is_kept &= touch(hl_build_cache_beside(cache, path, plan.by_products[i]));
    if (is_kept) {
        release(command);
        return path;
    }
    if (plan.doing)
        hl_say("%s", plan.doing);
    /* A generator's own printing must not get into JSON. */
    bool ok = execute(cache, command, HL_STDOUT_TO_STDERR, error);
    if (ok && list)
        path = cached(cache, keep_dependencies(cache, key, plan.dependencies), plan.product);
    for (size_t i = 0; ok && i < HL_COUNT(plan.by_products) && plan.by_products[i]; i++) {
        const char *kept = hl_build_cache_beside(cache, path, plan.by_products[i]);
        if (rename(hl_build_cache_scratch(cache, plan.by_products[i]), kept) != 0)
            ok = hl_fail_errno(error, "cannot keep %s", kept);
    }
    if (ok && rename(hl_build_cache_scratch(cache, plan.product), path) != 0)
        ok = hl_fail_errno(error, "cannot keep %s", path);
    return ok ? path : NULL;
}
