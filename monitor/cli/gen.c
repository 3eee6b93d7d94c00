#include "monitor/capture/gen/build.h"
#include "monitor/capture/launch/environment.h"
#include "monitor/capture/process/program.h"
#include "monitor/cli/common/analyse.h"
#include "monitor/cli/common/profiling.h"
#include "monitor/cli/common/rerunning.h"
#include "monitor/cli/common/tuning.h"
#include "monitor/cli/common/watch.h"
#include "monitor/cli/record.h"
#include "monitor/text/outfile.h"
#include "proto/base/strings.h"
#include "proto/recording/recording_file.h"

#include <stdlib.h>
#include <string.h>

static const hl_option options[] = {
    {"generator", 'g', "NAME", "Which generator, if the file has several"},
    {"list", 0, NULL, "Name the file's generators"},
    {"describe", 0, NULL, "Show the generator's inputs, outputs and parameters"},
    {"size", 0, "WxH", "The output's size, in as many dimensions as are given; pictures are scaled to it"},
    {"report", 0, NULL, "Print the schedule's report or, with --trace none, the profile; with no window"},
    {"tune", 0, NULL, "Try fixes to the schedule, as 'hlive tune' does; with no window"},
    HL_BUDGET_OPTION,
    {"json", 0, NULL, "With --report, --tune, --watch or --trace none: print JSON"},
    {"halide", 0, "DIR", "The Halide to use: a virtual environment, or the folder that holds include/ and lib/"},
    {0},
};

typedef struct job {
    const hl_args *args;
    hl_launch_options launch;
    hl_window_options window;
    hl_build build;
    const char *parameters; /* As hl_build_parameters gives them. */
    hl_words inputs;        /* The runner's arguments. */
    bool has_window;
    const hl_pass *pass; /* If this process is to make one, for --watch. */
    double budget;
} job;

static bool is_size(const char *text) {
    for (char *end;; text = end + 1) {
        long extent = *text >= '0' && *text <= '9' ? strtol(text, &end, 10) : 0;
        if (extent < 1 || extent > INT32_MAX || (*end && *end != 'x'))
            return false;
        if (!*end)
            return true;
    }
}

/* Tuning makes no trace, recording or window, so an option that is about those is a mistake. */
static bool read_tuning_options(job *j, hl_error *error) {
    for (size_t i = 0; i < j->args->given.count; i++) {
        const hl_option *given = j->args->given.items[i].option;
        bool is_own = false;
        for (const hl_option *own = options; own->name; own++)
            is_own |= given == own;
        if (!is_own || strcmp(given->name, "report") == 0)
            return hl_fail(error, "--%s does not go with --tune", given->name);
    }
    return hl_args_budget(j->args, &j->budget, error);
}

static bool read_options(job *j, hl_error *error) {
    const hl_args *args = j->args;
    if (!args->operand_count)
        return hl_fail(error, "name a generator's source file");
    for (size_t i = 1; i < args->operand_count; i++)
        if (!strchr(args->operands[i], '=') || args->operands[i][0] == '=')
            return hl_fail(error, "'%s' is no PARAMETER=VALUE or INPUT=VALUE", args->operands[i]);
    const char *size = hl_args_get(args, "size");
    if (size && !is_size(size))
        return hl_fail(error, "--size takes extents such as 1536x2560 or 1536x2560x3, not '%s'", size);
    if (hl_args_get(args, "tune"))
        return read_tuning_options(j, error);
    if (hl_args_get(args, "budget"))
        return hl_fail(error, "--budget goes with --tune");
    const char *level = hl_args_get(args, "trace");
    if (hl_args_get(args, "json") && !hl_args_get(args, "report") && !hl_wants_rerun(args) &&
        !(level && strcmp(level, "none") == 0))
        return hl_fail(error, "--json goes with --report, --tune, --watch or --trace none");
    if (hl_args_get(args, "break") && hl_args_get(args, "report"))
        return hl_fail(error, "--break does not go with --report");
    return hl_launch_options_parse(&j->launch, args, error) && hl_window_options_parse(&j->window, args, error);
}

static bool choose_generator(job *j, const char *names, hl_error *error) {
    const char *wanted = hl_args_get(j->args, "generator"), *source = j->args->operands[0];
    if (!*names && hl_ends_with(source, ".py"))
        return hl_fail(error, "%s has no class with @hl.generator; for a script, use 'hlive run -- python3 %s'", source,
                       source);
    if (!*names)
        return hl_fail(error, "%s registers no generator: it needs HALIDE_REGISTER_GENERATOR(Class, name)", source);
    for (const char *line = names, *end; (end = strchr(line, '\n')); line = end + 1) {
        char *name = hl_format("%.*s", (int)(end - line), line);
        hl_build_cache_keep(&j->build.cache, name);
        if (wanted ? strcmp(wanted, name) == 0 : line == names && !end[1]) {
            j->build.name = name;
            return true;
        }
    }
    return hl_fail(error, "choose one of the generators of %s with -g NAME:\n%.*s", source, (int)strlen(names) - 1,
                   names);
}

/* A name with a dot is such as input.type, which sets what the generator left open. */
static bool is_parameter(const job *j, const char *word) {
    static const char *const halides_own[] = {"  autoscheduler:", "  auto_schedule:", "  machine_params:"};
    char *key = hl_format("  %.*s:", (int)strcspn(word, "="), word);
    bool found = strchr(key, '.') || strstr(j->parameters, key);
    for (size_t i = 0; i < HL_COUNT(halides_own); i++)
        found |= strcmp(key, halides_own[i]) == 0;
    free(key);
    return found;
}

static void sort_operands(job *j) {
    for (char **word = j->args->operands + 1; *word; word++) {
        if (strncmp(*word, "target=", strlen("target=")) == 0)
            j->build.target = *word + strlen("target=");
        else
            hl_words_add(is_parameter(j, *word) ? &j->build.parameters : &j->inputs, *word, NULL);
    }
    if (hl_args_get(j->args, "size"))
        hl_words_add(&j->inputs, "--size", hl_args_get(j->args, "size"), NULL);
}

/* The runner's command line, which ends in NULL. */
static hl_words runner_command(const job *j, const char *runner, const char *option) {
    hl_words command = {0};
    hl_words_add(&command, runner, option, NULL);
    for (size_t i = 0; i < j->inputs.count; i++)
        HL_PUSH(command, j->inputs.items[i]);
    HL_PUSH(command, NULL);
    return command;
}

static int describe(job *j, hl_error *error) {
    const char *runner = hl_build_runner(&j->build, "", error);
    if (!runner)
        return HL_EXIT_FAILED;
    printf("Generator %s\nParameters:\n%s", j->build.name, *j->parameters ? j->parameters : "  (none)\n");
    hl_words command = runner_command(j, runner, "--describe");
    return hl_build_cache_run(&j->build.cache, &command, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
}

/* The measured run's output is not shown, so the runner is first asked to check the inputs. */
static const char *measure(job *j, int *status, hl_error *error) {
    const char *runner = hl_build_runner(&j->build, "", error);
    *status = HL_EXIT_FAILED;
    if (!runner)
        return NULL;
    hl_words command = runner_command(j, runner, "--check");
    *status = hl_program_run((char *const *)command.items, error);
    command.items[1] = "--repeat";
    char *text = *status == HL_EXIT_OK ? hl_launch_sample((char *const *)command.items, error) : NULL;
    if (text && !*text) { /* The samples tell too little, so Halide's profiler has to. */
        free(text);
        command.items[0] = hl_build_runner(&j->build, "-profile", error);
        text = command.items[0] ? hl_launch_measure((char *const *)command.items, error) : NULL;
    }
    free(command.items);
    if (!text && *status == HL_EXIT_OK)
        *status = HL_EXIT_FAILED;
    return text ? hl_build_cache_keep(&j->build.cache, text) : NULL;
}

static int report(job *j, const char *profile_text, hl_error *error) {
    hl_profile profile;
    if (!hl_profile_parse(&profile, profile_text, strlen(profile_text), error))
        return HL_EXIT_FAILED;
    j->launch.stdout_to_stderr = hl_args_get(j->args, "json");
    int status = hl_report_program(&j->launch, j->window.memory, &profile, false, error);
    hl_profile_fini(&profile);
    return status;
}

static int watch(job *j, const char *profile_text, hl_error *error) {
    if (!j->window.stmt && !(j->window.stmt = hl_build_stmt(&j->build, error)))
        return HL_EXIT_FAILED;
    if (!j->window.profile) {
        j->window.profile = hl_build_cache_scratch(&j->build.cache, "profile");
        if (!hl_outfile_write(j->window.profile, profile_text, error))
            return HL_EXIT_FAILED;
    }
    return hl_watch(&j->launch, &j->window, false, error);
}

static bool wants_window(const job *j) {
    return !j->pass && !j->launch.output && !hl_args_get(j->args, "report") && !hl_args_get(j->args, "json") &&
           !hl_args_get(j->args, "tune") && !hl_args_get(j->args, "list") && !hl_args_get(j->args, "describe");
}

static int trace(job *j, hl_error *error) {
    int status;
    const char *profile = measure(j, &status, error);
    if (!profile)
        return status;
    j->launch.measured = profile;
    j->launch.level = hl_level_for_target(j->launch.level, j->build.target);
    const char *runner = hl_build_runner(&j->build, hl_level_features(j->launch.level), error);
    if (!runner)
        return HL_EXIT_FAILED;
    hl_words command = runner_command(j, runner, NULL);
    j->launch.argv = (char *const *)command.items;
    if (wants_window(j))
        status = watch(j, profile, error);
    else
        status = hl_args_get(j->args, "report") ? report(j, profile, error) : hl_record(&j->launch, j->args, error);
    free(command.items);
    if (status == HL_EXIT_OK && j->launch.output && !hl_save_profile_of(j->launch.output, profile, error))
        return HL_EXIT_FAILED;
    return status;
}

/* A recording that cannot hold samples, or that takes up stdout, is made with nothing printed. */
static int sample(job *j, hl_error *error) {
    const char *runner = hl_build_runner(&j->build, "", error);
    if (!runner)
        return HL_EXIT_FAILED;
    hl_words command = runner_command(j, runner, "--sample");
    hl_launch_options *launch = &j->launch;
    launch->argv = (char *const *)command.items;
    int status;
    if (j->has_window) {
        status = hl_watch(launch, &j->window, false, error);
    } else if (launch->stdout_to_stderr || (launch->output && launch->recording.format == HL_FORMAT_HLTRACE)) {
        status = hl_record(launch, j->args, error);
    } else {
        launch->stdout_to_stderr = hl_args_get(j->args, "json");
        status = hl_profile_program(launch, error);
    }
    free(command.items);
    return status;
}

static int tune(job *j, hl_error *error) {
    int status = HL_EXIT_OK;
    hl_trials *trials = hl_trials_of_generator(&j->build, &j->inputs, &status, error);
    return hl_tune_and_print(trials, status, j->budget, hl_args_get(j->args, "json") ? HL_AS_JSON : HL_AS_TEXT, NULL,
                             error);
}

static int make_pass(job *j, hl_error *error) {
    j->launch.level = hl_level_for_target(j->launch.level, j->build.target);
    const char *runner = hl_build_runner(&j->build, j->pass->traces ? hl_level_features(j->launch.level) : "", error);
    if (!runner)
        return HL_EXIT_FAILED;
    hl_words command = runner_command(j, runner, j->pass->traces ? NULL : "--repeat");
    j->launch.argv = (char *const *)command.items;
    int status = hl_pass_run(j->pass, &j->launch, error);
    free(command.items);
    return status;
}

static int perform(job *j, hl_error *error) {
    bool built = hl_build_init(&j->build, j->args->operands[0], hl_args_get(j->args, "halide"), error);
    if (j->pass)
        hl_pass_name_headers(j->build.preprocessed);
    const char *names = built ? hl_build_names(&j->build, error) : NULL;
    if (!names)
        return HL_EXIT_FAILED;
    if (hl_args_get(j->args, "list") && *names) {
        fputs(names, stdout);
        return HL_EXIT_OK;
    }
    if (!choose_generator(j, names, error))
        return *names ? HL_EXIT_USAGE : HL_EXIT_FAILED;
    if (!(j->parameters = hl_build_parameters(&j->build, error)))
        return HL_EXIT_FAILED;
    sort_operands(j);
    j->launch.shown_as = j->args->operands;
    if (j->pass)
        return make_pass(j, error);
    if (hl_args_get(j->args, "describe"))
        return describe(j, error);
    if (hl_args_get(j->args, "tune"))
        return tune(j, error);
    return j->launch.level == HL_LEVEL_NONE ? sample(j, error) : trace(j, error);
}

static int run(const hl_args *args, hl_error *error) {
    job j = {.args = args};
    if (!read_options(&j, error))
        return HL_EXIT_USAGE;
    hl_pass pass;
    if (hl_wants_rerun(args) && !hl_pass_take(&pass))
        return hl_rerun_command(args, &j.launch, &j.window, error);
    j.pass = hl_wants_rerun(args) ? &pass : NULL;
    if (j.launch.output && !hl_recording_may_have_profile(j.launch.output, j.launch.recording.force, error))
        return HL_EXIT_FAILED;
    hl_error unneeded; /* A profile can be printed instead. */
    bool is_sampled = j.launch.level == HL_LEVEL_NONE;
    j.has_window = wants_window(&j) && hl_window_check(is_sampled ? &unneeded : error);
    if (wants_window(&j) && !j.has_window && !is_sampled) {
        hl_fail(error, "%s\nWith no window, -o FILE records and --report prints the report.", error->message);
        return HL_EXIT_FAILED;
    }
    int status = perform(&j, error);
    free(j.inputs.items);
    hl_build_fini(&j.build);
    return status;
}

const hl_command hl_cmd_gen = {
    .name = "gen",
    .summary = "Build a generator from its source, and watch it run",
    .usage = "SOURCE [-g NAME] [PARAMETER=VALUE ...] [INPUT=VALUE ...] [OPTIONS]\n"
             "SOURCE [-g NAME] [PARAMETER=VALUE ...] [INPUT=VALUE ...] --tune [--budget SECONDS] [--json]\n"
             "SOURCE --list\n"
             "SOURCE [-g NAME] --describe",
    .details = "SOURCE is C++ or Python. Halide is that of the active Python environment, or else the system's.\n"
               "An input takes a number or a picture's path. One that is not given gets its estimate or default,\n"
               "or, for a buffer, noise of the size that the pipeline needs. An untraced run is profiled first.\n"
               "With -o FILE there is no window; the profile is in FILE, and beside it as FILE.profile.\n"
               "--trace none samples the code as it would ship, over about a second of runs, and shows that in the\n"
               "window. With -o, --report, --json or no display, it prints what 'hlive profile' does.\n"
               "CXX, CXXFLAGS and LDFLAGS are used, and builds are kept in ~/.cache/hlive.",
    .examples = "hlive gen blur_generator.cpp input=photo.png\n"
                "hlive gen filters.py -g unsharp sigma=2 --size 256x256\n"
                "hlive gen blur_generator.cpp --trace none --report\n"
                "hlive gen blur_generator.cpp --trace none --watch\n"
                "hlive gen blur_generator.cpp --size 1920x1080 --tune\n"
                "hlive gen blur_generator.cpp autoscheduler=Adams2019 --report",
    .options = {options, hl_output_options, hl_level_options, hl_filter_options, hl_rerun_option_list,
                hl_window_option_list},
    .run = run,
};
