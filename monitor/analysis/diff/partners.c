#include "monitor/analysis/diff/partners.h"

#include "monitor/analysis/diff/queues.h"

#include <math.h>

/* Proving that a result agrees with none may take loading them all, so it is done only so often. */
enum { MOST_VAIN_SEARCHES = 16 };

#define SINGLE SIZE_MAX

/* The results of the side that has fewer, `few`, look for partners among those of the other, `many`. */
typedef struct matcher {
    hl_results *sides;
    int few, many;
    double tolerance;
    bool by_inputs;     /* Partners must have read the same inputs. */
    size_t *partner[2]; /* By side and result. */
    bool *agrees;       /* By result of `few`: it is known to agree with its partner. */
    size_t searched;    /* Results of `few` from here on were not searched for. */
    bool out_of_turn;   /* Two runs of one thread have changed places. */
    bool ok;
    hl_error *error;
} matcher;

typedef uint64_t result_key(const matcher *m, const hl_result *result);

static size_t count_of(const matcher *m, int side) {
    return m->sides[side].all.count;
}

static const hl_result *result_of(const matcher *m, int side, size_t index) {
    return &m->sides[side].all.items[index];
}

static uint64_t any(const matcher *m, const hl_result *result) {
    (void)m, (void)result;
    return 0;
}

/* The job that a result is of, as far as a trace shows it. */
static uint64_t job(const matcher *m, const hl_result *result) {
    return hl_join_keys(result->shape, m->by_inputs ? result->inputs : 0);
}

static uint64_t job_and_values(const matcher *m, const hl_result *result) {
    return hl_join_keys(job(m, result), result->digest);
}

/* Whether both sides have each key equally often. */
static bool have_the_same(const matcher *m, result_key *key_of) {
    uint64_t sums[2] = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < count_of(m, side); i++)
            sums[side] += key_of(m, result_of(m, side, i));
    return sums[0] == sums[1];
}

static void join(matcher *m, size_t one, size_t other) {
    m->partner[m->few][one] = other;
    m->partner[m->many][other] = one;
}

/* Pairs the results that are still single and have equal keys, in order. */
static void pair_by(matcher *m, result_key *key_of) {
    hl_queues singles = hl_queues_make(count_of(m, m->many));
    for (size_t j = count_of(m, m->many); j-- > 0;)
        if (m->partner[m->many][j] == SINGLE)
            hl_queues_push_front(&singles, key_of(m, result_of(m, m->many, j)), j);
    for (size_t i = 0, j; i < m->searched; i++)
        if (m->partner[m->few][i] == SINGLE && hl_queues_pop_front(&singles, key_of(m, result_of(m, m->few, i)), &j))
            join(m, i, j);
    hl_queues_fini(&singles);
}

bool hl_compare_results(const hl_results sides[2], const hl_result *const pair[2], double tolerance,
                        hl_difference *difference, hl_error *error) {
    hl_values values[2] = {0};
    bool ok = hl_result_load(&sides[0], pair[0], (int)sides[0].key, &values[0], error) &&
              hl_result_load(&sides[1], pair[1], (int)sides[1].key, &values[1], error);
    *difference = hl_values_compare(values, sides[0].key, HL_STORED, true, tolerance);
    hl_values_fini(&values[0]);
    hl_values_fini(&values[1]);
    return ok;
}

/* The greatest difference between two results' samples: their elements differ by at least that. */
static double distance(const hl_result *a, const hl_result *b) {
    double greatest = 0;
    for (size_t i = 0; i < HL_RESULT_SAMPLES; i++)
        greatest = fmax(greatest, fabs(a->samples[i] - b->samples[i]));
    return greatest;
}

static bool agree(matcher *m, size_t one, size_t other) {
    const hl_result *a = result_of(m, m->few, one), *b = result_of(m, m->many, other);
    if (a->digest == b->digest)
        return true;
    if (!m->ok || a->shape != b->shape || distance(a, b) > m->tolerance)
        return false;
    hl_difference difference;
    const hl_result *pair[] = {m->few ? b : a, m->few ? a : b};
    m->ok = hl_compare_results(m->sides, pair, m->tolerance, &difference, m->error);
    return !difference.count;
}

/* For search_from. */
typedef struct search {
    size_t *queue;                  /* Results of `few`. */
    size_t *seen_in, *reached_from; /* By result of `many`: the latest search to reach it, plus one, and from where. */
    size_t first_single;
} search;

/* Agreement within a tolerance is not transitive, so a result may need a partner that another has, which then needs a
 * new one. This is the search for an augmenting path of bipartite matching. */
static bool search_from(matcher *m, search *s, size_t start) {
    size_t count = count_of(m, m->many), queued = 0;
    while (s->first_single < count && m->partner[m->many][s->first_single] != SINGLE)
        s->first_single++;
    s->queue[queued++] = start;
    for (size_t next = 0; next < queued; next++) {
        size_t one = s->queue[next];
        uint64_t its_job = job(m, result_of(m, m->few, one));
        for (int taken = 0; taken < 2; taken++) {
            for (size_t other = taken ? 0 : s->first_single; other < count; other++) {
                if ((m->partner[m->many][other] != SINGLE) != taken || s->seen_in[other] == start + 1 ||
                    job(m, result_of(m, m->many, other)) != its_job || !agree(m, one, other))
                    continue;
                s->seen_in[other] = start + 1;
                s->reached_from[other] = one;
                if (taken) {
                    s->queue[queued++] = m->partner[m->many][other];
                    continue;
                }
                for (size_t freed = other; freed != SINGLE;) {
                    size_t from = s->reached_from[freed], former = m->partner[m->few][from];
                    join(m, from, freed);
                    freed = former;
                }
                return true;
            }
        }
    }
    return false;
}

static void pair_within_tolerance(matcher *m) {
    size_t count = count_of(m, m->many), vain = 0;
    search s = {hl_alloc(count + 1, sizeof(size_t)), hl_alloc(count, sizeof(size_t)), hl_alloc(count, sizeof(size_t)),
                0};
    for (size_t i = 0; i < m->searched; i++) {
        if (m->partner[m->few][i] != SINGLE)
            continue;
        if (vain == MOST_VAIN_SEARCHES)
            m->searched = i;
        else
            vain += !search_from(m, &s, i);
    }
    free(s.queue);
    free(s.seen_in);
    free(s.reached_from);
}

/* The first result that agrees with none is the one to be shown, so it gets the likeliest partner. */
static void pair_first_single(matcher *m) {
    size_t one = 0, best = SINGLE;
    while (one < m->searched && m->partner[m->few][one] != SINGLE)
        one++;
    for (size_t other = 0; one < m->searched && other < count_of(m, m->many); other++) {
        const hl_result *a = result_of(m, m->few, one), *b = result_of(m, m->many, other);
        if (m->partner[m->many][other] == SINGLE && job(m, a) == job(m, b) &&
            (best == SINGLE || distance(a, b) < distance(a, result_of(m, m->many, best))))
            best = other;
    }
    if (best != SINGLE)
        join(m, one, best);
}

/* Of a result that is one finished run; else 0, as where the recording does not say. */
static uint32_t thread_of(const matcher *m, int side, size_t index) {
    const hl_results *results = &m->sides[side];
    const hl_result *result = result_of(m, side, index);
    return result->finished && result->count == 1 ? results->log->runs.items[results->runs.items[result->first]].thread
                                                  : 0;
}

/* Whether a result of `few` might agree with another than its partner. */
static bool has_choice(const matcher *m, size_t one) {
    const hl_result *a = result_of(m, m->few, one);
    for (size_t other = 0; other < count_of(m, m->many); other++) {
        const hl_result *b = result_of(m, m->many, other);
        if (other != m->partner[m->few][one] &&
            (m->tolerance > 0 ? distance(a, b) <= m->tolerance : a->digest == b->digest) && job(m, a) == job(m, b))
            return true;
    }
    return false;
}

/* Finds the first two like runs that one thread of each recording has in opposite orders, and pairs them in order. */
static void keep_order_of_threads(matcher *m) {
    hl_map latest = {0}; /* By job and the two threads: a result of `few`, plus one. */
    for (size_t one = 0; one < count_of(m, m->few) && !m->out_of_turn; one++) {
        size_t other = m->partner[m->few][one];
        if (!m->agrees[one] || !thread_of(m, m->few, one) || !thread_of(m, m->many, other))
            continue;
        uint64_t threads = hl_join_keys(thread_of(m, m->few, one), thread_of(m, m->many, other));
        uint64_t key = hl_join_keys(job(m, result_of(m, m->few, one)), threads);
        size_t earlier = hl_map_get(&latest, key);
        hl_map_set(&latest, key, one + 1);
        if (!earlier-- || m->partner[m->few][earlier] < other || has_choice(m, one) || has_choice(m, earlier))
            continue;
        join(m, one, m->partner[m->few][earlier]);
        join(m, earlier, other);
        m->agrees[one] = m->agrees[earlier] = false;
        m->out_of_turn = true;
    }
    hl_map_fini(&latest);
}

static void pair_concurrent(matcher *m, bool any_order) {
    m->ok = hl_results_hash_inputs(&m->sides[0], m->error) && hl_results_hash_inputs(&m->sides[1], m->error);
    m->by_inputs = true;
    m->by_inputs = have_the_same(m, job); /* Schedules may read different margins of an input. */
    pair_by(m, job_and_values);
    if (m->tolerance > 0)
        pair_within_tolerance(m);
    bool all_agree = count_of(m, m->few) == count_of(m, m->many);
    for (size_t i = 0; i < count_of(m, m->few); i++)
        all_agree &= m->agrees[i] = m->partner[m->few][i] != SINGLE;
    /* Where some result is wrong, that is the one to show. */
    if (!any_order && all_agree)
        keep_order_of_threads(m);
    pair_first_single(m);
}

static void judge_pairs(matcher *m, hl_match *match, bool concurrent) {
    for (size_t i = 0; i < count_of(m, m->few); i++) {
        size_t j = m->partner[m->few][i];
        if (j == SINGLE)
            continue;
        const hl_result *result = result_of(m, m->few, i);
        match->shuffled |= concurrent && i != j;
        if (m->agrees[i] || agree(m, i, j)) {
            match->elements += result->elements;
            if (!result->finished && !match->first_failed)
                match->first_failed = m->sides[0].runs.items[result_of(m, 0, m->few ? j : i)->first] + 1;
        } else if (!match->differing++) {
            match->first[m->few] = result;
            match->first[m->many] = result_of(m, m->many, j);
        }
    }
    for (size_t j = count_of(m, m->many); !match->differing && j-- > 0;)
        if (m->partner[m->many][j] == SINGLE)
            match->first[m->many] = result_of(m, m->many, j);
    match->more_may_differ = m->out_of_turn || m->searched < count_of(m, m->few);
    match->only_in_order = m->out_of_turn || (match->differing && !concurrent && have_the_same(m, job_and_values));
}

static bool is_concurrent(const hl_results *results) {
    return hl_runs_are_concurrent(results->log, results->runs.items, results->runs.count);
}

static bool all_finished(const hl_results *results) {
    for (size_t i = 0; i < results->all.count; i++)
        if (!results->all.items[i].finished)
            return false;
    return true;
}

static bool make_results(matcher *m, hl_diff_options options, hl_match *match) {
    if (!hl_results_of_runs(&m->sides[0], m->error) || !hl_results_of_runs(&m->sides[1], m->error))
        return false;
    bool same_shapes = have_the_same(m, job);
    for (int side = 0; side < 2; side++) {
        hl_results *results = &m->sides[side];
        if (!same_shapes && results->runs.count > 1 && !hl_results_of_tiles(results, options.tolerance, m->error))
            return false;
        match->tiled |= results->all.count < results->runs.count;
        if (options.ignore_repeats)
            hl_results_drop_repeats(results);
        match->runs[side] = results->runs.count;
        match->results[side] = results->all.count;
    }
    return true;
}

bool hl_match_results(hl_results sides[2], hl_diff_options options, hl_match *match, hl_error *error) {
    *match = (hl_match){0};
    matcher m = {.sides = sides, .tolerance = options.tolerance, .ok = true, .error = error};
    if (!make_results(&m, options, match))
        return false;
    m.few = count_of(&m, 1) < count_of(&m, 0);
    m.many = !m.few;
    m.searched = count_of(&m, m.few);
    m.agrees = hl_alloc(m.searched, sizeof *m.agrees);
    for (int side = 0; side < 2; side++) {
        m.partner[side] = hl_alloc(count_of(&m, side), sizeof(size_t));
        memset(m.partner[side], 0xff, count_of(&m, side) * sizeof(size_t));
    }
    bool concurrent = options.any_order || is_concurrent(&sides[0]) || is_concurrent(&sides[1]);
    if (concurrent)
        pair_concurrent(&m, options.any_order);
    /* Tiles may come in another order, but a run that fails or is missing must not shift the others' partners. */
    if (concurrent || (have_the_same(&m, job) && all_finished(&sides[0])))
        pair_by(&m, job);
    pair_by(&m, any);
    judge_pairs(&m, match, concurrent);
    free(m.agrees);
    free(m.partner[0]);
    free(m.partner[1]);
    return m.ok;
}
