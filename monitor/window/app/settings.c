#include "monitor/window/app/settings.h"

#include "monitor/text/lines.h"
#include "monitor/text/name.h"
#include "monitor/text/outfile.h"
#include "proto/base/map.h"
#include "proto/os/folders.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 16 << 20, MOST_NAME_IN_PATH = 64, HASH_DIGITS = 8 };

static const char ENDING[] = ".json";

static char *settings_folder(void) {
    return hl_user_folder("XDG_STATE_HOME", ".local/state", "pipelines");
}

static hl_settings *new_settings(const char *pipeline) {
    hl_settings *settings = hl_alloc(1, sizeof *settings);
    settings->pipeline = hl_format("%.*s", (int)hl_pipeline_stem_length(pipeline), pipeline);
    return settings;
}

void hl_settings_clear_breaks(hl_settings *settings) {
    while (settings->breaks.count)
        free(settings->breaks.items[--settings->breaks.count]);
}

void hl_settings_clear(hl_settings *settings) {
    for (size_t i = 0; i < settings->funcs.count; i++) {
        hl_func_settings *func = &settings->funcs.items[i];
        free(func->alias);
        *func = (hl_func_settings){.name = func->name};
    }
    hl_settings_clear_breaks(settings);
    settings->dragged = settings->tags_on = settings->tags_off = false;
    settings->panels = (hl_panel_sizes){0};
}

void hl_settings_free(hl_settings *settings) {
    if (!settings)
        return;
    hl_settings_clear(settings);
    for (size_t i = 0; i < settings->funcs.count; i++)
        free(settings->funcs.items[i].name);
    free(settings->funcs.items);
    free((void *)settings->breaks.items);
    free(settings->pipeline);
    free(settings->path);
    free(settings->saved);
    free(settings);
}

size_t hl_settings_func(hl_settings *settings, const char *name, size_t nth) {
    for (size_t i = 0; i < settings->funcs.count; i++)
        if (hl_same_func_name(settings->funcs.items[i].name, name) && nth-- == 0)
            return i;
    HL_PUSH(settings->funcs, (hl_func_settings){.name = hl_format("%.*s", (int)hl_func_stem_length(name), name)});
    return settings->funcs.count - 1;
}

bool hl_settings_have_layout(const hl_settings *settings) {
    const hl_panel_sizes *panels = &settings->panels;
    bool any = settings->dragged || settings->tags_on || settings->tags_off || panels->side_width > 0 ||
               panels->timeline_height > 0 || panels->side_hidden || panels->timeline_hidden;
    for (size_t i = 0; i < settings->funcs.count; i++) {
        const hl_func_settings *func = &settings->funcs.items[i];
        any |= func->mode || func->cropped || func->whole_range || func->own_axes;
    }
    return any;
}

size_t hl_settings_alias_count(const hl_settings *settings) {
    size_t count = 0;
    for (size_t i = 0; i < settings->funcs.count; i++)
        count += settings->funcs.items[i].alias != NULL;
    return count;
}

/* How the names of this pipeline's files begin, and those of its namesakes. The caller frees it. */
static char *file_prefix(const char *pipeline) {
    bool made_up = pipeline[0] == 'f' && pipeline[1] && !pipeline[1 + strspn(pipeline + 1, "0123456789")];
    char *folder = made_up ? getcwd(NULL, 0) : NULL, *identity = hl_format("%s\n%s", pipeline, folder ? folder : "");
    char *prefix =
        hl_format("%.*s-%08" PRIx32 "-", MOST_NAME_IN_PATH, pipeline, (uint32_t)hl_hash(identity, strlen(identity)));
    for (char *at = prefix; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '-' ? *at : '_';
    free(identity);
    free(folder);
    return prefix;
}

/* The share of the shorter list of Funcs that the other has too. The output is left out, since namesakes all have it.
 */
static double likeness(const hl_settings *settings, const char *const *funcs, size_t count) {
    size_t ours = 0, theirs = 0, shared = 0;
    for (size_t i = 0; i < settings->funcs.count; i++)
        theirs += !hl_same_pipeline_name(settings->funcs.items[i].name, settings->pipeline);
    for (size_t f = 0; f < count; f++) {
        if (hl_same_pipeline_name(funcs[f], settings->pipeline))
            continue;
        size_t i = 0;
        while (i < settings->funcs.count && !hl_same_func_name(settings->funcs.items[i].name, funcs[f]))
            i++;
        ours++;
        shared += i < settings->funcs.count;
    }
    return ours && theirs ? (double)shared / (double)HL_MIN(ours, theirs) : 1;
}

static void set_aside(const char *path, hl_error *problem) {
    hl_error cause = *problem;
    char *aside = hl_format("%s.damaged", path);
    for (int number = 2; access(aside, F_OK) == 0; number++) {
        free(aside);
        aside = hl_format("%s.damaged-%d", path, number);
    }
    bool moved = rename(path, aside) == 0;
    hl_fail(problem, "What was remembered for this pipeline cannot be read: %s. The file is kept as %s", cause.message,
            moved ? aside : path);
    free(aside);
}

/* NULL if it is damaged. */
static hl_settings *read_file(const char *pipeline, const char *path, hl_error *problem) {
    hl_settings *settings = new_settings(pipeline);
    size_t size;
    char *bytes = hl_read_whole(path, MOST_BYTES, &size, problem);
    char *text = bytes ? hl_text_copy(bytes, size, problem) : NULL;
    if (text && hl_settings_from_json(settings, text, problem)) {
        settings->path = hl_strdup(path);
        settings->saved = hl_settings_to_json(settings);
    } else {
        set_aside(path, problem);
        hl_settings_free(settings);
        settings = NULL;
    }
    free(text);
    free(bytes);
    return settings;
}

static bool is_file_of(const char *name, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 && strlen(name) > length + HASH_DIGITS &&
           strcmp(name + length + HASH_DIGITS, ENDING) == 0;
}

hl_settings *hl_settings_load(const char *pipeline, const char *const *funcs, size_t count, hl_error *problem) {
    hl_settings *best = new_settings(pipeline);
    double best_likeness = 0.5;
    char *folder = settings_folder(), *prefix = file_prefix(best->pipeline);
    struct dirent **entries = NULL;
    int entry_count = folder ? scandir(folder, &entries, NULL, alphasort) : 0;
    problem->message[0] = 0;
    for (int i = 0; i < entry_count; i++) {
        char *path = hl_format("%s/%s", folder, entries[i]->d_name);
        hl_settings *other = is_file_of(entries[i]->d_name, prefix) ? read_file(pipeline, path, problem) : NULL;
        if (other && likeness(other, funcs, count) > best_likeness) {
            best_likeness = likeness(other, funcs, count);
            hl_settings_free(best);
            best = other;
        } else {
            hl_settings_free(other);
        }
        free(path);
        free(entries[i]);
    }
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash += (uint32_t)hl_hash(funcs[i], hl_func_stem_length(funcs[i]));
    if (folder && !best->path)
        best->path = hl_format("%s/%s%08" PRIx32 "%s", folder, prefix, hash, ENDING);
    free((void *)entries);
    free(prefix);
    free(folder);
    return best;
}

/* By renaming, so that another window never reads half of it. */
static bool write_file(const char *path, const char *text, hl_error *error) {
    char *folder = settings_folder(), *draft = hl_format("%s.%d", path, (int)getpid());
    bool ok = (hl_make_folders(folder) || hl_fail_errno(error, "cannot make %s", folder)) &&
              hl_outfile_write(draft, text, error) &&
              (rename(draft, path) == 0 || hl_fail_errno(error, "cannot write %s", path));
    if (!ok)
        unlink(draft);
    free(draft);
    free(folder);
    return ok;
}

bool hl_settings_save(hl_settings *settings, hl_error *error) {
    bool is_set = hl_settings_have_layout(settings) || hl_settings_alias_count(settings) || settings->breaks.count;
    char *text = is_set ? hl_settings_to_json(settings) : NULL;
    bool changed = text && settings->saved ? strcmp(text, settings->saved) != 0 : text != settings->saved;
    /* After a failure too, so that each change is reported once. */
    free(settings->saved);
    settings->saved = text;
    if (!changed)
        return true;
    if (!settings->path)
        return !text || hl_fail(error, "neither HOME nor XDG_STATE_HOME is set");
    if (text)
        return write_file(settings->path, text, error);
    return unlink(settings->path) == 0 || errno == ENOENT || hl_fail_errno(error, "cannot remove %s", settings->path);
}
