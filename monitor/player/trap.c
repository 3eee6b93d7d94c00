/* A breakpoint's hit in words, and catching one with no player. */
#include "monitor/player/trap.h"
#include "monitor/player/origin.h"
#include "monitor/text/coords.h"
#include "monitor/text/name.h"
#include "monitor/text/text.h"
#include "proto/base/bytes.h"
#include "proto/trace/code_set.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED = 40, MAX_FUNCS_NAMED = 12 };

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
    add(out, hl_format("%s(%s)", hl_stream_name(stream, element->name),
                       hl_coords_text(element->coords, element->dims).text));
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

/* From the latest compilation of the store's pipeline that traces its Func. */
static char *find_formula(const hl_code_set *codes, const hl_stream *stream, const hl_access *store,
                          const hl_accesses *loads) {
    hl_formulas formulas = {0};
    for (size_t i = codes->codes.count; !formulas.count && i--;) {
        char *const *sections = codes->codes.items[i]->code->sections;
        hl_stmt stmt;
        hl_error unusable;
        if (!sections[HL_CODE_STMT] || !sections[HL_CODE_PIPELINE] ||
            !hl_same_pipeline_name(sections[HL_CODE_PIPELINE], hl_stream_name(stream, store->element.pipeline)) ||
            !hl_stmt_parse(&stmt, sections[HL_CODE_STMT], strlen(sections[HL_CODE_STMT]), &unusable))
            continue;
        hl_formulas_find(&formulas, &stmt, hl_stream_name(stream, store->element.name));
        hl_stmt_fini(&stmt);
    }
    char *text = hl_store_formula(&formulas, stream, store, loads);
    hl_formulas_fini(&formulas);
    return text;
}

static char *report_hit(const hl_hit *hit, const hl_code_set *codes, const hl_stream *stream, const hl_accesses *loads,
                        bool whole) {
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

    char *formula = find_formula(codes, stream, access, loads), *rest = formula;
    if (formula)
        add(&out, hl_strdup("\n  The expression:"));
    for (const char *line; (line = strsep(&rest, "\n"));)
        add(&out, hl_format("\n    %s", line));
    const hl_access *culprit = NULL;
    for (size_t i = 0; i < loads->count && !culprit; i++)
        culprit = is_not_finite(&loads->items[i]) ? &loads->items[i] : NULL;
    add(&out, hl_strdup(loads->count ? "\n  The loads that fed it:" : "\n  No traced load fed it."));
    add_loads(&out, stream, loads, culprit);
    if (!whole)
        add(&out, hl_strdup("\n  Earlier loads may have fed it too."));
    if (!formula)
        add(&out, hl_strdup("\n  The value was computed here, or in a Func inlined into it.\n  " HL_NO_FORMULA));
    free(formula);
    if (culprit && is_not_finite(access))
        add(&out, hl_format("\n  A value loaded from %s was not finite already, so look there first.",
                            hl_stream_name(stream, culprit->element.name)));
    return finish(&out);
}

struct hl_trap {
    hl_matcher matcher;
    hl_operands *operands;
    hl_hit hit;
    hl_code_reader code_reader;
    hl_code_set codes;
    /* A bit for each condition whose Func was stored, produced or loaded. */
    uint32_t stored, produced, loaded;
    bool any_store;
    HL_ARRAY(bool) is_func; /* By name. */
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
    hl_code_reader_fini(&trap->code_reader);
    hl_code_set_fini(&trap->codes);
    free(trap->is_func.items);
    free(trap);
}

static void note_func(hl_trap *trap, const hl_stream *stream, const hl_event *event) {
    if (!hl_is_access(event->kind) && event->kind != HL_PRODUCE)
        return;
    uint32_t conditions = hl_matcher_conditions_on(&trap->matcher, stream, event->name);
    *(event->kind == HL_STORE ? &trap->stored : event->kind == HL_LOAD ? &trap->loaded : &trap->produced) |= conditions;
    trap->any_store |= event->kind == HL_STORE;
    HL_RESERVE(trap->is_func, (size_t)event->name + 1);
    trap->is_func.items[event->name] = true;
}

static char *put_whole(hl_trap *trap, const hl_stream *stream, const hl_event *event) {
    note_func(trap, stream, event);
    hl_operands_put(trap->operands, stream, event);
    if (!hl_matcher_test(&trap->matcher, stream, event, &trap->hit))
        return NULL;
    hl_accesses loads = {0};
    bool whole = event->kind != HL_STORE || hl_operands_get(trap->operands, event, trap->hit.access.lane, &loads);
    char *report = report_hit(&trap->hit, &trap->codes, stream, &loads, whole);
    free(loads.items);
    return report;
}

static char *put_unrolled(hl_trap *trap, const hl_stream *stream, const hl_event *group) {
    hl_stream within = *stream;
    within.packets -= group->count;
    hl_group_cursor cursor = {0};
    hl_group_cursor_start(&cursor, group->group);
    char *report = NULL;
    while (!report && within.packets++ < stream->packets)
        report = put_whole(trap, &within, hl_group_cursor_next(&cursor, 1));
    hl_group_cursor_fini(&cursor);
    return report;
}

char *hl_trap_put(hl_trap *trap, const hl_stream *stream, const hl_event *event) {
    hl_code *code = event->kind == HL_CODE ? hl_code_reader_put(&trap->code_reader, event) : NULL;
    if (code)
        hl_code_set_add(&trap->codes, code, stream->threads.items[event->thread].pid, event->thread);
    if (event->kind != HL_SPAN_GROUP)
        return put_whole(trap, stream, event);
    for (uint32_t s = 0; s < event->group->span_count; s++)
        note_func(trap, stream, &event->group->spans[s].first);
    return (hl_matcher_may_hit(&trap->matcher, stream, event->group) ? put_unrolled : put_whole)(trap, stream, event);
}

static void add_funcs(hl_bytes *out, const hl_trap *trap, const hl_stream *stream) {
    size_t count = 0;
    for (uint32_t name = 0; name < trap->is_func.capacity; name++)
        if (trap->is_func.items[name] && count++ < MAX_FUNCS_NAMED)
            add(out, hl_format("%s%s", count == 1 ? ". The trace has " : ", ", hl_stream_name(stream, name)));
    if (count > MAX_FUNCS_NAMED)
        add(out, hl_format(" and %zu more", count - MAX_FUNCS_NAMED));
}

/* `filter` is empty for none. It drops loads and stores, but never a production. */
static void add_cause(hl_bytes *out, const hl_trap *trap, size_t index, const hl_stream *stream, const char *filter) {
    const hl_condition *condition = &trap->matcher.conditions[index];
    bool produced = trap->produced >> index & 1, loaded = trap->loaded >> index & 1;
    const char *func = strcmp(condition->func, "*") == 0 ? "any Func" : condition->func;
    bool of_production = condition->kind == HL_BREAK_PRODUCE;
    if (trap->stored >> index & 1) {
        add(out, hl_format("the trace has no %s %s",
                           of_production                     ? "production of"
                           : condition->kind == HL_BREAK_NAN ? "floating-point store to"
                                                             : "store with that many coordinates to",
                           func));
        if (of_production)
            add(out, hl_strdup(", since its realizations are not traced"));
        else if (*filter)
            add(out, hl_format(" among those that '%s' kept", filter));
    } else if (produced && *filter) {
        add(out, hl_format("'%s' kept no store to %s", filter, func));
    } else if (produced) {
        add(out, hl_format(trap->any_store ? "the stores to %s are not traced"
                                           : "no store to %s is traced; that takes '--trace stores' or 'all'",
                           func));
    } else if (loaded) {
        add(out, hl_format("%s is only loaded, as an input is", func));
    } else {
        add(out, hl_format("no traced Func is called %s: it is misspelt, or inlined and so without events",
                           condition->func));
        if (*filter && !of_production)
            add(out, hl_format(", or '%s' left out all that it has", filter));
        add_funcs(out, trap, stream);
    }
}

char *hl_trap_untried(const hl_trap *trap, const hl_stream *stream) {
    const char *filter = hl_stream_note(stream, -1, HL_NOTE_FILTER);
    bool of_stores = false;
    filter = filter ? filter : "";
    for (size_t i = 0; i < trap->matcher.count && stream->packets; i++) {
        of_stores |= trap->matcher.conditions[i].kind != HL_BREAK_PRODUCE;
        if (trap->matcher.tried >> i & 1)
            continue;
        hl_bytes out = {0};
        add(&out, hl_format("breakpoint '%s' was never tested: ", trap->matcher.conditions[i].text));
        add_cause(&out, trap, i, stream, filter);
        return finish(&out);
    }
    return of_stores && *filter ? hl_format("no event met the condition, among those that '%s' kept", filter) : NULL;
}
