/* As in a patience diff, runs of items that occur once in each sequence are paired first. Between those, the longest
 * common subsequence is found by dynamic programming, in a window that slides where the gap is long. */
#include "monitor/pipeline/code/align.h"

#include "proto/base/alloc.h"
#include "proto/base/map.h"

#include <stdlib.h>

enum { WINDOW = 256 };
/* The lengths of the runs that are tried in a gap, in turn. Unrolled code repeats itself, so it needs long ones. */
static const int RUNS[] = {24, 24, 96, 8, 8};

typedef struct gap {
    int a, a_end, b, b_end;
    bool open_start, open_end; /* Nothing is paired before it, or after it. */
} gap;

typedef struct aligner {
    const uint16_t *a, *b;
    int *match;
    uint16_t (*common)[WINDOW + 1];
} aligner;

typedef struct anchor {
    int a, b;
    int previous; /* In the longest chain that ends here. */
} anchor;

typedef HL_ARRAY(anchor) anchors;

/* Pairs what lies at the front of the gap, and moves past it. */
static void align_window(const aligner *in, gap *at) {
    int n = HL_MIN(at->a_end - at->a, WINDOW), m = HL_MIN(at->b_end - at->b, WINDOW);
    const uint16_t *a = in->a + at->a, *b = in->b + at->b;
    uint16_t(*common)[WINDOW + 1] = in->common;
    memset(common[n], 0, sizeof *common);
    for (int i = n; i-- > 0;) {
        common[i][m] = 0;
        for (int j = m; j-- > 0;)
            common[i][j] =
                a[i] == b[j] ? (uint16_t)(common[i + 1][j + 1] + 1) : HL_MAX(common[i + 1][j], common[i][j + 1]);
    }
    /* Where the window ends before the gap does, its far half is unreliable, and is left to the next window. */
    int a_stop = at->a + n < at->a_end ? n / 2 : n, b_stop = at->b + m < at->b_end ? m / 2 : m, i = 0, j = 0;
    while (i < a_stop && j < b_stop) {
        if (a[i] == b[j])
            in->match[at->a + i++] = at->b + j++;
        else if (common[i + 1][j] >= common[i][j + 1])
            i++;
        else
            j++;
    }
    at->a += i;
    at->b += j;
}

/* A rolling hash of `length` items. */
typedef struct run_hasher {
    uint64_t hash, first_weight;
    int length;
} run_hasher;

static uint64_t roll(run_hasher *hasher, const uint16_t *items, int start, int at) {
    static const uint64_t BASE = 0x9e3779b97f4a7c15U;
    if (at == start) {
        hasher->hash = 0;
        hasher->first_weight = 1;
        for (int i = 0; i < hasher->length; i++) {
            hasher->hash = hasher->hash * BASE + items[at + i];
            hasher->first_weight *= BASE;
        }
    } else {
        hasher->hash = hasher->hash * BASE + items[at + hasher->length - 1] - hasher->first_weight * items[at - 1];
    }
    return hasher->hash;
}

static anchors find_unique_runs(const aligner *in, const gap *at, int length) {
    enum { MANY = INT32_MAX };
    hl_map in_b = {0};                                               /* To where it starts plus 1, or MANY. */
    int *in_a = hl_alloc((size_t)(at->b_end - at->b), sizeof *in_a); /* The same, by where it starts in b. */
    run_hasher hasher = {.length = length};
    for (int j = at->b; j + length <= at->b_end; j++) {
        uint64_t hash = roll(&hasher, in->b, at->b, j);
        hl_map_set(&in_b, hash, hl_map_get(&in_b, hash) ? MANY : (uint64_t)j + 1);
    }
    for (int i = at->a; i + length <= at->a_end; i++) {
        int j = (int)hl_map_get(&in_b, roll(&hasher, in->a, at->a, i));
        if (j && j != MANY)
            in_a[j - 1 - at->b] = in_a[j - 1 - at->b] ? MANY : i + 1;
    }
    anchors found = {0};
    for (int j = at->b; j < at->b_end; j++)
        if (in_a[j - at->b] && in_a[j - at->b] != MANY)
            HL_PUSH(found, (anchor){in_a[j - at->b] - 1, j, -1});
    hl_map_fini(&in_b);
    free(in_a);
    return found;
}

/* Keeps the most anchors that are in order in both sequences. */
static void keep_longest_chain(anchors *all) {
    int *ends = hl_alloc(all->count, sizeof *ends), longest = 0; /* Of the chain of each length that ends lowest. */
    for (int k = 0; k < (int)all->count; k++) {
        int low = 0, high = longest;
        while (low < high) {
            int middle = (low + high) / 2;
            if (all->items[ends[middle]].a < all->items[k].a)
                low = middle + 1;
            else
                high = middle;
        }
        all->items[k].previous = low ? ends[low - 1] : -1;
        ends[low] = k;
        longest = HL_MAX(longest, low + 1);
    }
    for (int k = longest - 1; k > 0; k--)
        ends[k - 1] = all->items[ends[k]].previous;
    for (int k = 0; k < longest; k++)
        all->items[k] = all->items[ends[k]];
    all->count = (size_t)longest;
    free(ends);
}

static void align_gap(const aligner *in, gap at, size_t round) {
    while (!at.open_start && at.a < at.a_end && at.b < at.b_end && in->a[at.a] == in->b[at.b])
        in->match[at.a++] = at.b++;
    while (!at.open_end && at.a < at.a_end && at.b < at.b_end && in->a[at.a_end - 1] == in->b[at.b_end - 1])
        in->match[--at.a_end] = --at.b_end;
    if (at.a == at.a_end || at.b == at.b_end)
        return;
    if (round < HL_COUNT(RUNS) && (at.a_end - at.a > WINDOW || at.b_end - at.b > WINDOW)) {
        anchors chain = find_unique_runs(in, &at, RUNS[round]);
        keep_longest_chain(&chain);
        for (size_t k = 0; k < chain.count; k++) {
            const anchor *pair = &chain.items[k];
            align_gap(in, (gap){at.a, pair->a, at.b, pair->b, at.open_start, false}, round + 1);
            in->match[pair->a] = pair->b;
            at = (gap){pair->a + 1, at.a_end, pair->b + 1, at.b_end, false, at.open_end};
        }
        free(chain.items);
        align_gap(in, at, round + 1);
        return;
    }
    /* At an open end, search only near what is already paired: far away, equal items would be chance. */
    int reach = (at.b_end - at.b) / 2 * 3 + 8;
    if (at.open_start && !at.open_end)
        at.a = HL_MAX(at.a, at.a_end - reach);
    if (at.open_end && !at.open_start)
        at.a_end = HL_MIN(at.a_end, at.a + reach);
    while (at.a < at.a_end && at.b < at.b_end)
        align_window(in, &at);
}

void hl_align(const uint16_t *a, int a_count, const uint16_t *b, int b_count, int *match) {
    for (int i = 0; i < a_count; i++)
        match[i] = -1;
    aligner in = {a, b, match, hl_realloc(NULL, WINDOW + 1, sizeof *in.common)};
    bool open = a_count > b_count + b_count / 4;
    align_gap(&in, (gap){0, a_count, 0, b_count, open, open}, 0);
    free(in.common);
}
