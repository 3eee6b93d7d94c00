/* A breakpoint's hit in words, and catching one with no player. */
#include "monitor/player/trap.h"
#include "monitor/text/text.h"
#include "proto/bytes.h"
#include "proto/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED = 40 };

/* Takes over `text`. */
static void add(hl_bytes *out, char *text) {
    hl_bytes_add(out, text, strlen(text));
    free(text);
}

static char *finish(hl_bytes *out) {
    hl_bytes_byte(out, 0);
    return (char *)out->items;
}

static void add_element(hl_bytes *out, const hl_stream *stream, const hl_element_id *element) {
    add(out, hl_format("%s(", hl_stream_name(stream, element->name)));
    for (unsigned d = 0; d < element->dims; d++)
        add(out, hl_format("%s%" PRId32, d ? ", " : "", element->coords[d]));
    hl_bytes_byte(out, ')');
    if (element->value_index)
        add(out, hl_format("[%" PRId32 "]", element->value_index));
}

static bool is_not_finite(const hl_access *access) {
    return hl_value_is_nan(access->type, access->bits) || hl_value_is_inf(access->type, access->bits);
}

char *hl_hit_summary(const hl_hit *hit, const hl_stream *stream) {
    const hl_access *store = &hit->access;
    if (store->kind == HL_PRODUCE)
        return hl_format("production of %s begins", hl_stream_name(stream, store->element.name));
    hl_value_string value = hl_value_text(store->type, store->bits);
    const char *what = value.text;
    if (is_not_finite(store))
        what = hl_value_is_nan(store->type, store->bits) ? "NaN" : what[0] == '-' ? "-Inf" : "Inf";
    hl_bytes out = {0};
    add(&out, hl_format("%s stored to ", what));
    add_element(&out, stream, &store->element);
    if (hit->condition.kind == HL_BREAK_RANGE)
        add(&out, hl_format(", outside %s", strrchr(hit->condition.text, ':') + 1));
    return finish(&out);
}

/* Of a long list, the last few, and always the first that is not finite. */
static void add_loads(hl_bytes *out, const hl_stream *stream, const hl_accesses *loads, const hl_access *culprit) {
    size_t first = loads->count > MAX_LISTED ? loads->count - MAX_LISTED : 0, hidden = first;
    for (size_t i = 0; i < loads->count; i++) {
        const hl_access *load = &loads->items[i];
        if (i < first && load != culprit)
            continue;
        hidden -= i < first;
        add(out, hl_strdup("\n    "));
        add_element(out, stream, &load->element);
        add(out, hl_format(" = %s", hl_value_text(load->type, load->bits).text));
    }
    if (hidden)
        add(out, hl_format("\n    and %s earlier ones", hl_count_text(hidden).text));
}

static char *report_hit(const hl_hit *hit, const hl_stream *stream, const hl_accesses *loads, bool whole) {
    const hl_access *access = &hit->access;
    hl_bytes out = {0};
    add(&out, hl_hit_summary(hit, stream));
    add(&out, hl_format("\n  at packet %" PRIu64, access->packet));
    if (access->element.pipeline)
        add(&out, hl_format(", in pipeline %s", hl_stream_name(stream, access->element.pipeline)));
    if (stream->threads.items[access->thread].tid)
        add(&out, hl_format(", on thread %" PRId32, stream->threads.items[access->thread].tid));
    if (access->kind == HL_PRODUCE)
        return finish(&out);

    const hl_access *culprit = NULL;
    for (size_t i = 0; i < loads->count && !culprit; i++)
        culprit = is_not_finite(&loads->items[i]) ? &loads->items[i] : NULL;
    add(&out, hl_strdup(loads->count ? "\n  The loads that fed it:" : "\n  No traced load fed it."));
    add_loads(&out, stream, loads, culprit);
    if (!whole)
        add(&out, hl_strdup("\n  Earlier loads may have fed it too."));
    add(&out, hl_strdup("\n  The value was computed here, or in a Func inlined into it."));
    if (culprit && is_not_finite(access))
        add(&out, hl_format("\n  A value loaded from %s was not finite already, so look there first.",
                            hl_stream_name(stream, culprit->element.name)));
    return finish(&out);
}

struct hl_trap {
    hl_matcher matcher;
    hl_operands *operands;
    hl_hit hit;
};

hl_trap *hl_trap_new(const char *const *conditions, size_t count, hl_error *error) {
    if (count > HL_MAX_BREAKPOINTS) {
        hl_fail(error, "more than %d breakpoints, which is the limit", HL_MAX_BREAKPOINTS);
        return NULL;
    }
    hl_trap *trap = hl_alloc(1, sizeof *trap);
    for (; trap->matcher.count < count; trap->matcher.count++)
        if (!hl_condition_parse(conditions[trap->matcher.count], &trap->matcher.conditions[trap->matcher.count],
                                error)) {
            free(trap);
            return NULL;
        }
    trap->operands = hl_operands_new();
    return trap;
}

void hl_trap_free(hl_trap *trap) {
    if (!trap)
        return;
    hl_matcher_fini(&trap->matcher);
    hl_operands_free(trap->operands);
    free(trap);
}

char *hl_trap_put(hl_trap *trap, const hl_stream *stream, const hl_event *event) {
    hl_operands_put(trap->operands, stream, event);
    if (!hl_matcher_test(&trap->matcher, stream, event, &trap->hit))
        return NULL;
    hl_accesses loads = {0};
    bool whole = event->kind != HL_STORE || hl_operands_get(trap->operands, event, trap->hit.access.lane, &loads);
    char *report = report_hit(&trap->hit, stream, &loads, whole);
    free(loads.items);
    return report;
}

char *hl_trap_untried(const hl_trap *trap, const hl_stream *stream) {
    for (size_t i = 0; i < trap->matcher.count && stream->packets; i++) {
        const hl_condition *condition = &trap->matcher.conditions[i];
        if (trap->matcher.tried >> i & 1)
            continue;
        const char *what = condition->kind == HL_BREAK_PRODUCE ? "production of"
                           : condition->kind == HL_BREAK_NAN   ? "floating-point store to"
                           : condition->dims                   ? "store with that many coordinates to"
                                                               : "store to";
        bool any = strcmp(condition->func, "*") == 0;
        return hl_format("breakpoint '%s' was never tested: the trace has no %s %s%s", condition->text, what,
                         any ? "any Func" : condition->func, any ? "" : " (an inlined Func leaves no events)");
    }
    return NULL;
}
