/* From accesses and spans to rows.
 *
 * A group's spans are not applied round by round, but one row after another. That gives the same result where no
 * element can tell the difference. So spans are sorted into *clusters* that share no element, and a cluster goes:
 *
 *   - as one row, if it has only loads: an element needs no more than their count, the first and the last;
 *   - span by span, if no two rounds share an element, as in f(x) += g(x);
 *   - else, and if its spans cross rows or gather, access by access in the true order. */
#include "monitor/analysis/model/rows.h"

#include "monitor/analysis/model/runs.h"
#include "monitor/analysis/model/sample.h"

#include <stdlib.h>

/* A row may be this many times as long as its lanes are many. */
enum { MOST_SPARSENESS = 8, LONGEST_ROW = 1 << 16 };
enum { LONGEST_SHORT = 16 };

/* A span, as it is sorted. */
typedef struct member {
    const hl_target *target;
    const hl_event *first;
    bool in_one_row;
    hl_strand strand;
} member;

typedef struct hl_rows {
    HL_ARRAY(member) members; /* By span. */
    HL_ARRAY(const member *) sorted;
    HL_ARRAY(bool) in_turn; /* By span: it goes access by access. */
    HL_ARRAY(hl_strand) strands;
} hl_rows;

hl_rows *hl_rows_new(void) {
    return hl_alloc(1, sizeof(hl_rows));
}

void hl_rows_free(hl_rows *rows) {
    free(rows->members.items);
    free(rows->sorted.items);
    free(rows->in_turn.items);
    free(rows->strands.items);
    free(rows);
}

/* The sample too must stop growing once the budget is reached. */
HL_INLINE bool is_sampled(const hl_target *target) {
    return target->run && !target->func->in_runs.left_out;
}

HL_INLINE void take_short(hl_model *model, const hl_target *target, const int32_t *coords, const void *values,
                          size_t count, uint64_t time, uint32_t order) {
    hl_cells_take_short(model, target, coords, values, count, time);
    if (is_sampled(target))
        hl_sample_take_short(model->sample, target, coords, count, order);
}

/* The strands are sorted by `min`, and `max` is the greatest. */
static void take_strands(hl_model *model, const hl_target *target, const hl_event *access, uint64_t time,
                         hl_strand *strands, size_t count, int64_t max) {
    /* Counted from the earliest, more rows have the same shape. */
    uint16_t earliest = UINT16_MAX;
    for (size_t i = 0; i < count; i++)
        earliest = HL_MIN(earliest, strands[i].time);
    for (size_t i = 0; i < count; i++)
        strands[i].time -= earliest;
    hl_row_touches row;
    row.target = target;
    row.time = time + earliest;
    row.strands = strands;
    row.strand_count = count;
    row.values = count == 1 && hl_strand_is_dense(strands) ? strands->values : NULL;
    row.length = (size_t)(max - strands->min + 1);
    row.coords[0] = (int32_t)strands->min;
    for (unsigned d = 1; d < access->dims; d++)
        row.coords[d] = hl_event_coord(access, d, 0);
    hl_touches_summarize(model->touch_cache, &row);
    hl_cells_take_row(model, &row);
    if (is_sampled(target))
        hl_sample_take_row(model->sample, &row);
}

static bool is_compact(int64_t min, int64_t max, uint64_t lanes) {
    return (uint64_t)(max - min) < HL_MIN(MOST_SPARSENESS * lanes, (uint64_t)LONGEST_ROW);
}

/* Fills in where the strand lies, and returns whether that is in one row, with no coordinate wrapping. */
HL_INLINE bool place_strand(hl_strand *strand, const hl_event *access, const int32_t *pattern) {
    if (!access->dims || (access->lanes > 1 && !hl_event_is_row(access)))
        return false;
    strand->x = access->coords[0];
    strand->stride = access->strides ? access->strides[0] : 0;
    strand->pattern = access->strides || access->lanes == 1 ? NULL : pattern;
    strand->lanes = access->lanes;
    strand->values = access->value;
    int64_t min = strand->x, max = min, reach = (int64_t)strand->step * (strand->rounds - 1);
    for (uint32_t lane = strand->pattern ? 1 : strand->lanes - 1; lane < strand->lanes; lane++) {
        min = HL_MIN(min, hl_strand_x(strand, lane));
        max = HL_MAX(max, hl_strand_x(strand, lane));
    }
    strand->min = min + HL_MIN(reach, 0);
    strand->max = max + HL_MAX(reach, 0);
    return strand->min >= INT32_MIN && strand->max <= INT32_MAX;
}

static bool has_distinct_lanes(const hl_strand *strand) {
    return strand->stride || strand->lanes == 1;
}

/* `pattern` is the x of its lanes, or of those of another round, and lasts until the event's end. */
static HL_NOINLINE void take_vector(hl_model *model, const hl_target *target, const hl_event *access,
                                    const int32_t *pattern, uint64_t time, uint16_t packet) {
    hl_strand strand = {.rounds = 1, .packet = packet};
    if (place_strand(&strand, access, pattern) && is_compact(strand.min, strand.max, strand.lanes) &&
        (!target->store || has_distinct_lanes(&strand))) {
        take_strands(model, target, access, time, &strand, 1, strand.max);
    } else {
        size_t size = hl_type_bytes(access->type);
        for (uint16_t lane = 0; lane < access->lanes; lane++) {
            int32_t coords[HL_MAX_DIMS];
            for (unsigned d = 0; d < access->dims; d++)
                coords[d] = hl_event_coord(access, d, lane);
            const uint8_t *value = access->value ? (const uint8_t *)access->value + lane * size : NULL;
            take_short(model, target, coords, value, 1, time, hl_lane_order(packet, lane));
        }
    }
}

/* Whether it is a scalar, or a few elements side by side. */
HL_INLINE bool is_short(const hl_event *access) {
    return access->lanes == 1 || (access->lanes <= LONGEST_SHORT && access->strides && hl_event_is_row(access) &&
                                  access->strides[0] == 1 && access->coords[0] <= INT32_MAX - LONGEST_SHORT);
}

HL_INLINE void take_access(hl_model *model, const hl_target *target, const hl_event *access, const int32_t *pattern,
                           uint64_t time, uint16_t packet) {
    if (is_short(access))
        take_short(model, target, access->coords, access->value, access->lanes, time, hl_lane_order(packet, 0));
    else
        take_vector(model, target, access, pattern, time, packet);
}

void hl_rows_take_access(hl_model *model, const hl_target *target, const hl_event *access) {
    take_access(model, target, access, access->coords,
                target->run ? hl_run_func_advance(target->run, 1) : model->packets - 1, 0);
    if (target->run)
        hl_sample_end_event(model->sample);
}

static bool stays_in_row(const hl_span *span) {
    int32_t crossing = !span->steps;
    for (unsigned d = 1; span->steps && d < span->first.dims; d++)
        crossing |= span->steps[d];
    return !crossing;
}

static int compare_rows(const member *a, const member *b) {
    for (unsigned d = 1; d < a->first->dims; d++)
        if (hl_event_coord(a->first, d, 0) != hl_event_coord(b->first, d, 0))
            return hl_event_coord(a->first, d, 0) < hl_event_coord(b->first, d, 0) ? -1 : 1;
    return 0;
}

/* By part; within that, those that cross rows first, and then by row and x. */
static int by_place(const void *left, const void *right) {
    const member *a = *(const member *const *)left, *b = *(const member *const *)right;
    const hl_part *one = a->target->part, *other = b->target->part;
    if (one != other)
        return (one->func != other->func ? one->func < other->func : one->index < other->index) ? -1 : 1;
    if (!a->in_one_row || !b->in_one_row)
        return a->in_one_row - b->in_one_row;
    int rows = compare_rows(a, b);
    return rows ? rows : (a->strand.min > b->strand.min) - (a->strand.min < b->strand.min);
}

static int by_packet(const void *left, const void *right) {
    return (*(const member *const *)left)->strand.packet - (*(const member *const *)right)->strand.packet;
}

/* Whether each element is touched in one round only, and by each store at most once. */
static bool has_separate_rounds(const member *const *cluster, size_t count, int64_t max) {
    int64_t step = cluster[0]->strand.step, travel = llabs(step) * (cluster[0]->strand.rounds - 1);
    for (size_t i = 0; i < count; i++) {
        const hl_strand *strand = &cluster[i]->strand;
        if (strand->step != step || (cluster[i]->target->store && !has_distinct_lanes(strand)) ||
            !is_compact(strand->min, strand->max, (uint64_t)strand->lanes * strand->rounds))
            return false;
    }
    return max - cluster[0]->strand.min - travel < llabs(step);
}

/* The time of the group's first packet, for the target. */
static uint64_t start_time(const hl_model *model, const member *span) {
    const hl_strand *strand = &span->strand;
    uint64_t end = span->target->run ? span->target->run->now + 1 : model->packets;
    return end - (uint64_t)strand->period * strand->rounds;
}

/* False if it must go access by access. */
static bool take_cluster(hl_model *model, const member **cluster, size_t count, int64_t max) {
    uint64_t lanes = 0, time = start_time(model, cluster[0]);
    bool stores = false;
    hl_strand *strands = HL_RESERVE(model->rows->strands, count);
    for (size_t i = 0; i < count; i++) {
        strands[i] = cluster[i]->strand;
        lanes += (uint64_t)strands[i].lanes * strands[i].rounds;
        stores |= cluster[i]->target->store;
    }
    if (!stores && is_compact(strands->min, max, lanes)) {
        take_strands(model, cluster[0]->target, cluster[0]->first, time, strands, count, max);
        return true;
    }
    if (!has_separate_rounds(cluster, count, max))
        return false;
    qsort(cluster, count, sizeof *cluster, by_packet);
    for (size_t i = 0; i < count; i++) {
        hl_strand alone = cluster[i]->strand;
        take_strands(model, cluster[i]->target, cluster[i]->first, time, &alone, 1, alone.max);
    }
    return true;
}

/* Returns whether any span is left to go access by access. */
static bool take_clusters(hl_model *model, const member **sorted, size_t count) {
    bool any_left = false;
    for (size_t start = 0, end; start < count; start = end) {
        const member *first = sorted[start];
        int64_t max = first->strand.max;
        for (end = start + 1; end < count && sorted[end]->target->part == first->target->part; end++) {
            if (first->in_one_row && (compare_rows(first, sorted[end]) || sorted[end]->strand.min > max))
                break;
            max = HL_MAX(max, sorted[end]->strand.max);
        }
        bool left = !first->in_one_row || !take_cluster(model, sorted + start, end - start, max);
        for (size_t i = start; i < end; i++)
            model->rows->in_turn.items[sorted[i]->strand.packet] = left;
        any_left |= left;
    }
    return any_left;
}

static void take_in_turn(hl_model *model, const hl_span_group *group) {
    hl_rows *rows = model->rows;
    for (uint32_t s = 0; s < group->span_count; s++)
        HL_RESERVE(model->coords, hl_access_coord_count(&group->spans[s].first) + 1);
    for (uint32_t round = 0; round < group->rounds; round++) {
        for (uint32_t s = 0; s < group->span_count; s++) {
            if (!rows->in_turn.items[s])
                continue;
            const member *span = &rows->members.items[s];
            hl_event access;
            hl_span_access(group, s, round, &access, model->coords.items);
            take_access(model, span->target, &access, group->spans[s].steps ? span->first->coords : access.coords,
                        start_time(model, span) + (uint64_t)round * span->strand.period + span->strand.time,
                        (uint16_t)(round * group->span_count + s));
        }
    }
}

/* With the option `by_run`, a Func's time passes only with its own accesses. */
static void set_own_times(member *members, const hl_span_group *group) {
    for (uint32_t s = 0; s < group->span_count; s++)
        members[s].target->run->spans = 0;
    for (uint32_t s = 0; s < group->span_count; s++)
        members[s].strand.time = members[s].target->run->spans++;
    for (uint32_t s = 0; s < group->span_count; s++) {
        members[s].strand.period = members[s].target->run->spans;
        hl_run_func_advance(members[s].target->run, group->rounds);
    }
}

void hl_rows_take_group(hl_model *model, const hl_target *targets, const hl_span_group *group) {
    hl_rows *rows = model->rows;
    uint16_t count = (uint16_t)group->span_count;
    member *members = HL_RESERVE(rows->members, count);
    const member **sorted = HL_RESERVE(rows->sorted, count);
    HL_RESERVE(rows->in_turn, count);
    for (uint16_t s = 0; s < count; s++) {
        const hl_span *span = &group->spans[s];
        members[s] =
            (member){&targets[s], &span->first,
                     .strand = {.rounds = group->rounds, .time = s, .period = count, .packet = s, .width = count}};
        members[s].strand.step = span->steps && span->first.dims ? span->steps[0] : 0;
        members[s].in_one_row =
            stays_in_row(span) && place_strand(&members[s].strand, &span->first, span->first.coords);
        sorted[s] = &members[s];
    }
    if (targets->run)
        set_own_times(members, group);
    qsort(sorted, count, sizeof *sorted, by_place);
    if (take_clusters(model, sorted, count))
        take_in_turn(model, group);
    if (targets->run)
        hl_sample_end_event(model->sample);
}
