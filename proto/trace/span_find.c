#include "proto/trace/span_find.h"

#include "proto/base/dispatch.h"
#include "proto/base/map.h"
#include "proto/base/strided.h"
#include "proto/base/vec4.h"
#include "proto/trace/stream.h"

#include <stdlib.h>

enum {
    /* A smaller group costs more than its accesses. */
    MIN_ROUNDS = 4,
    MIN_PACKETS = 16,
    /* A loop with this many rounds and packets is taken as it is. A shorter one may be part of a longer period. */
    GOOD_ROUNDS = 12,
    GOOD_PACKETS = 128,
    MAX_BYTES = 256 << 10, /* Of a group's records, which should stay in the cache until their values are copied. */
    /* The records that a search reads: the least, and the most, while it has seen no period. */
    MIN_SEARCH = 1024,
    MAX_SEARCH = MIN_ROUNDS * HL_MAX_SPANS,
    ODD_START = 64, /* Records at the start of a row that may be unlike the rest, as at a boundary. */
    MAX_MULTIPLE = 32,
    SAMPLE_ROUNDS = 64, /* Enough to tell a gather. */
    /* Searches are rationed. Each record that one reads in vain adds SEARCH_COST to a debt, and each packet of the
     * stream takes one off. */
    SEARCH_COST = 64,
    MAX_DEBT = 8 * MAX_SEARCH * SEARCH_COST,
    MAX_PAUSE = 256,
    LOOPS = 2048,
};

typedef uint32_t vec8 __attribute__((vector_size(32), aligned(4), may_alias));

/* What a search found. */
typedef struct loop {
    uint32_t key;
    uint16_t period; /* 0 for none. */
    uint16_t rounds; /* How many it was seen to have. */
    bool has_gathers;
} loop;

/* A record that was read ahead. Its places count bytes from the first record's start. */
typedef struct record {
    uint64_t site;   /* A hash. */
    uint64_t breaks; /* A bit for each round after which it changed its step. */
    uint32_t at, coords_at, value_at, value_end, used_end;
    uint16_t dims, listed; /* The latter is how many lanes have their coordinates in the record. */
    bool gather;
} record;

typedef struct hl_finder_state {
    const uint8_t *start, *end;
    hl_event first;
    uint64_t debt_paid_at, last_group_end; /* In the stream's packets. */
    uint32_t matched;                      /* The records that were as the latest try expected. */
    bool skipped_to_row;
    loop loops[LOOPS];
    record records[MAX_SEARCH + 1]; /* After the last that was read, one that has only `at`. */
    uint16_t borders[MAX_SEARCH + 1];
    /* For each word of a round: what the next round adds to it, and which of its bits must then match. */
    HL_ARRAY(uint32_t) deltas, masks;
    HL_ARRAY(uint8_t) rows; /* All that the spans point at. */
    hl_span spans[HL_MAX_SPANS];
    hl_span_group group;
    hl_event event;
} state;

void hl_span_finder_fini(hl_span_finder *finder) {
    if (!finder->state)
        return;
    free(finder->state->deltas.items);
    free(finder->state->masks.items);
    free(finder->state->rows.items);
    free(finder->state);
}

bool hl_find_strides(const int32_t *listed, size_t dims, size_t lanes, int32_t *numbers) {
    const uint32_t *row = (const uint32_t *)listed;
    hl_vec4 off = {0};
    uint32_t odd_off = 0;
    for (size_t dim = 0; dim < dims; dim++, row += lanes) {
        uint32_t base = row[0], stride = row[1] - base, lane = 0;
        hl_vec4 expected = {base, base + stride, base + 2 * stride, base + 3 * stride};
        for (; lane + 4 <= lanes; lane += 4, expected += 4 * stride)
            off |= *(const hl_vec4 *)(row + lane) ^ expected;
        for (; lane < lanes; lane++)
            odd_off |= row[lane] ^ (base + lane * stride);
        numbers[dim] = (int32_t)base;
        numbers[dims + dim] = (int32_t)stride;
    }
    return !odd_off && hl_vec4_is_zero(off);
}

static uint64_t site_of(const hl_event *access) {
    return ((uint64_t)access->name << 32 | (uint32_t)access->lanes << 1 | access->kind) ^ (uint64_t)access->value_index
                                                                                              << 20;
}

/* Reads the record after those before `index`. NULL if it cannot be in one group with them. */
static const hl_event *read_ahead(const hl_span_finder *finder, uint32_t index) {
    state *self = finder->state;
    record *its = &self->records[index];
    hl_access_record read = finder->read(finder->context, self->start + its->at, self->end);
    const hl_event *access = read.access;
    if (!access || access->scope != self->first.scope || access->thread != self->first.thread ||
        (finder->id_at && (uint32_t)access->id != (uint32_t)self->first.id + index))
        return NULL;
    uint32_t value_at = (uint32_t)((const uint8_t *)access->value - self->start);
    *its = (record){.site = site_of(access) * 31 + read.size + ((uint64_t)access->parent << 40),
                    .at = its->at,
                    .coords_at = (uint32_t)((const uint8_t *)access->coords - self->start),
                    .value_at = value_at,
                    .value_end = value_at + (uint32_t)hl_access_value_bytes(access),
                    .used_end = its->at + read.used,
                    .dims = access->dims,
                    .listed = access->strides ? 1 : access->lanes};
    its[1].at = its->at + read.size;
    return its[1].at <= MAX_BYTES * MIN_ROUNDS ? access : NULL;
}

/* Whether a span goes from `at`, in two steps of `next` words, by one step for all its lanes. */
static bool keeps_step(const record *span, const uint32_t *at, size_t next) {
    for (size_t dim = 0; dim < span->dims; dim++, at += span->listed) {
        uint32_t step = at[next] - at[0];
        for (size_t lane = 0; lane < span->listed; lane++)
            if (at[next + lane] - at[lane] != step || at[2 * next + lane] - at[next + lane] != step)
                return false;
    }
    return true;
}

static uint32_t fewest_rounds(uint32_t period) {
    return HL_MAX(MIN_ROUNDS, (MIN_PACKETS + period - 1) / period);
}

static uint32_t count_bits(uint64_t bits) {
    return (uint32_t)__builtin_popcountll(bits);
}

/* Marks the gathers, and returns their share of the spans, in thousandths. The end of a row makes two breaks in every
 * span, and a clamp a few more. A gather breaks far more often than the steadiest span. If the others break too often
 * to make groups, the share is more than all. */
static uint32_t mark_gathers(const state *self, record *spans, uint32_t period, uint32_t rounds) {
    size_t words = (spans[period].at - spans->at) / 4;
    uint32_t least = UINT32_MAX, gathers = 0;
    for (record *span = spans; span < spans + period; span++) {
        const uint32_t *coords = (const uint32_t *)(self->start + span->coords_at);
        span->breaks = 0;
        for (uint32_t round = 0; round + 2 < rounds; round++)
            span->breaks |= (uint64_t)!keeps_step(span, coords + round * words, words) << round;
        least = HL_MIN(least, count_bits(span->breaks));
    }
    uint64_t cuts = 0;
    for (record *span = spans; span < spans + period; span++) {
        uint32_t breaks = count_bits(span->breaks);
        span->gather = breaks > 2 * least + 5 || (breaks > 2 && 2 * breaks > rounds - 2);
        gathers += span->gather;
        cuts |= span->gather ? 0 : span->breaks;
    }
    uint32_t unbroken = rounds / ((count_bits(cuts) + 1) / 2 + 1);
    return unbroken < fewest_rounds(period) ? 1001 : 1000 * gathers / period;
}

static bool is_good(uint32_t period, uint32_t rounds) {
    return rounds >= GOOD_ROUNDS && period * rounds >= GOOD_PACKETS;
}

/* Reads ahead until `*count` records include that one. */
static bool reach(const hl_span_finder *finder, uint32_t index, uint32_t *count) {
    while (*count <= index && *count < MAX_SEARCH && read_ahead(finder, *count))
        ++*count;
    return index < *count;
}

/* The period of the sites from record `from` on: that of the longest prefix with a few rounds (Knuth, Morris and
 * Pratt), or of the first that is good. */
static loop search_sites(const hl_span_finder *finder, uint32_t from, uint32_t *count) {
    const record *records = finder->state->records + from;
    uint16_t *borders = finder->state->borders;
    uint32_t period = 0, covered = 0;
    for (uint32_t at = 0, border = 0; (at < MIN_SEARCH || covered < at) && reach(finder, from + at, count);) {
        while (border && records[border].site != records[at].site)
            border = borders[border];
        border += at && records[border].site == records[at].site;
        borders[++at] = (uint16_t)border;
        if (at >= MIN_PACKETS && at >= MIN_ROUNDS * (at - border)) {
            period = at - border;
            covered = at;
        } else if (period && is_good(period, covered / period)) {
            break;
        }
    }
    return (loop){.period = (uint16_t)period, .rounds = (uint16_t)(period ? covered / period : 0)};
}

/* Coordinates may favour a multiple of the sites' period: two rounds for x / 2, or all those of a short inner loop. */
static loop search(const hl_span_finder *finder, uint32_t *effort) {
    record *spans = finder->state->records + ODD_START;
    *effort = 0;
    loop sites = search_sites(finder, ODD_START, effort);
    if (!is_good(sites.period, sites.rounds)) {
        spans -= ODD_START;
        sites = search_sites(finder, 0, effort);
    }
    loop best = sites;
    uint32_t bytes = spans[sites.period * sites.rounds].at - spans->at, least = UINT32_MAX;
    for (uint32_t times = 1; least && times <= MAX_MULTIPLE && times * MIN_ROUNDS <= sites.rounds; times++) {
        uint32_t period = times * sites.period, rounds = bytes / (spans[period].at - spans->at);
        uint32_t share = mark_gathers(finder->state, spans, period, HL_MIN(rounds, SAMPLE_ROUNDS));
        *effort += period * HL_MIN(rounds, SAMPLE_ROUNDS) / 4;
        if (share < least) {
            least = share;
            best = (loop){.period = (uint16_t)period, .rounds = (uint16_t)rounds, .has_gathers = share};
        }
    }
    return best;
}

/* How many of `rounds` rounds are as expected, counting the first. Reads up to seven words past them. */
HL_INLINE size_t compare_rounds_body(const state *self, size_t words, size_t rounds) {
    const uint32_t *before = (const uint32_t *)self->start, *deltas = self->deltas.items, *masks = self->masks.items;
    size_t round = 1;
    for (; round < rounds; round++, before += words) {
        vec8 wrong = {0};
        for (size_t i = 0; i < words; i += 8) {
            /* A ring's writer is on another core, so each line is a miss that the hardware foresees only in a page. */
            __builtin_prefetch(before + words + i + 512);
            vec8 expected = *(const vec8 *)(before + i) + *(const vec8 *)(deltas + i);
            wrong |= (*(const vec8 *)(before + words + i) ^ expected) & *(const vec8 *)(masks + i);
        }
        if (!hl_vec4_is_zero((hl_vec4){wrong[0], wrong[1], wrong[2], wrong[3]} |
                             (hl_vec4){wrong[4], wrong[5], wrong[6], wrong[7]}))
            break;
    }
    return round;
}
HL_DISPATCHED(size_t, compare_rounds, return, (const state *self, size_t words, size_t rounds), (self, words, rounds))

/* How many words are as expected, up to the end of `rounds` rounds. */
static size_t matching_words(const state *self, size_t words, size_t rounds) {
    size_t safe = ((size_t)(self->end - self->start) - sizeof(vec8)) / 4 / words;
    size_t at = words * compare_rounds(self, words, HL_MIN(rounds, safe));
    const uint32_t *all = (const uint32_t *)self->start;
    for (size_t i = 0; at < words * rounds; at++, i = i + 1 == words ? 0 : i + 1)
        if ((all[at] ^ (all[at - words] + self->deltas.items[i])) & self->masks.items[i])
            break;
    return at;
}

/* Expects later rounds to have the first one's sites, with any coordinates. */
static void expect_sites(const hl_span_finder *finder, uint32_t period) {
    state *self = finder->state;
    size_t bytes = self->records[period].at;
    uint32_t *deltas = memset(HL_RESERVE(self->deltas, bytes / 4 + 8), 0, bytes);
    uint8_t *masks = memset(HL_RESERVE(self->masks, bytes / 4 + 8), 0xff, bytes);
    memset(masks + bytes, 0, sizeof(vec8));
    for (const record *span = self->records; span < self->records + period; span++) {
        memset(masks + span->coords_at, 0, sizeof(int32_t) * span->dims * span->listed);
        memset(masks + span->value_at, 0, span->value_end - span->value_at);
        for (uint32_t at = span->used_end; at < span[1].at; at++)
            masks[at] = 0;
        if (finder->id_at)
            deltas[(span->at + finder->id_at) / 4] = period;
    }
}

/* Expects each span but the gathers to keep its first step. */
static void expect_steps(state *self, uint32_t period) {
    const uint32_t *first = (const uint32_t *)self->start, *second = first + self->records[period].at / 4;
    for (const record *span = self->records; span < self->records + period; span++) {
        for (size_t dim = 0, at = span->coords_at / 4; !span->gather && dim < span->dims; dim++) {
            uint32_t step = second[at] - first[at];
            for (size_t last = at + span->listed; at < last; at++) {
                self->deltas.items[at] = step;
                self->masks.items[at] = UINT32_MAX;
            }
        }
    }
}

/* Copies `count` pieces, `pitch` bytes apart, to lie in a row at `*room`, and moves that on. */
static void *copy_row(uint8_t **room, const void *from, size_t size, size_t pitch, size_t count) {
    uint8_t *row = *room;
    *room += (size * count + 3) & ~(size_t)3;
    hl_copy_strided(row, size, from, pitch, size, count);
    return row;
}

/* Copies a span's coordinates and strides. A vector has strides whenever its lanes allow it, and a span's never change,
 * so a gather of vectors may have to stop early. Returns its rounds. */
static size_t copy_coords(hl_event *first, uint8_t **room, size_t pitch, size_t rounds) {
    size_t dims = first->dims, bytes = dims * sizeof(int32_t);
    const int32_t *from = first->coords;
    int32_t numbers[2 * HL_MAX_DIMS];
    if (first->strides || first->lanes == 1) {
        first->coords = copy_row(room, from, bytes, pitch, rounds);
        first->strides = first->strides ? copy_row(room, first->strides, bytes, 0, 1) : NULL;
        return rounds;
    }
    if (hl_find_strides(from, dims, first->lanes, numbers))
        first->strides = copy_row(room, numbers + dims, bytes, 0, 1);
    first->coords = (const int32_t *)*room;
    for (size_t round = 0;; from += pitch / 4) {
        copy_row(room, first->strides ? numbers : from, hl_access_coord_count(first) * sizeof *from, 0, 1);
        if (++round == rounds)
            return rounds;
        bool strided = hl_find_strides(from + pitch / 4, dims, first->lanes, numbers);
        if (first->strides ? !strided || memcmp(first->strides, numbers + dims, bytes) != 0 : strided)
            return round;
    }
}

/* Has the spans point at copies of what they need of the records. Returns the rounds, which may now be fewer. */
static size_t copy_spans(const hl_span_finder *finder, uint32_t period, size_t rounds) {
    state *self = finder->state;
    size_t pitch = self->records[period].at;
    uint8_t *room = HL_RESERVE(self->rows, pitch * (rounds + 2));
    for (uint32_t s = 0; s < period; s++) {
        const record *its = &self->records[s];
        hl_span *span = &self->spans[s];
        hl_event *first = &span->first;
        first->id = (int32_t)((uint32_t)self->first.id + s);
        span->steps = its->gather ? NULL
                                  : copy_row(&room, self->deltas.items + its->coords_at / 4, sizeof(int32_t),
                                             its->listed * sizeof(int32_t), its->dims);
        size_t listed_rounds = copy_coords(first, &room, pitch, its->gather ? rounds : 1);
        rounds = its->gather ? listed_rounds : rounds;
        bool wanted = finder->wanted_values == HL_ALL_VALUES ||
                      (finder->wanted_values == HL_STORED_VALUES && first->kind == HL_STORE);
        first->value = wanted ? copy_row(&room, first->value, its->value_end - its->value_at, pitch, rounds) : NULL;
    }
    return rounds;
}

/* Makes `group` of at most `most` packets, and returns whether it is worth having. */
static bool try_loop(hl_span_finder *finder, loop known, uint64_t most) {
    state *self = finder->state;
    uint32_t period = known.period, lanes = 0;
    self->matched = 0;
    for (uint32_t s = 0; s < period; s++) {
        const hl_event *access = read_ahead(finder, s);
        if (!access)
            return false;
        self->spans[s].first = *access;
        lanes += access->lanes;
    }
    if (!lanes)
        return false;
    size_t bytes = self->records[period].at, words = bytes / 4;
    size_t fewest = fewest_rounds(period);
    size_t rounds = HL_MIN(HL_MIN(most / period, HL_MAX_GROUP_LANES / lanes),
                           HL_MIN((size_t)(self->end - self->start) / bytes, HL_MAX(MAX_BYTES / bytes, fewest)));
    if (rounds < fewest)
        return false;
    expect_sites(finder, period);
    if (known.has_gathers) {
        size_t sample = matching_words(self, words, HL_MIN(rounds, SAMPLE_ROUNDS)) / words;
        if (sample < fewest)
            return false;
        mark_gathers(self, self->records, period, (uint32_t)sample);
    }
    expect_steps(self, period);
    size_t matching = matching_words(self, words, rounds);
    uint32_t spans = 0;
    while (self->records[spans + 1].at <= matching % words * 4)
        spans++;
    rounds = matching / words;
    self->matched = (uint32_t)rounds * period + spans;
    if (rounds < fewest || (rounds = copy_spans(finder, period, rounds)) < fewest)
        return false;
    self->group = (hl_span_group){self->spans, period, (uint32_t)rounds};
    return true;
}

/* After a try that failed: how many accesses to let pass. */
static uint32_t pause_after_failure(state *self, uint32_t period, uint64_t packets) {
    /* The end of a row, so the next starts where it broke. Any two rounds match, whatever they are. */
    self->skipped_to_row = !self->skipped_to_row && self->matched >= 3 * period;
    if (self->skipped_to_row)
        return self->matched;
    /* Whole rounds, so that the next try starts with the same site; more of them the longer nothing is found. */
    uint32_t backoff = (uint32_t)HL_MIN((packets - self->last_group_end) / 32, MAX_PAUSE);
    return (backoff / period + 1) * period;
}

/* Whether to search, after the loop that was known has been tried. The most debt is allowed for a loop that is new,
 * less for one that no longer fits, and none for one that fits but might be improved. */
static bool may_search(const state *self, loop known, bool found, uint64_t packets) {
    uint64_t debt = hl_packets_until(packets, self->debt_paid_at);
    if (!known.period)
        return debt < MAX_DEBT;
    if (found)
        return !debt && !is_good(known.period, self->group.rounds);
    /* The odd rounds at the ends of a row say nothing against the loop. */
    return debt < MAX_DEBT / 4 && packets - self->last_group_end >= (uint64_t)MIN_ROUNDS * known.period;
}

const hl_event *hl_find_group(hl_span_finder *finder, hl_cursor *in, hl_event *first, uint64_t packets,
                              uint64_t until) {
    uint64_t most = hl_packets_until(packets, until);
    if (most < MIN_PACKETS)
        return NULL;
    state *self = finder->state ? finder->state : (finder->state = hl_alloc(1, sizeof *self));
    self->start = in->at;
    self->end = in->end;
    self->first = *first;
    uint64_t key = hl_mix(site_of(first) * 31 + (first->scope ? first->scope->name : 0));
    loop *slot = &self->loops[key % LOOPS], known = slot->key == key >> 32 ? *slot : (loop){0};
    bool found = try_loop(finder, known, most);
    if (found && is_good(known.period, self->group.rounds)) {
        slot->rounds = (uint16_t)self->group.rounds;
    } else if (may_search(self, known, found, packets)) {
        uint32_t effort;
        loop other = search(finder, &effort);
        other.key = (uint32_t)(key >> 32);
        /* The tail of a loop, or the little of it that has been written yet, says less than the whole did. */
        if (other.period && other.rounds >= known.rounds)
            *slot = other;
        else if (other.period)
            slot->rounds /= 2;
        bool was_found = found;
        found = try_loop(finder, other, most) || (was_found && try_loop(finder, known, most));
        if (found && !was_found)
            effort = known.period ? effort - HL_MIN(effort, self->group.rounds * self->group.span_count) : 0;
        self->debt_paid_at = HL_MAX(self->debt_paid_at, packets) + (uint64_t)effort * SEARCH_COST;
        known = known.period ? known : other;
    }
    if (!found) {
        finder->pause = pause_after_failure(self, HL_MAX(known.period, 1), packets);
        *first = self->first;
        return NULL;
    }
    /* The next row starts where the pattern broke, even if that is within a round. */
    finder->pause = self->matched % self->group.span_count;
    self->skipped_to_row = false;
    self->event = hl_span_group_event(&self->group);
    self->last_group_end = packets + self->event.count;
    in->at += (size_t)self->group.rounds * self->records[self->group.span_count].at;
    return &self->event;
}
