#include "monitor/relay/backtrace.h"

#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_THREADS = 64, MAX_SCOPES = 24, MAX_LANES = 4 };

static void print_access(FILE *out, const hl_stream *stream, const hl_event *access) {
    fprintf(out, "    last access: %s %s", hl_kind_name(access->kind), hl_stream_name(stream, access->name));
    if (access->value_index)
        fprintf(out, ".%d", access->value_index);
    fputc('(', out);
    for (unsigned d = 0; d < access->dims; d++) {
        int32_t first = hl_event_coord(access, d, 0), last = hl_event_coord(access, d, access->lanes - 1U);
        fprintf(out, "%s%d", d ? ", " : "", first);
        if (last != first)
            fprintf(out, "..%d", last);
    }
    fputs(") =", out);
    for (unsigned lane = 0; lane < access->lanes && lane < MAX_LANES; lane++)
        fprintf(out, "%s %s", lane ? "," : "", hl_value_text(access->type, hl_event_bits(access, lane)).text);
    fputs(access->lanes > MAX_LANES ? ", ...\n" : "\n", out);
}

static void print_scope(FILE *out, const hl_stream *stream, const hl_scope *scope) {
    const char *kind = scope->kind == HL_BEGIN_PIPELINE      ? "pipeline"
                       : scope->kind == HL_BEGIN_REALIZATION ? "realization"
                       : scope->kind == HL_BEGIN_TASK        ? "task"
                                                             : hl_kind_name(scope->kind);
    const char *name = hl_stream_name(stream, scope->name);
    fprintf(out, "    in %s%s%s", kind, *name ? " " : "", name);
    if (scope->kind == HL_BEGIN_TASK) {
        if (scope->count)
            fprintf(out, ", index %d", (int32_t)(uint32_t)(scope->count - 1));
    } else {
        for (uint32_t i = 0; i + 1 < scope->coord_count && i < 2 * HL_MAX_DIMS; i += 2)
            fprintf(out, "%s%d:%" PRId64, i ? "," : " over ", scope->coords[i],
                    (int64_t)scope->coords[i] + scope->coords[i + 1]);
    }
    fputc('\n', out);
}

static void print_thread(FILE *out, const hl_stream *stream, const hl_last_words *words) {
    fprintf(out, "  thread %d%s\n", stream->threads.items[words->thread].tid, words->scope ? "" : ", in no scope");
    if (words->access)
        print_access(out, stream, words->access);
    unsigned shown = 0;
    for (const hl_scope *scope = words->scope; scope; scope = scope->outer) {
        if (shown++ == MAX_SCOPES) {
            fprintf(out, "    and %u more\n", scope->depth + 1);
            break;
        }
        print_scope(out, stream, scope);
    }
}

char *hl_backtrace(const hl_stream *stream, const hl_last_words *threads, size_t count) {
    char *text = NULL;
    size_t size, found = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return hl_strdup("");
    /* Those that were at work come first. */
    for (int at_work = 1; at_work >= 0; at_work--)
        for (size_t i = 0; i < count; i++)
            if ((at_work ? threads[i].scope != NULL : !threads[i].scope && threads[i].access) && found++ < MAX_THREADS)
                print_thread(out, stream, &threads[i]);
    if (found > MAX_THREADS)
        fprintf(out, "  and %zu more threads\n", found - MAX_THREADS);
    fclose(out);
    if (size)
        text[size - 1] = 0;
    return text;
}
