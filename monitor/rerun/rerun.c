#include "monitor/rerun/rerun.h"

#include "monitor/capture/launch/environment.h"
#include "monitor/capture/process/program.h"
#include "monitor/parts.h"
#include "monitor/rerun/changes.h"
#include "monitor/rerun/errors.h"
#include "monitor/rerun/pass.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LISTING_FILE "sources"
#define PYTHON_FOLDER "python"

typedef HL_ARRAY(char *) word_list;

/* It ends in NULL. */
static word_list command_of(const hl_args *args) {
    word_list words = {0};
    HL_PUSH(words, hl_strdup("hlive"));
    HL_PUSH(words, hl_strdup(args->command->name));
    for (const hl_given *given = args->given.items; given < args->given.items + args->given.count; given++)
        HL_PUSH(words, hl_format("--%s%s%s", given->option->name, given->option->value ? "=" : "", given->value));
    HL_PUSH(words, hl_strdup("--"));
    for (size_t i = 0; i < args->operand_count; i++)
        HL_PUSH(words, hl_strdup(args->operands[i]));
    HL_PUSH(words, NULL);
    return words;
}

static void free_words(word_list *words) {
    while (words->count)
        free(words->items[--words->count]);
    free((void *)words->items);
}

/* Python imports a sitecustomize that it finds on its path. */
static bool link_python_hook(const char *history, hl_error *error) {
    char *part = hl_find_part("hlive-imports.py", error), *folder = hl_format("%s/" PYTHON_FOLDER, history);
    char *link = hl_format("%s/sitecustomize.py", folder);
    bool ok = part &&
              ((mkdir(folder, 0700) == 0 && symlink(part, link) == 0) || hl_fail_errno(error, "cannot make %s", link));
    free(link);
    free(folder);
    free(part);
    return ok;
}

bool hl_rerun_init(hl_rerun *rerun, const hl_rerun_options *options, hl_error *error) {
    *rerun = (hl_rerun){.options = *options, .is_due = true};
    word_list words = command_of(options->args);
    char *command = hl_program_command(words.items);
    bool ok = hl_versions_begin(&rerun->versions, command, error) && link_python_hook(rerun->versions.folder, error);
    free(command);
    free_words(&words);
    return ok;
}

static void set_and_free(hl_variables *variables, const char *name, char *value) {
    hl_variables_set(variables, name, value);
    free(value);
}

static bool start_pass(hl_rerun *rerun, bool traces, hl_error *error) {
    const char *history = rerun->versions.folder, *modules = getenv("PYTHONPATH");
    hl_variables variables;
    hl_variables_init(&variables);
    set_and_free(&variables, HL_PASS_VARIABLE,
                 hl_format("%s %u %" PRIu64 " %s", traces ? "trace" : "time", rerun->latest->number,
                           rerun->options.keep, history));
    set_and_free(&variables, HL_SOURCES_VARIABLE, hl_version_path(rerun->latest, LISTING_FILE));
    set_and_free(
        &variables, "PYTHONPATH",
        hl_format("%s/" PYTHON_FOLDER "%s%s", history, modules && *modules ? ":" : "", modules ? modules : ""));
    /* A .pyc would hide an edit that is made within the same second and keeps the size. */
    hl_variables_set(&variables, "PYTHONDONTWRITEBYTECODE", "1");
    word_list words = command_of(rerun->options.args);
    int out = traces ? -1 : rerun->options.json ? STDERR_FILENO : STDOUT_FILENO;
    bool started = hl_pass_process_start(&rerun->process, words.items, variables.items, out, error);
    free_words(&words);
    hl_variables_fini(&variables);
    rerun->began = hl_now();
    rerun->state = !started ? rerun->state : traces ? HL_RERUN_TRACING : HL_RERUN_TIMING;
    return started;
}

static void remove_file(const hl_version *version, const char *name) {
    char *path = hl_version_path(version, name);
    unlink(path);
    free(path);
}

static void save(const hl_version *version) {
    hl_error error;
    if (!hl_version_save(version, HL_VERSION_FILE, &error))
        hl_say("version %u is missing from 'hlive history': %s", version->number, error.message);
}

/* What is left over is room for the next version's two recordings and its outputs. */
static void finish_version(hl_rerun *rerun) {
    uint64_t keep = rerun->options.keep;
    rerun->state = HL_RERUN_WAITING;
    if (!rerun->latest->error && !rerun->is_due)
        rerun->ready = rerun->latest->number;
    remove_file(rerun->latest, LISTING_FILE);
    hl_versions_trim(&rerun->versions, keep - 2 * keep / HL_RECORDING_SHARE - keep / HL_OUTPUTS_SHARE);
}

static void add_version(hl_rerun *rerun) {
    hl_versions *versions = &rerun->versions;
    hl_version *version = rerun->latest;
    const hl_version *base = hl_versions_previous(versions, version->number);
    if (base || versions->all.count)
        hl_find_changes(version, base ? base : versions->all.items[versions->all.count - 1], versions->directory);
    char *own = hl_version_path(version, HL_OUTPUTS_FILE), *first = hl_format("%s/" HL_OUTPUTS_FILE, versions->folder);
    if (version->output != HL_OUTPUT_FIRST || rename(own, first) != 0)
        unlink(own);
    free(own);
    free(first);
    remove_file(version, HL_RESULT_FILE);
    save(version);
    HL_PUSH(versions->all, version);
    rerun->options.added(versions, version, rerun->options.json);
}

static void fail_version(hl_rerun *rerun, const hl_error *error) {
    rerun->latest->error = hl_strdup(error->message);
    add_version(rerun);
    finish_version(rerun);
}

static void start_version(hl_rerun *rerun) {
    const hl_versions *versions = &rerun->versions;
    hl_version *version = rerun->latest = hl_alloc(1, sizeof *version);
    version->number = versions->all.count ? versions->all.items[versions->all.count - 1]->number + 1 : 1;
    version->folder = hl_format("%s/%u", versions->folder, version->number);
    version->saved_at = time(NULL);
    rerun->is_due = false;
    hl_remove_tree(version->folder);
    hl_error error;
    if (!(mkdir(version->folder, 0700) == 0 || hl_fail_errno(&error, "cannot make %s", version->folder)) ||
        !hl_sources_keep(&rerun->sources, version, &error) || !start_pass(rerun, false, &error))
        fail_version(rerun, &error);
}

static void forget_version(hl_rerun *rerun) {
    hl_remove_tree(rerun->latest->folder);
    hl_version_fini(rerun->latest);
    free(rerun->latest);
    rerun->latest = rerun->versions.all.count ? rerun->versions.all.items[rerun->versions.all.count - 1] : NULL;
    rerun->state = HL_RERUN_WAITING;
}

static bool take_result(hl_version *version, hl_error *error) {
    hl_version result = {.folder = hl_strdup(version->folder)};
    bool ok = hl_version_load(&result, HL_RESULT_FILE, error);
    version->measured = result.measured;
    version->output = result.output;
    version->output_note = result.output_note;
    result.output_note = NULL;
    hl_version_fini(&result);
    return ok;
}

static void end_timing(hl_rerun *rerun, int status, const char *printed) {
    hl_version *version = rerun->latest;
    hl_error error;
    if (status != 0) {
        hl_find_error(printed, &version->error, &version->log);
        if (!*version->error) {
            char *how = hl_program_ending(status);
            hl_append(&version->error, "hlive %s", how);
            free(how);
        }
    } else if (!take_result(version, &error)) {
        version->error = hl_strdup(error.message);
    }
    add_version(rerun);
    /* With no time, it ran only pipelines that trace themselves, so the recording is a trace already. */
    bool needs_trace = rerun->options.traces && !version->error && version->measured.time > 0;
    if (needs_trace && start_pass(rerun, true, &error))
        return;
    if (needs_trace)
        hl_say("version %u cannot be traced: %s", version->number, error.message);
    finish_version(rerun);
}

/* If it has failed or was called off, the version keeps its untraced recording. */
static void end_tracing(hl_rerun *rerun, int status, const char *printed, bool called_off) {
    hl_version *version = rerun->latest;
    char *trace = hl_version_path(version, HL_TRACE_FILE_NAME), *recording = hl_version_recording(version);
    if (status != 0 || called_off || rename(trace, recording) != 0)
        unlink(trace);
    free(recording);
    free(trace);
    if (status != 0 && !called_off) {
        char *headline;
        hl_find_error(printed, &headline, &version->log);
        hl_say("version %u cannot be traced: %s", version->number, headline);
        free(headline);
        save(version);
    }
    finish_version(rerun);
}

/* They are copied as soon as they are known, since the user may go on editing while the version runs. */
static void learn_sources(hl_rerun *rerun) {
    char *listing = hl_version_path(rerun->latest, LISTING_FILE);
    size_t known = rerun->sources.files.count;
    hl_sources_add_listed(&rerun->sources, listing);
    hl_error error;
    if (rerun->sources.files.count > known && !hl_sources_keep(&rerun->sources, rerun->latest, &error))
        hl_say("version %u lacks a source: %s", rerun->latest->number, error.message);
    free(listing);
}

/* Returns whether the pass has ended. */
static bool follow_pass(hl_rerun *rerun) {
    int status;
    char *printed;
    bool called_off = rerun->process.killed_by, ended = hl_pass_process_poll(&rerun->process, &status, &printed);
    if (rerun->state == HL_RERUN_TIMING)
        learn_sources(rerun);
    if (!ended)
        return false;
    if (rerun->state == HL_RERUN_TRACING)
        end_tracing(rerun, status, printed, called_off);
    else if (called_off)
        forget_version(rerun);
    else
        end_timing(rerun, status, printed);
    free(printed);
    return true;
}

void hl_rerun_again(hl_rerun *rerun) {
    rerun->is_due = true;
    hl_pass_process_stop(&rerun->process);
}

bool hl_rerun_poll(hl_rerun *rerun) {
    if (hl_sources_poll(&rerun->sources, hl_now()) && rerun->latest &&
        hl_sources_differ(&rerun->sources, rerun->latest))
        hl_rerun_again(rerun);
    bool has_news = rerun->state != HL_RERUN_WAITING && follow_pass(rerun);
    if (!rerun->is_due || rerun->state != HL_RERUN_WAITING)
        return has_news;
    start_version(rerun);
    return true;
}

void hl_rerun_fini(hl_rerun *rerun) {
    hl_pass_process_stop(&rerun->process);
    while (rerun->state != HL_RERUN_WAITING && !follow_pass(rerun))
        usleep(HL_RERUN_PERIOD / 1000);
    hl_sources_fini(&rerun->sources);
    hl_versions_close(&rerun->versions);
}
