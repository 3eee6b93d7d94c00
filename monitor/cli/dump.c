#include "monitor/cli/common/input.h"
#include "monitor/export/halide_text.h"
#include "monitor/source/file.h"
#include "monitor/text/text.h"
#include "proto/trace/code.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAMES_LISTED = 40 };

typedef enum verdict { UNSEEN, WANTED, UNWANTED } verdict;

typedef struct selection {
    const hl_args *args;
    uint64_t first, end;
    unsigned kinds;          /* A bit each. */
    HL_ARRAY(verdict) names; /* By name. */
    bool by_name, numbers, profiled;
} selection;

static bool add_kind(selection *wanted, const char *word, size_t length, hl_error *error) {
    char known[256] = "";
    for (unsigned kind = 0; kind <= HL_PROBE; kind++) {
        if (kind == HL_NOTE)
            continue;
        const char *name = hl_kind_name(kind);
        if (strlen(name) == length && strncmp(name, word, length) == 0) {
            wanted->kinds |= 1U << kind;
            return true;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", kind ? ", " : "", name);
    }
    return hl_fail(error, "unknown event \"%.*s\"; the events are %s", (int)length, word, known);
}

static bool parse_kinds(selection *wanted, hl_error *error) {
    const char *list;
    for (size_t i = 0; (list = hl_args_nth(wanted->args, "event", i)); i++) {
        do {
            size_t length = strcspn(list, ",");
            if (!add_kind(wanted, list, length, error))
                return false;
            list += length;
        } while (*list++);
    }
    /* A gap may hide any kind of event, so it is always shown. */
    wanted->kinds = wanted->kinds ? wanted->kinds | 1U << HL_GAP : (1U << HL_NOTE) - 1;
    return true;
}

static const char *parse_number(const char *text, uint64_t *number) {
    char *end = (char *)text;
    if (isdigit((unsigned char)*text))
        *number = strtoull(text, &end, 10);
    return end;
}

static bool parse_range(selection *wanted, hl_error *error) {
    const char *text = hl_args_get(wanted->args, "packets");
    if (!text)
        return true;
    errno = 0;
    const char *rest = parse_number(text, &wanted->first);
    if (*rest == ':')
        rest = parse_number(rest + 1, &wanted->end);
    else
        wanted->end = wanted->first + 1;
    if (*rest || rest == text || errno || wanted->first >= wanted->end)
        return hl_fail(error, "--packets takes N, FIRST:END, FIRST: or :END, where END is left out, and not \"%s\"",
                       text);
    return true;
}

static bool matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool wants_name(selection *wanted, const hl_stream *stream, uint32_t name) {
    HL_RESERVE(wanted->names, (size_t)name + 1);
    verdict *known = &wanted->names.items[name];
    const char *pattern;
    for (size_t i = 0; *known == UNSEEN; i++) {
        if (!(pattern = hl_args_nth(wanted->args, "func", i)))
            *known = UNWANTED;
        else if (matches(pattern, hl_stream_name(stream, name)))
            *known = WANTED;
    }
    return *known == WANTED;
}

static bool was_seen(const selection *wanted, size_t name) {
    return name < wanted->names.capacity && wanted->names.items[name] != UNSEEN;
}

static bool fail_unknown(const selection *wanted, const hl_stream *stream, const char *pattern, hl_error *error) {
    char known[768] = "";
    size_t listed = 0;
    for (uint32_t name = 1; name < stream->names.count && listed <= NAMES_LISTED; name++) {
        if (!was_seen(wanted, name))
            continue;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", listed ? ", " : "",
                 listed < NAMES_LISTED ? hl_stream_name(stream, name) : "...");
        listed++;
    }
    return hl_fail(error, "no Func matches \"%s\"; the names are: %s", pattern, listed ? known : "(none)");
}

static bool check_patterns(const selection *wanted, const hl_stream *stream, hl_error *error) {
    const char *pattern;
    for (size_t i = 0; (pattern = hl_args_nth(wanted->args, "func", i)); i++) {
        bool found = false;
        for (uint32_t name = 0; name < stream->names.count && !found; name++)
            found = matches(pattern, hl_stream_name(stream, name));
        if (!found)
            return fail_unknown(wanted, stream, pattern, error);
    }
    return true;
}

/* Returns whether it read to the end. */
static bool print_events(selection *wanted, hl_input *input) {
    const hl_stream *stream = &input->source->stream;
    for (const hl_event *event; (event = hl_input_next(input));) {
        if (event->kind == HL_SPAN_GROUP) {
            for (uint32_t i = 0; wanted->by_name && i < event->group->span_count; i++)
                wants_name(wanted, stream, event->group->spans[i].first.name);
            continue;
        }
        wanted->profiled |= hl_is_profiled(event);
        bool packet = hl_is_packet(event);
        uint64_t number = stream->packets - packet;
        if (number >= wanted->end || ferror_unlocked(stdout))
            return false;
        bool named = !wanted->by_name || (packet ? wants_name(wanted, stream, event->name) : event->kind == HL_GAP);
        if (!named || number < wanted->first || !(wanted->kinds >> event->kind & 1) || (event->flags & HL_IMPLIED))
            continue;
        if (wanted->numbers && packet)
            printf("%" PRIu64 " ", number);
        hl_print_event(stdout, stream, event);
    }
    return true;
}

/* Prints one section of each compiled pipeline that --func allows, with an empty line between them. */
static bool print_code(const hl_args *args, hl_input *input, hl_code_section section, hl_error *error) {
    hl_code_reader reader = {0};
    size_t printed = 0;
    input->source->groups_until = UINT64_MAX;
    input->source->wanted_values = HL_NO_VALUES;
    for (const hl_event *event; (event = hl_input_next(input));) {
        hl_code *code = event->kind == HL_CODE ? hl_code_reader_put(&reader, event) : NULL;
        if (!code)
            continue;
        const char *name = code->sections[HL_CODE_PIPELINE], *pattern;
        bool wanted = !hl_args_get(args, "func");
        for (size_t i = 0; name && (pattern = hl_args_nth(args, "func", i)); i++)
            wanted |= matches(pattern, name);
        char *rest = wanted ? code->sections[section] : NULL;
        if (rest && printed++)
            putchar('\n');
        for (char *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
            for (char *tab; (tab = strchr(line, '\t'));)
                *tab = ' ';
            char *safe = hl_printable(line);
            puts(safe);
            free(safe);
        }
        hl_code_free(code);
    }
    hl_code_reader_fini(&reader);
    return hl_input_finish(input, error) &&
           (printed || hl_fail(error, "%s has no %s%s", input->source->label, hl_args_get(args, "code"),
                               hl_args_get(args, "func") ? " of a pipeline that matches --func" : ""));
}

static int dump_code(const hl_args *args, hl_error *error) {
    static const char *const names[] = {"stmt", "assembly", "funcs", NULL};
    static const hl_code_section sections[] = {HL_CODE_STMT, HL_CODE_LISTING, HL_CODE_FUNCS};
    int choice = 0;
    if (!hl_args_choice(args, "code", names, &choice, error))
        return HL_EXIT_USAGE;
    hl_input input;
    int status = hl_input_from_args(&input, args, error);
    if (status != HL_EXIT_OK)
        return status;
    input.progress.enabled &= !isatty(STDOUT_FILENO);
    bool ok = print_code(args, &input, sections[choice], error);
    hl_input_close(&input);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static int run(const hl_args *args, hl_error *error) {
    selection wanted = {
        .args = args, .end = UINT64_MAX, .by_name = hl_args_get(args, "func"), .numbers = hl_args_get(args, "numbers")};
    if (args->operand_count)
        return hl_input_refuse_operand(args->operands[0], error);
    if (hl_args_get(args, "code"))
        return dump_code(args, error);
    if (!parse_kinds(&wanted, error) || !parse_range(&wanted, error))
        return HL_EXIT_USAGE;
    hl_input input;
    int status = hl_input_from_args(&input, args, error);
    if (status != HL_EXIT_OK)
        return status;
    hl_file_skip_to(input.source, wanted.first);
    /* Loads and stores come in groups only where none of them is printed. */
    bool loads = wanted.kinds >> HL_LOAD & 1, stores = wanted.kinds >> HL_STORE & 1;
    input.source->groups_until = loads || stores ? wanted.first : wanted.end;
    input.source->wanted_values = loads ? HL_ALL_VALUES : stores ? HL_STORED_VALUES : HL_NO_VALUES;
    input.progress.enabled &= !isatty(STDOUT_FILENO);
    bool to_end = print_events(&wanted, &input);
    fflush(stdout);
    const hl_stream *stream = &input.source->stream;
    bool ok = hl_input_finish(&input, error) && (!to_end || check_patterns(&wanted, stream, error));
    /* The Func may yet come after the range, so this is no failure. */
    if (ok && !to_end && !ferror(stdout) && !check_patterns(&wanted, stream, error))
        hl_say("note: up to packet %" PRIu64 ", %s", wanted.end, error->message);
    if (ok && wanted.first && wanted.first >= stream->packets)
        ok = hl_fail(error, "%s has only %" PRIu64 " packets", input.source->label, stream->packets);
    if (ok && wanted.profiled && !hl_args_get(args, "event") && isatty(STDERR_FILENO))
        hl_say("note: --event probe prints this recording's samples and allocations, and 'hlive profile' sums them up");
    free(wanted.names.items);
    hl_input_close(&input);
    return ok ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static const hl_option options[] = {
    {"func", 'f', "GLOB", "Only packets of the Funcs that match; repeatable"},
    {"event", 'e', "KINDS", "Only these kinds, such as load,store or begin_realization; repeatable"},
    {"packets", 0, "FIRST:END", "Only packets from FIRST up to, but without, END; either may be left out"},
    {"numbers", 'n', NULL, "Start each line with the packet's number"},
    {"code", 0, "stmt|assembly|funcs", "Print that of each compiled pipeline instead; --func picks pipelines"},
    {0},
};

const hl_command hl_cmd_dump = {
    .name = "dump",
    .summary = "Print a recording in Halide's text format",
    .usage = "-t FILE [--func GLOB] [--event KINDS] [--packets FIRST:END] [--numbers]\n"
             "-t FILE --code stmt|assembly [--func GLOB]",
    .details = "Prints one line a packet, as Halide does when it has no trace file. Packets are numbered from 0. The\n"
               "marks of an .hlive get a line too, and its gaps do whatever the filters say. A profile's\n"
               "samples, allocations and intervals are printed only with --event probe.",
    .examples = "hlive dump -t blur.hlive | less\n"
                "hlive dump -t blur.hlive --func blur_x --event store\n"
                "hlive dump -t blur.hltrace --packets 1000:1020 --numbers\n"
                "hlive dump -t blur.hlive --code stmt > blur.stmt",
    .options = {hl_input_options, options},
    .run = run,
};
