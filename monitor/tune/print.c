/* The result of `tune`, for people. */
#include "monitor/text/text.h"
#include "monitor/text/wrap.h"
#include "monitor/tune/tune.h"

#include <stdlib.h>
#include <string.h>

/* Takes over the text. */
static void print_prose(FILE *out, const char *lead, char *text) {
    hl_print_wrapped(out, lead, text);
    free(text);
}

/* Line by line, with no wrapping, so that it can be pasted. */
static void print_code(FILE *out, const char *code) {
    for (size_t length; *code; code += length + (code[length] != 0)) {
        length = strcspn(code, "\n");
        char *line = hl_format("%.*s", (int)length, code), *printable = hl_printable(line);
        fprintf(out, "%s\n", printable);
        free(printable);
        free(line);
    }
}

static void print_headline(const hl_tuned *tuned, FILE *out) {
    hl_short_text before = hl_duration_text((double)tuned->before_ns),
                  after = hl_duration_text((double)tuned->after_ns);
    if (!*tuned->python)
        print_prose(out, "",
                    hl_format("%s: %s, and nothing that was tried is faster%s", tuned->name, before.text,
                              tuned->is_cut_short ? ", but the search had too little time" : ""));
    else
        print_prose(out, "",
                    hl_format("%s: from %s to %s, %sx as fast (%s to %s)", tuned->name, before.text, after.text,
                              hl_brief_number((double)tuned->before_ns / (double)tuned->after_ns, 3).text,
                              hl_brief_number(tuned->low, 3).text, hl_brief_number(tuned->high, 3).text));
}

/* Each stage's on a line of their own. */
static void print_directives(FILE *out, const char *lead, const char *fix) {
    for (const char *end; (end = strstr(fix, "); ")); fix = end + strlen("); "))
        print_prose(out, lead, hl_format("%.*s)", (int)(end - fix), fix));
    hl_print_wrapped(out, lead, fix);
}

static void print_kept_steps(const hl_tuned *tuned, FILE *out) {
    for (size_t i = 0; i < tuned->steps.count && tuned->steps.items[i].kept; i++) {
        const hl_tuned_step *step = &tuned->steps.items[i];
        char *lead = hl_format("%3zu. %5sx  ", i + 1, hl_brief_number(step->speedup, 3).text);
        fputc('\n', out);
        print_prose(out, lead, hl_format("%s: %s", step->kind, step->reason));
        memset(lead, ' ', strlen(lead));
        print_directives(out, lead, step->fix);
        free(lead);
    }
}

static char *describe_agreement(const hl_tuned *tuned) {
    if (tuned->is_exact)
        return hl_strdup("the same, bit for bit");
    if (tuned->off_by_one)
        return hl_format("agree, but for %s integers that round the other way", hl_count_text(tuned->off_by_one).text);
    return hl_format("agree: floats differ by at most %.1e of their size, where %.0e is allowed", tuned->error,
                     tuned->tolerance);
}

static char *describe_search(const hl_tuned *tuned) {
    static const char *const outcomes[][2] = {
        {"superseded", "paid until a better one came"},
        {"no_gain", "gained nothing"},
        {"timed_out", "took too long"},
        {"rejected", "did not compile"},
        {"run_error", "ended in an error"},
        {"crashed", "crashed"},
        {"disagrees", "changed the outputs"},
    };
    char *text = hl_format("%s, %s", hl_duration_text((double)tuned->search_ns).text,
                           tuned->is_cut_short ? "with more left to try" : "until nothing was left to try");
    const char *separator = ". Of the other candidates,";
    for (size_t o = 0; o < HL_COUNT(outcomes); o++) {
        size_t count = 0;
        for (size_t i = 0; i < tuned->steps.count; i++)
            count += strcmp(tuned->steps.items[i].outcome, outcomes[o][0]) == 0;
        if (count) {
            hl_append(&text, "%s %zu %s", separator, count, outcomes[o][1]);
            separator = ",";
        }
    }
    return text;
}

static char *describe_yardstick(const hl_tuned *tuned, const hl_yardstick *yardstick) {
    if (yardstick->failure)
        return hl_format("%s gave no time: %s", yardstick->name, yardstick->failure);
    return hl_format("%s takes %s, %sx as long", yardstick->name, hl_duration_text((double)yardstick->ns).text,
                     hl_brief_number((double)yardstick->ns / (double)tuned->after_ns, 3).text);
}

static void print_schedule(FILE *out, const char *python, const char *cpp, bool replaces) {
    const char *where = replaces ? "in place of" : "after";
    if (python) {
        fprintf(out, "\n# Python, %s the program's own schedule\n", where);
        print_code(out, python);
    }
    if (cpp) {
        fprintf(out, "\n// C++, %s the program's own schedule\n", where);
        print_code(out, cpp);
    }
}

static void print_winning_yardstick(const hl_tuned *tuned, FILE *out) {
    const hl_yardstick *best = NULL;
    for (size_t i = 0; i < tuned->yardsticks.count; i++)
        if (tuned->yardsticks.items[i].wins && (!best || tuned->yardsticks.items[i].ns < best->ns))
            best = &tuned->yardsticks.items[i];
    if (!best)
        return;
    fputc('\n', out);
    print_prose(out, "",
                hl_format("The autoscheduler %s is faster%s, at %s. Its schedule:", best->name,
                          *tuned->python ? " still" : "", hl_duration_text((double)best->ns).text));
    print_schedule(out, best->python, best->cpp, best->replaces);
}

static void print_pipeline(const hl_tuned *tuned, FILE *out) {
    if (tuned->failure) {
        print_prose(out, "", hl_format("%s: not tuned: %s", tuned->name, tuned->failure));
        return;
    }
    print_headline(tuned, out);
    print_kept_steps(tuned, out);
    fputc('\n', out);
    if (*tuned->python)
        print_prose(out, "  outputs    ", describe_agreement(tuned));
    print_prose(out, "  searched   ", describe_search(tuned));
    for (size_t i = 0; i < tuned->yardsticks.count; i++)
        print_prose(out, i ? "             " : "  yardstick  ", describe_yardstick(tuned, &tuned->yardsticks.items[i]));
    for (size_t i = 0; i < tuned->notes.count; i++)
        hl_print_wrapped(out, i ? "             " : "  notes      ", tuned->notes.items[i]);
    if (*tuned->python)
        print_schedule(out, tuned->python, tuned->cpp, false);
    print_winning_yardstick(tuned, out);
}

void hl_tuning_print(const hl_tuning *tuning, FILE *out) {
    for (size_t i = 0; i < tuning->count; i++) {
        if (i)
            fputc('\n', out);
        print_pipeline(&tuning->items[i], out);
    }
}
