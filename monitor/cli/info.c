#include "monitor/cli/common/input.h"
#include "monitor/source/file.h"
#include "monitor/text/json.h"
#include "proto/wire/control.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PIPELINES_LISTED = 20 };

typedef struct totals {
    uint64_t events[HL_KIND_COUNT];
    uint64_t threads, runs, ended_runs, first_time;
    uint64_t samples, untraced_runs;
    HL_ARRAY(bool) seen;          /* By thread. */
    uint32_t thread;              /* The latest packet's. */
    HL_ARRAY(uint32_t) pipelines; /* Their names, in the order of their first runs. */
    HL_ARRAY(uint64_t) runs_of;   /* By name. */
} totals;

static void count_thread(totals *sum, uint32_t thread) {
    HL_RESERVE(sum->seen, (size_t)thread + 1);
    sum->threads += thread && !sum->seen.items[thread];
    sum->seen.items[sum->thread = thread] = true;
}

static void count_run(totals *sum, uint32_t name) {
    HL_RESERVE(sum->runs_of, (size_t)name + 1);
    if (!sum->runs_of.items[name]++)
        HL_PUSH(sum->pipelines, name);
    sum->runs++;
}

static void count(totals *sum, const hl_event *event) {
    if (event->thread != sum->thread && hl_event_packets(event))
        count_thread(sum, event->thread);
    if (event->kind == HL_SPAN_GROUP) {
        for (uint32_t i = 0; i < event->group->span_count; i++)
            sum->events[event->group->spans[i].first.kind] += event->group->rounds;
        return;
    }
    sum->events[event->kind] += !(event->flags & HL_IMPLIED);
    if (hl_is_access(event->kind))
        return;
    if (event->kind == HL_BEGIN_PIPELINE)
        count_run(sum, event->name);
    sum->untraced_runs += event->kind == HL_BEGIN_PIPELINE && event->count & HL_RUN_UNTRACED;
    sum->samples += event->kind == HL_PROBE && hl_is_sample(hl_probe_of(event).kind);
    sum->ended_runs += event->kind == HL_END_PIPELINE && event->scope && hl_is_packet(event);
    if (!sum->first_time && hl_is_packet(event))
        sum->first_time = event->time;
}

static int layout_of(const hl_stream *stream) {
    const char *layout = hl_stream_note(stream, -1, HL_NOTE_LAYOUT);
    return !layout ? 0 : strcmp(layout, "28") == 0 ? 28 : 24;
}

static void put_lists(hl_json *json, const hl_stream *stream, const totals *sum) {
    hl_json events = hl_json_object(json, "events", HL_JSON_INLINE);
    for (unsigned kind = 0; kind < HL_NOTE; kind++)
        if (sum->events[kind])
            HL_JSON_PUT(&events, HL_JSON_UINT(hl_kind_name(kind), sum->events[kind]));
    hl_json_end(&events);
    hl_json pipelines = hl_json_array(json, "pipelines", HL_JSON_ROWS);
    for (size_t i = 0; i < sum->pipelines.count; i++) {
        uint32_t name = sum->pipelines.items[i];
        HL_JSON_PUT(&pipelines, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", hl_stream_name(stream, name)),
                                               HL_JSON_UINT("runs", sum->runs_of.items[name])));
    }
    hl_json_end(&pipelines);
    hl_json notes = hl_json_array(json, "notes", HL_JSON_ROWS);
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        HL_JSON_PUT(&notes, HL_JSON_OBJECT(NULL, HL_JSON_INT("pid", note->pid),
                                           HL_JSON_STRING("key", hl_stream_name(stream, note->key)),
                                           HL_JSON_STRING("text", note->text)));
    }
    hl_json_end(&notes);
}

static void print_json(const hl_source *source, const totals *sum) {
    const hl_stream *stream = &source->stream;
    hl_file_facts facts = hl_file_describe(source);
    hl_json json = hl_json_object(&(hl_json){.out = stdout}, NULL, HL_JSON_BLOCK);
    HL_JSON_PUT(&json, HL_JSON_UINT("packets", stream->packets), HL_JSON_UINT("lost", stream->lost),
                HL_JSON_UINT("threads", sum->threads), HL_JSON_UINT("runs", sum->runs),
                HL_JSON_UINT("unfinished_runs", sum->runs - sum->ended_runs),
                HL_JSON_UINT("earlier_packets", facts.earlier), HL_JSON_BOOL("complete", source->complete),
                layout_of(stream) ? HL_JSON_INT("layout", layout_of(stream)) : HL_JSON_NULL("layout"),
                HL_JSON_DOUBLE("seconds", sum->first_time ? (double)(stream->time - sum->first_time) / 1e9 : NAN),
                HL_JSON_STRING("format", facts.format), HL_JSON_STRING("compression", facts.compression),
                HL_JSON_STRING("command", hl_stream_note(stream, -1, HL_NOTE_COMMAND)),
                HL_JSON_STRING("ended", hl_stream_note(stream, -1, HL_NOTE_ENDED)));
    HL_JSON_PUT(&json, HL_JSON_UINT("samples", sum->samples), HL_JSON_UINT("untraced_runs", sum->untraced_runs));
    put_lists(&json, stream, sum);
    hl_json_strings(&json, "warnings", source->warnings.items, source->warnings.count);
    hl_json_end(&json);
}

/* Takes over `value`. */
static void print_row(const char *key, char *value) {
    char *shown_key = hl_printable(key), *shown = hl_printable(value);
    printf("%-12s %s\n", shown_key, shown);
    free(shown_key);
    free(shown);
    free(value);
}

static void print_backtrace(const hl_note *note) {
    print_row(HL_NOTE_BACKTRACE, hl_format("of process %d", note->pid));
    for (const char *line = note->text; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        print_row("", hl_format("%.*s", (int)length, line));
        line += length;
    }
}

static void print_notes(const hl_stream *stream) {
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        const char *key = hl_stream_name(stream, note->key);
        const char *general = note->pid ? hl_stream_note(stream, 0, key) : NULL;
        if (general && strcmp(general, note->text) == 0)
            continue;
        if (strcmp(key, HL_NOTE_BACKTRACE) == 0)
            print_backtrace(note);
        else if (strcmp(key, HL_NOTE_MEASURED) == 0)
            print_row(key, hl_strdup("an untraced run's times, which report and diff use"));
        else if (strcmp(key, HL_NOTE_LIMITS) == 0)
            print_row(key, hl_strdup("what the machine could do, which profile's rates are set against"));
        else if (*note->text && strcmp(key, HL_NOTE_LAYOUT) != 0 && strcmp(key, HL_NOTE_ORIGIN) != 0)
            print_row(key, note->pid ? hl_format("%s (process %d)", note->text, note->pid) : hl_strdup(note->text));
    }
}

static void print_pipelines(const hl_stream *stream, const totals *sum) {
    for (size_t i = 0; i < sum->pipelines.count && i < PIPELINES_LISTED; i++) {
        uint32_t name = sum->pipelines.items[i];
        uint64_t runs = sum->runs_of.items[name];
        print_row("pipeline", hl_format("%s (%s run%s)", hl_stream_name(stream, name), hl_count_text(runs).text,
                                        runs == 1 ? "" : "s"));
    }
    if (sum->pipelines.count > PIPELINES_LISTED)
        print_row("", hl_format("and %s more", hl_count_text(sum->pipelines.count - PIPELINES_LISTED).text));
}

static void print_text(const hl_source *source, const totals *sum) {
    const hl_stream *stream = &source->stream;
    hl_file_facts facts = hl_file_describe(source);
    int layout = layout_of(stream);
    print_row("format", hl_format(".%s, %s%s%s", facts.format, hl_bytes_text((double)source->bytes_read).text,
                                  facts.compression ? " with " : "", facts.compression ? facts.compression : ""));
    if (layout)
        print_row("layout",
                  hl_format("%d-byte packets (Halide %s)", layout, layout == 28 ? "21 or older" : "22 or newer"));
    print_row("packets",
              hl_format("%s (%s loads, %s stores)", hl_count_text(stream->packets).text,
                        hl_count_text(sum->events[HL_LOAD]).text, hl_count_text(sum->events[HL_STORE]).text));
    if (facts.earlier)
        print_row("earlier",
                  hl_format("%s packets, which were let go before it was written", hl_count_text(facts.earlier).text));
    print_row("lost", hl_strdup(hl_count_text(stream->lost).text));
    bool unnamed = stream->threads.count == 1 && layout == 28;
    print_row("threads", hl_format("%s%s", hl_count_text(sum->threads).text,
                                   unnamed ? " or more: this layout does not name them" : ""));
    bool lacks_events = stream->lost || !source->complete;
    const char *endless = lacks_events ? "with no end in the file" : "unfinished";
    print_row("runs", sum->runs == sum->ended_runs
                          ? hl_strdup(hl_count_text(sum->runs).text)
                          : hl_format("%s (%s %s)", hl_count_text(sum->runs).text,
                                      hl_count_text(sum->runs - sum->ended_runs).text, endless));
    print_pipelines(stream, sum);
    bool is_profile = sum->samples || sum->untraced_runs;
    if (is_profile)
        print_row("samples",
                  hl_format("%s, and %s untraced run%s: see 'hlive profile'", hl_count_text(sum->samples).text,
                            hl_count_text(sum->untraced_runs).text, sum->untraced_runs == 1 ? "" : "s"));
    if (sum->first_time && is_profile && sum->untraced_runs == sum->runs)
        print_row("time", hl_strdup(hl_duration_text((double)(stream->time - sum->first_time)).text));
    else if (sum->first_time)
        print_row("traced time", hl_format("%s (tracing slows a pipeline: this is not its speed)",
                                           hl_duration_text((double)(stream->time - sum->first_time)).text));
    print_row("complete", hl_strdup(source->complete ? "yes" : "no"));
    print_notes(stream);
}

static int run(const hl_args *args, hl_error *error) {
    if (args->operand_count)
        return hl_input_refuse_operand(args->operands[0], error);
    hl_input input;
    int status = hl_input_from_args(&input, args, error);
    if (status != HL_EXIT_OK)
        return status;
    input.source->groups_until = UINT64_MAX;
    input.source->wanted_values = HL_NO_VALUES;
    totals sum = {0};
    for (const hl_event *event; (event = hl_input_next(&input));)
        count(&sum, event);
    if (!sum.threads && input.source->stream.packets)
        sum.threads = 1;
    bool ok = hl_input_finish(&input, error);
    if (ok)
        (hl_args_get(args, "json") ? print_json : print_text)(input.source, &sum);
    free(sum.seen.items);
    free(sum.pipelines.items);
    free(sum.runs_of.items);
    hl_input_close(&input);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static const hl_option options[] = {{"json", 0, NULL, "Print JSON"}, {0}};

const hl_command hl_cmd_info = {
    .name = "info",
    .summary = "Say what a recording holds, and whether it is whole",
    .usage = "-t FILE [--json]",
    .details = "Counts the packets, the packets lost, the threads and the runs. A recording is complete unless it is\n"
               "cut short or damaged, tracing stopped early, or a process went untraced. An .hlive also has the\n"
               "command line, and how the program ended.",
    .examples = "hlive info -t blur.hlive\n"
                "xz -dc blur.hltrace.xz | hlive info -t - --json",
    .options = {hl_input_options, options},
    .run = run,
};
