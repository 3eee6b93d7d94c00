/* What loads and stores do to elements; for cells.c alone. Each figure has its own short loop over the cells of a row
 * that lie in one tile, and runs only if it was asked for. All is inlined, so that one source gives straight code for a
 * single element or a short vector, and vector loops for a row. */
#pragma once

#include "monitor/analysis/model/cells.h"
#include "monitor/analysis/model/inner.h"
#include "monitor/analysis/model/runs.h"

enum { MOST_CELLS = 256, FEW_PERIODS = 6 };

/* The part of a row that lies in one tile. The arrays are as in hl_row_touches. */
typedef struct segment {
    hl_model *model;
    const hl_target *target;
    hl_tile *tile;
    size_t cell, count;
    uint64_t time; /* Since the tile's `base`, unless it is of a run. */
    /* These two are constants, so that each case gets code of its own. */
    bool once;      /* Each element was touched once, at `time`, and there are no arrays. */
    bool has_holes; /* Some were not touched, and there is a mask. */
    const uint16_t *counts;
    const uint32_t *first, *last;
    const uint8_t *mask;
    uint32_t earliest, latest; /* No element's `last` is outside these. */
} segment;

/* These are for element i of a segment `s`. Selecting with masks in place of branches lets the loops vectorise. */
#define MASK(i) (s.has_holes ? s.mask[i] : (uint8_t)0xff)
#define WIDE_MASK(i) ALL_IF(MASK(i))
#define FIRST(i) ((uint32_t)s.time + (s.once ? 0U : s.first[i]))
#define LAST(i) ((uint32_t)s.time + (s.once ? 0U : s.last[i]))
#define ALL_IF(condition) (-(uint32_t)((condition) != 0))
#define SELECT(mask, yes, no) (((mask) & (yes)) | (~(mask) & (no)))
#define PLANE(type, plane) ((type *)hl_tile_plane(s.target->tiles, s.tile, plane) + s.cell)
#ifdef __clang__
#define EACH(i) for (size_t i = 0; (i) < s.count; (i)++)
#else /* No plane overlaps another, and a loop that is unrolled first is not vectorised. */
#define EACH(i) _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (size_t i = 0; (i) < s.count; (i)++)
#endif

/* How many elements are touched, and how many of those had each mark before. */
typedef struct census {
    uint16_t touched, stored, loaded, unread;
    uint16_t never_loaded; /* Stored, but not loaded. */
} census;

HL_INLINE census take_census(segment s, const uint8_t *marks) {
    uint8_t any = 0, all = 0xff;
    uint16_t touched = s.has_holes ? 0 : (uint16_t)s.count;
    EACH(i) {
        any |= marks[i] & MASK(i);
        all &= marks[i] | (uint8_t)~MASK(i);
    }
    if (s.has_holes)
        EACH(i) touched = (uint16_t)(touched + (s.counts[i] != 0));
    if (HL_LIKELY(any == all))
        return (census){touched, any & HL_STORED ? touched : 0, any & HL_LOADED ? touched : 0,
                        any & HL_UNREAD ? touched : 0, any == (HL_STORED | HL_UNREAD) ? touched : 0};
    uint16_t stored = 0, loaded = 0, unread = 0, never_loaded = 0;
    EACH(i) {
        uint16_t its = marks[i] & MASK(i);
        stored = (uint16_t)(stored + ((its & HL_STORED) != 0));
        loaded = (uint16_t)(loaded + ((its & HL_LOADED) != 0));
        unread = (uint16_t)(unread + ((its & HL_UNREAD) != 0));
        never_loaded = (uint16_t)(never_loaded + ((its & HL_TOUCHED) == HL_STORED));
    }
    return (census){touched, stored, loaded, unread, never_loaded};
}

/* A kept element of a coarse part stands for several. */
HL_INLINE uint64_t weighted(segment s, unsigned elements) {
    return (uint64_t)elements << 2 * s.target->tiles->coarseness;
}

/* `amounts` may be NULL, for one each. */
HL_INLINE void add_counts(segment s, unsigned plane, const uint16_t *amounts) {
    uint16_t *counts = PLANE(uint16_t, plane), overflows = 0;
    EACH(i) {
        uint16_t amount = amounts ? amounts[i] : 1; // NOLINT(clang-analyzer-core.uninitialized.Assign)
        counts[i] = (uint16_t)(counts[i] + amount);
        overflows |= counts[i] < amount;
    }
    if (HL_LIKELY(!overflows))
        return;
    uint32_t *carries = hl_tile_plane(s.target->tiles, s.tile, HL_PLANE_CARRIES);
    for (size_t i = 0; i < s.count; i++)
        carries[(s.cell + i) * HL_COUNTS + plane - HL_PLANE_STORES_AGAIN] += counts[i] < (amounts ? amounts[i] : 1);
}

HL_INLINE void set_times(segment s, unsigned plane) {
    uint32_t *times = PLANE(uint32_t, plane);
    EACH(i) times[i] = SELECT(WIDE_MASK(i), LAST(i), times[i]);
}

/* Gives the plane the value that all its elements have had in common so far. */
static HL_NOINLINE void spell_out(hl_tiles *tiles, hl_tile *tile, unsigned plane) {
    uint32_t common = tile->facts.common[plane - HL_PLANE_STORE_THREAD] - 1;
    void *cells = hl_tile_plane(tiles, tile, plane);
    for (size_t i = 0; plane == HL_PLANE_PRODUCTION && i < tile->cells; i++)
        ((uint32_t *)cells)[i] = common;
    for (size_t i = 0; plane != HL_PLANE_PRODUCTION && i < tile->cells; i++)
        ((uint16_t *)cells)[i] = (uint16_t)common;
}

/* Whether `value` is common to the whole tile, so that it needs no plane. If not, it has one afterwards. */
HL_INLINE bool is_common(segment s, unsigned plane, uint32_t value) {
    uint32_t *common = &s.tile->facts.common[plane - HL_PLANE_STORE_THREAD];
    if (s.tile->planes[plane])
        return false;
    if (!*common)
        *common = value + 1;
    if (*common != value + 1)
        spell_out(s.target->tiles, s.tile, plane);
    return *common == value + 1;
}

HL_INLINE void set_thread(segment s, unsigned plane) {
    uint16_t thread = s.target->thread;
    if (is_common(s, plane, thread))
        return;
    uint16_t *threads = PLANE(uint16_t, plane);
    EACH(i) threads[i] = (uint16_t)SELECT(WIDE_MASK(i), thread, threads[i]);
}

/* Runs `statement` with `type` as an integer of that many bytes, at any address. */
#define WITH_TYPE(bytes, statement)                                                                                    \
    switch (bytes) {                                                                                                   \
        WITH_TYPE_CASE(1, uint8_t, statement)                                                                          \
        WITH_TYPE_CASE(2, uint16_t, statement)                                                                         \
        WITH_TYPE_CASE(4, uint32_t, statement)                                                                         \
        WITH_TYPE_CASE(8, uint64_t, statement)                                                                         \
    default:                                                                                                           \
        __builtin_unreachable();                                                                                       \
    }
#define WITH_TYPE_CASE(bytes, integer, statement)                                                                      \
    case bytes: {                                                                                                      \
        typedef integer type __attribute__((aligned(1), may_alias));                                                   \
        statement;                                                                                                     \
    } break;

// NOLINTBEGIN(clang-analyzer-core.NullDereference): events have the values that hl_model_wanted_values names.
/* Of the touched elements that do not have any of the marks `unless`. */
HL_INLINE void set_values(segment s, const uint8_t *marks, uint8_t unless, const void *values){
    WITH_TYPE(s.target->tiles->plane_bytes[HL_PLANE_VALUE],
              {
                  type *kept = PLANE(type, HL_PLANE_VALUE);
                  const type *given = values;
                  if (!unless && !s.has_holes)
                      EACH(i) kept[i] = given[i];
                  else
                      EACH(i) kept[i] = (type)SELECT(-(type)(MASK(i) && !(marks[i] & unless)), given[i], kept[i]);
              })}

HL_INLINE void count_redundant(segment s, const uint8_t *marks, const void *values) {
    uint16_t same[MOST_CELLS], count = 0;
    WITH_TYPE(s.target->tiles->plane_bytes[HL_PLANE_VALUE], {
        const type *kept = PLANE(type, HL_PLANE_VALUE);
        const type *given = values;
        EACH(i) {
            same[i] = (kept[i] == given[i]) & ((marks[i] & MASK(i) & HL_UNREAD) != 0);
            count = (uint16_t)(count + same[i]);
        }
    })
    s.target->func->figures.redundant_stores += weighted(s, count);
    if (count && s.model->keeps & HL_KEEP_COUNTS)
        add_counts(s, HL_PLANE_REDUNDANT, same);
}

// NOLINTEND(clang-analyzer-core.NullDereference)

HL_INLINE void count_stores_again(segment s, const uint8_t *marks) {
    uint16_t again[MOST_CELLS];
    EACH(i) again[i] = (marks[i] & MASK(i) & HL_STORED) != 0;
    add_counts(s, HL_PLANE_STORES_AGAIN, again);
}

/* An element's reuse distance is from `since` to `loaded_at`, until another store moves the former. */
HL_INLINE void keep_earlier_reuse(segment s, const uint8_t *marks) {
    const uint32_t *since = PLANE(uint32_t, HL_PLANE_SINCE), *loaded_at = PLANE(uint32_t, HL_PLANE_LOADED_AT);
    uint32_t *earlier = PLANE(uint32_t, HL_PLANE_EARLIER_REUSE);
    EACH(i) {
        uint32_t was_read = ALL_IF((marks[i] & MASK(i) & (HL_STORED | HL_UNREAD)) == HL_STORED);
        earlier[i] = HL_MAX(earlier[i], was_read & (loaded_at[i] - since[i]));
    }
}

/* Counts the stored elements that this production stores for the first time. */
HL_INLINE void count_produced(segment s, const uint8_t *marks, census before) {
    hl_run_func *run = s.target->run;
    uint32_t stamp = s.target->stamp;
    uint64_t *produced = &s.target->func->in_runs.produced;
    *produced += (unsigned)before.touched - before.stored;
    if (is_common(s, HL_PLANE_PRODUCTION, stamp))
        return;
    uint32_t *stamps = PLANE(uint32_t, HL_PLANE_PRODUCTION);
    uint16_t others = 0;
    EACH(i) others = (uint16_t)(others + ((stamps[i] != stamp) & ((marks[i] & MASK(i) & HL_STORED) != 0)));
    bool alone = run->productions.count == 1 && !run->productions.items[0].overtaken.count;
    *produced += alone ? others : 0;
    for (size_t i = 0; others && !alone && i < s.count; i++)
        if (marks[i] & MASK(i) & HL_STORED && stamps[i] != stamp)
            *produced += hl_run_func_take_over(run, stamp, stamps[i], s.tile,
                                               hl_tile_offset(s.target->tiles, s.tile, (uint32_t)(s.cell + i)));
    EACH(i) stamps[i] = SELECT(WIDE_MASK(i), stamp, stamps[i]);
}

/* The period of the run's `changes` in which each element had its first touch, or its last. */
HL_INLINE void find_periods(segment s, const uint32_t *times, uint16_t *periods) {
    unsigned shift = s.target->run->shift;
    uint32_t period = (uint32_t)(s.time >> shift), into = (uint32_t)(s.time - ((uint64_t)period << shift));
    EACH(i) periods[i] = (uint16_t)(period + (s.once ? 0 : (into + times[i]) >> shift));
}

/* Adds `amount` to `changes` at each touched element's period. As a rule there are only one or two. */
HL_INLINE void add_changes(segment s, const uint16_t *periods, unsigned touched, int64_t amount) {
    int64_t *changes = s.target->run->changes.items;
    uint16_t first = UINT16_MAX, last = 0;
    EACH(i) {
        first = HL_MIN(first, (uint16_t)(periods[i] | ~WIDE_MASK(i)));
        last = HL_MAX(last, (uint16_t)(periods[i] & WIDE_MASK(i)));
    }
    for (; first < last && last - first < FEW_PERIODS; first++) {
        uint16_t here = 0;
        EACH(i) here = (uint16_t)(here + ((periods[i] == first) & MASK(i)));
        changes[first] += here * amount;
        touched -= here;
    }
    if (first == last)
        changes[last] += touched * amount;
    for (size_t i = 0; first < last && i < s.count; i++)
        if (MASK(i))
            changes[periods[i]] += amount;
}

/* A load proves that an element was in use since its last touch. */
HL_INLINE void count_bytes_in_use(segment s, const uint8_t *marks, census before) {
    uint16_t *touched_in = PLANE(uint16_t, HL_PLANE_PERIOD), periods[MOST_CELLS];
    int64_t bytes = s.target->tiles->plane_bytes[HL_PLANE_VALUE];
    if (!s.target->store && before.loaded + before.never_loaded < before.touched) {
        find_periods(s, s.first, periods);
        EACH(i)
        touched_in[i] = (uint16_t)SELECT(WIDE_MASK(i) & ~ALL_IF(marks[i] & HL_TOUCHED), periods[i], touched_in[i]);
    }
    if (!s.target->store)
        add_changes(s, touched_in, before.touched, bytes);
    const hl_run_func *run = s.target->run;
    uint16_t period = (uint16_t)((s.time + s.earliest) >> run->shift);
    if (period == (s.time + s.latest) >> run->shift) {
        run->changes.items[period] -= s.target->store ? 0 : before.touched * bytes;
        EACH(i) touched_in[i] = (uint16_t)SELECT(WIDE_MASK(i), period, touched_in[i]);
        return;
    }
    find_periods(s, s.last, periods);
    if (!s.target->store)
        add_changes(s, periods, before.touched, -bytes);
    EACH(i) touched_in[i] = (uint16_t)SELECT(WIDE_MASK(i), periods[i], touched_in[i]);
}

HL_INLINE void store(segment s, const void *values) {
    unsigned keeps = s.model->keeps;
    uint8_t *marks = PLANE(uint8_t, HL_PLANE_MARKS);
    census before = take_census(s, marks);
    if (before.unread)
        count_redundant(s, marks, values);
    if (before.stored && keeps & HL_KEEP_COUNTS)
        count_stores_again(s, marks);
    if (keeps & HL_KEEP_HISTORY) {
        if (before.stored > before.unread)
            keep_earlier_reuse(s, marks);
        set_thread(s, HL_PLANE_STORE_THREAD);
    }
    if (keeps & HL_KEEP_RUNS) {
        count_produced(s, marks, before);
        count_bytes_in_use(s, marks, before);
    }
    if (keeps & HL_KEEP_COUNTS)
        set_times(s, HL_PLANE_SINCE);
    set_values(s, marks, 0, values);
    EACH(i) marks[i] |= MASK(i) & (HL_STORED | HL_UNREAD);

    hl_figures *figures = &s.target->func->figures;
    figures->elements_stored += weighted(s, (unsigned)before.touched - before.stored);
    figures->elements_never_loaded += weighted(s, (unsigned)before.touched - before.loaded - before.never_loaded);
    s.tile->facts.unread += (uint16_t)(before.touched - before.unread);
}

/* The longest time from an element's latest store to a load; for one that has none, from its first load. */
HL_INLINE void measure_reuse(segment s, const uint8_t *marks, census before) {
    uint32_t *since = PLANE(uint32_t, HL_PLANE_SINCE), from_store = 0, from_load = 0;
    if (before.stored == before.touched) {
        EACH(i) from_store = HL_MAX(from_store, WIDE_MASK(i) & (LAST(i) - since[i]));
    } else {
        EACH(i) {
            since[i] = SELECT(WIDE_MASK(i) & ~ALL_IF(marks[i] & HL_TOUCHED), FIRST(i), since[i]);
            uint32_t distance = WIDE_MASK(i) & (LAST(i) - since[i]), stored = ALL_IF(marks[i] & HL_STORED);
            from_store = HL_MAX(from_store, distance & stored);
            from_load = HL_MAX(from_load, distance & ~stored);
        }
    }
    hl_figures *figures = &s.target->func->figures;
    figures->reuse_from_store = HL_MAX(figures->reuse_from_store, from_store);
    figures->reuse_from_load = HL_MAX(figures->reuse_from_load, from_load);
}

/* Where nobody asked for values, they only serve to tell redundant stores, so a tile frees them when all have been
 * loaded. It does so only once, or a loop that stores and loads in turn would keep freeing them. */
HL_INLINE void drop_read_values(segment s) {
    hl_tile_facts *facts = &s.tile->facts;
    if (HL_UNLIKELY(!facts->unread && !facts->dropped_values && s.tile->planes[HL_PLANE_VALUE])) {
        hl_tile_drop_plane(s.target->tiles, s.tile, HL_PLANE_VALUE);
        facts->dropped_values = true;
    }
}

/* `values` is NULL if those of `row` have yet to be gathered; the segment's are then `at` bytes into them. */
HL_INLINE void load(segment s, const uint8_t *values, hl_row_touches *row, size_t at) {
    unsigned keeps = s.model->keeps;
    uint8_t *marks = PLANE(uint8_t, HL_PLANE_MARKS);
    census before = take_census(s, marks);
    if (before.stored < before.touched && keeps & HL_KEEP_VALUES) {
        if (!s.once && !values) {
            hl_touches_gather_values(s.model->touch_cache, row);
            values = row->values + at;
        }
        set_values(s, marks, before.stored ? HL_STORED : 0, values);
    }
    if (keeps & HL_KEEP_COUNTS) {
        measure_reuse(s, marks, before);
        if (s.once)
            add_counts(s, HL_PLANE_LOADS, NULL);
        else
            add_counts(s, HL_PLANE_LOADS, s.counts);
    }
    if (keeps & HL_KEEP_HISTORY) {
        set_times(s, HL_PLANE_LOADED_AT);
        set_thread(s, HL_PLANE_LOAD_THREAD);
    }
    if (keeps & HL_KEEP_RUNS)
        count_bytes_in_use(s, marks, before);
    if (before.loaded < before.touched || before.unread) {
        EACH(i) marks[i] = (uint8_t)((marks[i] | (MASK(i) & HL_LOADED)) & ~(MASK(i) & HL_UNREAD));
        hl_figures *figures = &s.target->func->figures;
        figures->elements_loaded += weighted(s, (unsigned)before.touched - before.loaded);
        figures->elements_never_loaded -= HL_MIN(figures->elements_never_loaded, weighted(s, before.never_loaded));
        s.tile->facts.unread -= before.unread;
        if (!(keeps & HL_KEEP_VALUES))
            drop_read_values(s);
    }
}
