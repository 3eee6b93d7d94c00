/* Fixes as lines for a program to read (print.h). */
#include "monitor/pipeline/schedule/print.h"
#include "monitor/pipeline/schedule/replay.h"
#include "proto/base/bytes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static void put_escaped(hl_bytes *out, const char *text) {
    for (; *text; text++) {
        const char *escape = *text == '\t' ? "%09" : *text == '\n' ? "%0a" : *text == '%' ? "%25" : NULL;
        hl_bytes_add(out, escape ? escape : text, escape ? strlen(escape) : 1);
    }
}

static void put_line(hl_bytes *out, const hl_schedule *schedule, const hl_sched_replayed *replayed) {
    const hl_sched_step *step = &replayed->step;
    char stage[16];
    put_escaped(out, replayed->unknown_func ? replayed->unknown_func : schedule->funcs.items[step->func].name);
    hl_bytes_add(out, stage, (size_t)snprintf(stage, sizeof stage, "\t%d\t", step->stage));
    put_escaped(out, step->method);
    hl_bytes_byte(out, '\t');
    put_escaped(out, step->result ? step->result : "-");
    for (const hl_sched_arg *arg = step->args; arg < step->args + step->count; arg++) {
        hl_bytes_byte(out, '\t');
        hl_bytes_byte(out, (unsigned char)arg->kind);
        put_escaped(out, arg->kind == 'f' && arg->number >= 0 ? schedule->funcs.items[arg->number].name : arg->text);
    }
    hl_bytes_byte(out, '\n');
}

char *hl_fix_lines(const hl_schedule *schedule, const hl_fix *fix) {
    hl_sched_replay replay = hl_sched_replay_fix(schedule, fix, true);
    hl_bytes out = {0};
    HL_SCHED_EACH (step, replay.steps)
        put_line(&out, replay.schedule, step);
    hl_bytes_byte(&out, 0);
    hl_sched_replay_fini(&replay);
    return (char *)out.items;
}

bool hl_sched_unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from != '%') {
            *to++ = *from;
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return false;
        if (!(*to++ = (char)strtol((char[]){from[1], from[2], 0}, NULL, 16)))
            return false;
        from += 2;
    }
    *to = 0;
    return true;
}

static bool parse_line(hl_fix *fix, char *line, hl_error *error) {
    char *fields[4], *end;
    for (size_t i = 0; i < HL_COUNT(fields); i++)
        if (!(fields[i] = strsep(&line, "\t")) || !hl_sched_unescape(fields[i]))
            return hl_fail(error, "it needs a Func, a stage, a method and a result, with tabs between them");
    long stage = strtol(fields[1], &end, 10);
    if (end == fields[1] || *end || stage < 0 || stage > INT16_MAX)
        return hl_fail(error, "'%s' is no stage", fields[1]);
    hl_directive *directive = hl_fix_add(fix, fields[0], (int)stage, "%s", fields[2]);
    for (char *arg; (arg = strsep(&line, "\t"));) {
        if (!*arg || !strchr("vrfntm", *arg) || !hl_sched_unescape(arg))
            return hl_fail(error, "an argument has no letter for its kind, or a bad escape");
        hl_directive_add_arg(directive, arg + 1);
    }
    if (directive->result && strcmp(fields[3], "-") != 0) {
        free(directive->result);
        directive->result = hl_strdup(fields[3]);
    }
    return true;
}

bool hl_fix_parse_lines(hl_fix *fix, const char *lines, hl_error *error) {
    char *copy = hl_strdup(lines), *rest = copy;
    hl_fix parsed = {0};
    bool ok = true;
    for (int number = 1; ok && rest; number++) {
        char *line = strsep(&rest, "\n");
        ok = !*line || parse_line(&parsed, line, error) || hl_fail_within(error, "line %d", number);
    }
    for (; ok && parsed.count; parsed.count = 0)
        HL_SCHED_EACH (directive, parsed)
            HL_PUSH(*fix, *directive);
    hl_fix_fini(&parsed);
    free(copy);
    return ok;
}
