/* Conditions: parsing them, and testing events against them. */
#include "monitor/player/breakpoint.h"

#include "monitor/text/name.h"
#include "proto/trace/value.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_coords(const char *text, hl_condition *condition, hl_error *error) {
    for (const char *at = text; *at;) {
        if (condition->dims == HL_MAX_DIMS)
            return hl_fail(error, "a Func has at most %d coordinates", HL_MAX_DIMS);
        at += strspn(at, " ");
        const char *end = at + 1;
        if (*at == '*') {
            condition->any |= 1U << condition->dims;
        } else {
            char *after;
            errno = 0;
            long long number = strtoll(at, &after, 10);
            end = errno || number < INT32_MIN || number > INT32_MAX ? at : after;
            condition->coords[condition->dims] = (int32_t)number;
        }
        condition->dims++;
        if (end == at || (*end && (*end != ',' || !end[1])))
            return hl_fail(error, "coordinates are 32-bit integers or *, with commas between, as in store:blur_x:3,4");
        at = end + (*end == ',');
    }
    return true;
}

static bool parse_bound(const char *text, long double *bound, hl_error *error) {
    if (!*text)
        return true;
    char *end;
    *bound = strtold(text, &end);
    if (*end || isnan(*bound))
        return hl_fail(error, "'%s' is not a number", text);
    return true;
}

static bool parse_range(char *text, hl_condition *condition, hl_error *error) {
    char *dots = strstr(text, "..");
    if (!dots || strcmp(text, "..") == 0)
        return hl_fail(error, "the range is LOW..HIGH, LOW.. or ..HIGH, as in range:blur_x:0..255");
    *dots = 0;
    condition->low = -INFINITY;
    condition->high = INFINITY;
    if (!parse_bound(text, &condition->low, error) || !parse_bound(dots + 2, &condition->high, error))
        return false;
    return condition->low <= condition->high || hl_fail(error, "the low bound is above the high one");
}

/* `condition->func` holds all that follows the kind. A name may have colons in it, so the last one divides. */
static bool parse_arguments(hl_condition *condition, hl_error *error) {
    static const char *const forms[] = {
        [HL_BREAK_NAN] = "nan, or nan:FUNC",
        [HL_BREAK_STORE] = "store:FUNC:X,Y, as in store:blur_x:3,4",
        [HL_BREAK_RANGE] = "range:FUNC:LOW..HIGH, as in range:blur_x:0..255",
        [HL_BREAK_PRODUCE] = "produce:FUNC",
    };
    char *func = condition->func, *last = strrchr(func, ':');
    bool has_tail = condition->kind == HL_BREAK_RANGE || (condition->kind == HL_BREAK_STORE && last);
    bool like_a_call = condition->kind == HL_BREAK_STORE && !last && strpbrk(func, "(,");
    if (!*func || like_a_call || (has_tail && (!last || last == func)))
        return hl_fail(error, "write it as %s", forms[condition->kind]);
    if (!has_tail)
        return true;
    *last = 0;
    return condition->kind == HL_BREAK_STORE ? parse_coords(last + 1, condition, error)
                                             : parse_range(last + 1, condition, error);
}

bool hl_condition_parse(const char *text, hl_condition *condition, hl_error *error) {
    static const char *const kinds[] = {"nan", "store", "range", "produce"};
    *condition = (hl_condition){.enabled = true};
    size_t length = strlen(text), word = strcspn(text, ":");
    if (length >= sizeof condition->text)
        return hl_fail(error, "a breakpoint has at most %zu characters", sizeof condition->text - 1);
    memcpy(condition->text, text, length + 1);
    for (size_t kind = 0; kind < HL_COUNT(kinds); kind++) {
        if (strlen(kinds[kind]) != word || strncasecmp(text, kinds[kind], word) != 0)
            continue;
        condition->kind = (hl_break_kind)kind;
        const char *rest = text[word] ? text + word + 1 : kind == HL_BREAK_NAN ? "*" : "";
        memcpy(condition->func, rest, strlen(rest) + 1);
        return parse_arguments(condition, error) || hl_fail_within(error, "breakpoint '%s'", text);
    }
    return hl_fail(error, "unknown breakpoint '%s': use " HL_BREAK_SYNTAX, text);
}

void hl_matcher_set(hl_matcher *matcher, const hl_condition *conditions, size_t count) {
    for (size_t i = 0; i < count; i++)
        matcher->conditions[i] = conditions[i];
    matcher->count = count;
    matcher->by_name.count = 0;
    matcher->tried = 0;
}

void hl_matcher_fini(hl_matcher *matcher) {
    free(matcher->by_name.items);
}

/* As --func does, it also tries the name without Halide's suffix. */
static bool names_func(const hl_condition *condition, const char *name) {
    char *stem = hl_format("%.*s", (int)hl_func_stem_length(name), name);
    bool named = false;
    for (const char *const *form = (const char *const[]){name, stem, NULL}; *form; form++)
        named |= strcmp(condition->func, *form) == 0 || fnmatch(condition->func, *form, 0) == 0;
    free(stem);
    return named;
}

static void learn_names(hl_matcher *matcher, const hl_stream *stream) {
    while (matcher->by_name.count < stream->names.count) {
        const char *name = stream->names.items[matcher->by_name.count];
        uint32_t bits = 0;
        for (size_t i = 0; i < matcher->count; i++)
            bits |= (uint32_t)(matcher->conditions[i].enabled && names_func(&matcher->conditions[i], name)) << i;
        HL_PUSH(matcher->by_name, bits);
    }
}

uint32_t hl_matcher_conditions_on(hl_matcher *matcher, const hl_stream *stream, uint32_t name) {
    if (name >= matcher->by_name.count)
        learn_names(matcher, stream);
    return matcher->by_name.items[name];
}

static bool is_outside(const hl_condition *condition, hl_type type, uint64_t bits) {
    long double value = bits, low = condition->low, high = condition->high;
    if (hl_type_is_float(type)) {
        value = hl_value_double(type, bits);
        /* Whoever writes 0.1 as a bound means the Func's own nearest value to be inside. */
        low = type.bits == 32 ? (float)low : (double)low;
        high = type.bits == 32 ? (float)high : (double)high;
    } else if (type.code == HL_INT) {
        value = hl_value_signed(type, bits);
    }
    return !(value >= low && value <= high);
}

static bool value_meets(const hl_condition *condition, hl_type type, uint64_t bits) {
    if (condition->kind == HL_BREAK_RANGE)
        return is_outside(condition, type, bits);
    return hl_value_is_nan(type, bits) || hl_value_is_inf(type, bits);
}

static bool lane_meets(const hl_condition *condition, const hl_event *store, unsigned lane) {
    if (condition->kind != HL_BREAK_STORE)
        return value_meets(condition, store->type, hl_event_bits(store, lane));
    for (unsigned d = 0; d < condition->dims; d++)
        if (!(condition->any >> d & 1) && hl_event_coord(store, d, lane) != condition->coords[d])
            return false;
    return true;
}

/* If any value does, so does the least or the greatest. They are found as keys that sort like the values, with NaNs
 * outermost: the bits at the top of 64, with the sign flipped, and in a negative float the rest too. */
static bool some_value_meets(const hl_condition *condition, const hl_event *first, size_t count) {
    size_t bytes = hl_type_bytes(first->type), shift = 64 - 8 * bytes;
    uint64_t negate = hl_type_is_float(first->type) ? INT64_MAX : 0, ends[] = {UINT64_MAX, 0};
    uint64_t flip = (uint64_t)(negate || first->type.code == HL_INT) << 63;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = hl_value_read((const uint8_t *)first->value + i * bytes, bytes) << shift;
        uint64_t key = bits ^ flip ^ (negate & -(bits >> 63));
        ends[0] = HL_MIN(ends[0], key);
        ends[1] = HL_MAX(ends[1], key);
    }
    bool meets = flip && first->type.bits % 8; /* Its sign is elsewhere. */
    for (size_t i = 0; i < HL_COUNT(ends); i++) {
        uint64_t bits = ends[i] ^ flip;
        meets |= value_meets(condition, first->type, (bits ^ (negate & -(bits >> 63))) >> shift);
    }
    return meets;
}

static bool may_reach(const hl_span *span, uint32_t rounds, unsigned dim, int32_t coord) {
    int64_t way = span->steps ? (int64_t)span->steps[dim] * (rounds - 1) : 0;
    hl_event access = span->first;
    for (uint32_t left = span->steps ? 1 : rounds; left--; access.coords += hl_access_coord_count(&access)) {
        for (unsigned lane = 0; lane < access.lanes; lane++) {
            uint32_t beyond = (uint32_t)coord - (uint32_t)hl_event_coord(&access, dim, lane);
            if ((way < 0 ? 0 - beyond : beyond) <= llabs(way))
                return true;
        }
    }
    return false;
}

static bool span_may_meet(const hl_condition *condition, const hl_span *span, uint32_t rounds) {
    if (condition->kind != HL_BREAK_STORE)
        return some_value_meets(condition, &span->first, (size_t)rounds * span->first.lanes);
    for (unsigned d = 0; d < condition->dims; d++)
        if (!(condition->any >> d & 1) && !may_reach(span, rounds, d, condition->coords[d]))
            return false;
    return true;
}

static bool applies(const hl_condition *condition, const hl_event *event) {
    if (condition->kind == HL_BREAK_PRODUCE)
        return event->kind == HL_PRODUCE && hl_is_packet(event);
    return event->kind == HL_STORE && condition->dims <= event->dims &&
           (condition->kind != HL_BREAK_NAN || hl_type_is_float(event->type));
}

bool hl_matcher_may_hit(hl_matcher *matcher, const hl_stream *stream, const hl_span_group *group) {
    for (const hl_span *span = group->spans; span < group->spans + group->span_count; span++) {
        for (uint32_t bits = hl_matcher_conditions_on(matcher, stream, span->first.name); bits; bits &= bits - 1) {
            const hl_condition *condition = &matcher->conditions[__builtin_ctz(bits)];
            if (!applies(condition, &span->first))
                continue;
            matcher->tried |= bits & -bits;
            if (span_may_meet(condition, span, group->rounds))
                return true;
        }
    }
    return false;
}

bool hl_matcher_test(hl_matcher *matcher, const hl_stream *stream, const hl_event *event, hl_hit *hit) {
    if (event->kind != HL_STORE && event->kind != HL_PRODUCE)
        return false;
    for (uint32_t bits = hl_matcher_conditions_on(matcher, stream, event->name); bits; bits &= bits - 1) {
        const hl_condition *condition = &matcher->conditions[__builtin_ctz(bits)];
        if (!applies(condition, event))
            continue;
        matcher->tried |= bits & -bits;
        if (event->kind == HL_PRODUCE) {
            hl_element_id func = {.name = event->name, .pipeline = hl_scope_pipeline(event->scope)};
            *hit = (hl_hit){*condition, {func, stream->packets - 1, .kind = HL_PRODUCE, .thread = event->thread}};
            return true;
        }
        for (unsigned lane = 0; lane < event->lanes; lane++)
            if (lane_meets(condition, event, lane)) {
                *hit = (hl_hit){*condition, hl_access_of(event, stream->packets - 1, lane)};
                return true;
            }
    }
    return false;
}
