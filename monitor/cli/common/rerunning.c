#include "monitor/cli/common/rerunning.h"

#include "monitor/capture/process/signals.h"
#include "monitor/rerun/rerun.h"
#include "monitor/rerun/standing.h"

#include <unistd.h>

enum { USUAL_KEEP = 1 << 30, LEAST_KEEP = 1 << 20 };

const hl_option hl_rerun_option_list[] = {
    {"watch", 0, NULL, "Run again whenever the source is saved, and keep a history of the versions"},
    {"watch-path", 0, "PATH", "The same, and also for this file, or the source code in this folder; repeatable"},
    {"keep", 0, "SIZE", "With --watch: the most disk space for the history (default 1G)"},
    {"no-window", 0, NULL, "With --watch: only print the history"},
    {0},
};

bool hl_wants_rerun(const hl_args *args) {
    for (const hl_option *option = hl_rerun_option_list; option->name; option++)
        if (hl_args_get(args, option->name))
            return true;
    return false;
}

static bool read_options(hl_rerun_options *options, const hl_args *args, hl_error *error) {
    static const char *const others[] = {"report", "list", "describe"};
    if (!hl_args_get(args, "watch") && !hl_args_get(args, "watch-path"))
        return hl_fail(error, "--keep and --no-window go with --watch");
    if (hl_args_get(args, "output"))
        return hl_fail(error, "-o does not go with --watch, which records each version; 'hlive history N' says where");
    for (size_t i = 0; i < HL_COUNT(others); i++)
        if (hl_args_get(args, others[i]))
            return hl_fail(error, "--%s does not go with --watch", others[i]);
    return hl_args_size(args, "keep", &options->keep, error) &&
           (options->keep >= LEAST_KEEP || hl_fail(error, "--keep is at least 1M"));
}

static void print_added(const hl_versions *versions, const hl_version *version, bool json) {
    if (json) {
        hl_put_standing_json(versions, version, &(hl_json){.out = stdout, .style = HL_JSON_UNINDENTED});
    } else {
        if (version->number == 1)
            hl_print_versions_heading(stdout);
        hl_print_version_line(versions, version, stdout);
    }
    fflush(stdout);
}

static bool add_sources(hl_sources *sources, const hl_args *args, char *const *argv, hl_error *error) {
    if (argv)
        hl_sources_add_command(sources, argv);
    else if (!hl_sources_add(sources, args->operands[0], error))
        return false;
    const char *path;
    for (size_t i = 0; (path = hl_args_nth(args, "watch-path", i)); i++)
        if (!hl_sources_add(sources, path, error))
            return false;
    return sources->files.count || sources->folders.count ||
           hl_fail(error, "cannot watch %s: there is no such program. Build it first", args->operands[0]);
}

static bool follow(hl_rerun *rerun, const hl_window_options *window, hl_error *error) {
    hl_error no_window;
    if (!rerun->options.json && !hl_args_get(rerun->options.args, "no-window") && hl_window_check(&no_window)) {
        hl_window_options shown = *window;
        shown.stop = &hl_ever_interrupted;
        shown.rerun = rerun;
        return hl_window_show(&shown, NULL, error);
    }
    hl_say("running at each save, with no window; Ctrl-C stops");
    while (!hl_ever_interrupted && !ferror(stdout)) {
        hl_rerun_poll(rerun);
        usleep(HL_RERUN_PERIOD / 1000);
    }
    return true;
}

int hl_rerun_command(const hl_args *args, const hl_launch_options *options, const hl_window_options *window,
                     hl_error *error) {
    hl_rerun_options wanted = {.args = args,
                               .keep = USUAL_KEEP,
                               .traces = options->level != HL_LEVEL_NONE || options->capture.count,
                               .json = hl_args_get(args, "json"),
                               .added = print_added};
    if (!read_options(&wanted, args, error))
        return HL_EXIT_USAGE;
    hl_rerun rerun;
    hl_signals_catch();
    bool ok = hl_rerun_init(&rerun, &wanted, error) && add_sources(&rerun.sources, args, options->argv, error) &&
              follow(&rerun, window, error);
    hl_rerun_fini(&rerun);
    hl_signals_restore();
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

int hl_rerun_program(const hl_args *args, const hl_launch_options *options, const hl_window_options *window,
                     hl_error *error) {
    hl_pass pass;
    if (!hl_pass_take(&pass))
        return hl_rerun_command(args, options, window, error);
    hl_launch_options repeated = *options;
    repeated.repeat = options->repeat ? options->repeat : HL_REPEAT_BRIEFLY;
    return hl_pass_run(&pass, &repeated, error);
}
