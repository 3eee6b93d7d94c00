/* Gives test_trials.py the functions of trial.h. Usage: test-trials PROGRAM [ARGUMENTS]
 * It prints the pipelines, and then answers each line of its input, all in JSON, a line each:
 *
 *     start PIPELINE (own | lines FILE | cleared FILE | auto NAME)      Trials are numbered from 0.
 *     check TRIAL [INCUMBENT]      race TRIAL INCUMBENT [thorough]      record TRIAL */
#include "monitor/text/json.h"
#include "monitor/text/lines.h"
#include "monitor/tune/trial/trial.h"
#include "proto/os/clock.h"

#include <stdlib.h>
#include <string.h>

#define DEADLINE (hl_now() + 150 * HL_SECOND)

static HL_ARRAY(hl_trial *) started;

static hl_trial *trial_named(const char *number) {
    return number ? started.items[strtoul(number, NULL, 10)] : NULL;
}

static void put_pipelines(hl_json *answer, hl_trials *trials) {
    hl_json list = hl_json_array(answer, "pipelines", HL_JSON_INLINE);
    const hl_trial_pipeline *pipeline;
    for (size_t i = 0; (pipeline = hl_trials_pipeline(trials, i)); i++) {
        hl_json one = hl_json_object(&list, NULL, HL_JSON_INLINE);
        HL_JSON_PUT(&one, HL_JSON_STRING("name", pipeline->name), HL_JSON_UINT("calls", pipeline->calls),
                    HL_JSON_STRING("refusal", pipeline->refusal));
        hl_json_strings(&one, "autoschedulers", pipeline->autoschedulers.items, pipeline->autoschedulers.count);
        hl_json_end(&one);
    }
    hl_json_end(&list);
}

static void start(hl_json *answer, hl_trial_pipeline *pipeline, const char *kind, const char *what) {
    hl_candidate candidate = {.clears = !strcmp(kind, "cleared"), .autoscheduler = strcmp(kind, "auto") ? NULL : what};
    size_t size;
    hl_error error;
    char *bytes = what && !candidate.autoscheduler ? hl_read_whole(what, 1 << 20, &size, &error) : NULL;
    char *lines = bytes ? hl_text_copy(bytes, size, &error) : NULL;
    candidate.lines = lines;
    HL_JSON_PUT(answer, HL_JSON_UINT("trial", started.count));
    HL_PUSH(started, hl_trial_start(pipeline, &candidate));
    free(lines);
    free(bytes);
}

static void check(hl_json *answer, hl_trial *trial, const hl_trial *incumbent) {
    static const char *const STATES[] = {"compiling", "compiled", "checked",   "rejected",
                                         "run error", "crashed",  "timed out", "disagrees"};
    hl_trial_check(trial, incumbent, DEADLINE);
    const hl_trial_outcome *outcome = hl_trial_outcome_of(trial);
    HL_JSON_PUT(answer, HL_JSON_STRING("state", STATES[outcome->state]), HL_JSON_STRING("failure", outcome->failure),
                HL_JSON_UINT("compile_ns", outcome->compile_ns), HL_JSON_UINT("run_ns", outcome->run_ns),
                HL_JSON_BOOL("is_exact", outcome->is_exact), HL_JSON_DOUBLE("error", outcome->error),
                HL_JSON_DOUBLE("tolerance", outcome->tolerance), HL_JSON_STRING("lines", outcome->lines),
                HL_JSON_BOOL("clears", outcome->clears), HL_JSON_STRING("source", outcome->source));
}

static void race(hl_json *answer, hl_trial *trial, hl_trial *incumbent, bool is_thorough) {
    hl_race result;
    bool ok = hl_trial_race(trial, incumbent, is_thorough ? HL_RACE_THOROUGH : HL_RACE_QUICK, DEADLINE, &result);
    HL_JSON_PUT(answer, HL_JSON_BOOL("ok", ok), HL_JSON_BOOL("wins", result.wins),
                HL_JSON_UINT("rounds", result.rounds), HL_JSON_DOUBLE("speedup", result.speedup),
                HL_JSON_DOUBLE("low", result.low), HL_JSON_DOUBLE("high", result.high),
                HL_JSON_UINT("trial_ns", result.trial_ns), HL_JSON_UINT("incumbent_ns", result.incumbent_ns));
}

static void obey(hl_json *answer, hl_trials *trials, char *line) {
    const char *verb = strsep(&line, " "), *first = strsep(&line, " "), *second = strsep(&line, " ");
    hl_error error;
    if (!strcmp(verb, "start")) {
        start(answer, hl_trials_pipeline(trials, strtoul(first, NULL, 10)), second, line);
    } else if (!strcmp(verb, "check")) {
        check(answer, trial_named(first), trial_named(second));
    } else if (!strcmp(verb, "race")) {
        race(answer, trial_named(first), trial_named(second), line);
    } else {
        const char *path = hl_trial_record(trial_named(first), 0.2, &error);
        HL_JSON_PUT(answer, HL_JSON_STRING("path", path), HL_JSON_STRING("failure", path ? NULL : error.message));
    }
}

int main(int argc, char **argv) {
    int status = 0;
    hl_error error = {"name a program"};
    hl_trials *trials = argc > 1 ? hl_trials_of_program(argv + 1, true, &status, &error) : NULL;
    if (!trials) {
        hl_say("%s", error.message);
        return 1;
    }
    char line[1024] = "";
    do {
        hl_json document = {.out = stdout, .style = HL_JSON_COMPACT},
                answer = hl_json_object(&document, NULL, HL_JSON_INLINE);
        line[strcspn(line, "\n")] = 0;
        if (*line)
            obey(&answer, trials, line);
        else
            put_pipelines(&answer, trials);
        hl_json_end(&answer);
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
    hl_trials_free(trials);
    free(started.items);
    return status;
}
