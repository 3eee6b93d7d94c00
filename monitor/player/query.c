/* The thread that answers the inspector, and the calls that ask it. A history is found once, and then only extended as
 * the spool grows; what it says of the cursor is worked out by the caller, at once. */
#include "monitor/player/state.h"
#include "proto/trace/value.h"

#include <stdlib.h>

enum { MAX_FOUND = 1 << 19, STORE_QUESTIONS = 4 };

/* An access to the element, in a third of the room. */
typedef struct found {
    uint64_t packet, bits;
    uint32_t thread;
    hl_type type;
    uint16_t lane, lanes;
    uint8_t kind;
} found;
typedef HL_ARRAY(found) founds;

/* All the element's accesses from `from` up to `to`: of a very busy element, those around the cursor. */
typedef struct element_search {
    uint64_t serial; /* Of the question; 0 for none. */
    hl_element_id element;
    uint64_t around;
    founds kept;
    uint64_t from, to;
    uint64_t scanned, stores, loads;
    bool has_earlier_store;
    found earlier_store; /* The last before `from`. */
} element_search;

typedef struct store_question {
    uint64_t asked; /* When last, or 0. */
    hl_access store;
    hl_footprint answer;
} store_question;

struct hl_query {
    /* Under the player's lock. */
    element_search search;
    store_question stores[STORE_QUESTIONS]; /* Several panels may each be asking about one. */

    /* The caller's own. */
    hl_history history;
    uint64_t questions;
};

struct hl_query *hl_query_new(void) {
    return hl_alloc(1, sizeof(struct hl_query));
}

void hl_query_free(struct hl_query *query) {
    free(query->search.kept.items);

    free(query->history.accesses.items);
    for (size_t i = 0; i < STORE_QUESTIONS; i++)
        free(query->stores[i].answer.loads.items);
    free(query);
}

static bool search_lags(const hl_player *player) {
    const element_search *search = &player->query->search;
    return search->serial && search->scanned < hl_spool_describe(player->past.spool).newest;
}

static store_question *open_question(struct hl_query *query) {
    for (size_t i = 0; i < STORE_QUESTIONS; i++)
        if (query->stores[i].asked && !query->stores[i].answer.ready)
            return &query->stores[i];
    return NULL;
}

bool hl_query_is_busy(const hl_player *player) {
    return open_question(player->query) || search_lags(player);
}

/* ---- The thread ---- */

static hl_footprint find_footprint(hl_spool *spool, const hl_access *store, hl_error *error) {
    hl_footprint footprint = {.ready = true};
    hl_spool_reader *spool_reader = hl_spool_reader_new(spool);
    hl_operands *operands = hl_operands_new();
    /* Its loads may lie at the end of the segment before. */
    uint64_t segment = hl_spool_segment_of(spool, store->packet);
    bool ok =
        (segment && hl_spool_reader_seek(spool_reader, segment - 1)) || hl_spool_reader_seek(spool_reader, segment);

    while (ok && spool_reader->stream.packets <= store->packet &&
           hl_spool_reader_peek(spool_reader) != HL_AHEAD_NOTHING)
        if ((ok = hl_spool_reader_next(spool_reader, store->packet, error)))
            hl_operands_put(operands, &spool_reader->stream, spool_reader->event);
    const hl_event *event = spool_reader->event;
    if (ok && event && spool_reader->stream.packets - 1 == store->packet && event->kind == HL_STORE &&
        store->lane < event->lanes) {
        footprint.whole = hl_operands_get(operands, event, store->lane, &footprint.loads);
        footprint.guessed = hl_operands_are_guessed(operands);
    }
    hl_operands_free(operands);
    hl_spool_reader_free(spool_reader);
    return footprint;
}

static void scan_access(const hl_event *event, uint64_t packet, const hl_element_id *element, founds *out) {
    for (int lane = -1; (lane = hl_element_lane(element, event, (unsigned)(lane + 1))) >= 0;)
        HL_PUSH(*out, (found){packet, hl_event_bits(event, (unsigned)lane), event->thread, event->type, (uint16_t)lane,
                              event->lanes, event->kind});
}

static void scan_group(const hl_span_group *group, uint64_t packet, const hl_element_id *element, founds *out) {
    hl_rounds of_span[HL_MAX_SPANS], all = {group->rounds, 0};
    size_t numbers = 1;
    for (uint32_t s = 0; s < group->span_count; s++) {
        of_span[s] = hl_element_rounds(element, &group->spans[s], group->rounds);
        if (of_span[s].end) {
            all = (hl_rounds){HL_MIN(all.first, of_span[s].first), HL_MAX(all.end, of_span[s].end)};
            numbers = HL_MAX(numbers, hl_access_coord_count(&group->spans[s].first));
        }
    }
    int32_t *coords = all.end ? hl_alloc(numbers, sizeof *coords) : NULL;
    hl_event access;
    for (uint32_t round = all.first; round < all.end; round++)
        for (uint32_t s = 0; s < group->span_count; s++)
            if (round >= of_span[s].first && round < of_span[s].end) {
                hl_span_access(group, s, round, &access, coords);
                scan_access(&access, packet + (uint64_t)round * group->span_count + s, element, out);
            }
    free(coords);
}

/* Scans one batch, or passes over segments without the Func. Returns how far it has come. */
static uint64_t scan(hl_spool_reader *spool_reader, const hl_element_id *element, founds *out, hl_error *error) {
    hl_spool *spool = spool_reader->spool;
    hl_ahead ahead = hl_spool_reader_peek(spool_reader);
    if (spool_reader->segment == HL_NONE || ahead == HL_AHEAD_SEGMENT) {
        uint64_t next = hl_spool_next_with(spool, spool_reader->segment + 1, element->name);
        if (spool_reader->segment == HL_NONE || next != spool_reader->segment + 1) {
            hl_spool_reader_seek(spool_reader, next);
            return spool_reader->segment == HL_NONE ? 0 : spool_reader->stream.packets;
        }
    }
    for (bool more = ahead != HL_AHEAD_NOTHING; more; more = spool_reader->left) {
        if (!hl_spool_reader_next(spool_reader, UINT64_MAX, error))
            return UINT64_MAX;
        const hl_event *event = spool_reader->event;
        if (event->kind == HL_SPAN_GROUP)
            scan_group(event->group, spool_reader->stream.packets - event->count, element, out);
        else if (event->name == element->name && hl_is_access(event->kind))
            scan_access(event, spool_reader->stream.packets - 1, element, out);
    }
    return spool_reader->stream.packets;
}

static void drop_older_half(element_search *search) {
    size_t half = search->kept.count / 2;
    for (size_t i = 0; i < half; i++)
        if (search->kept.items[i].kind == HL_STORE) {
            search->earlier_store = search->kept.items[i];
            search->has_earlier_store = true;
        }
    search->from = search->kept.items[half - 1].packet + 1;
    memmove(search->kept.items, search->kept.items + half, (search->kept.count -= half) * sizeof(found));
}

static void keep(element_search *search, const founds *fresh, uint64_t scanned) {
    for (size_t i = 0; i < fresh->count; i++) {
        const found *access = &fresh->items[i];
        *(access->kind == HL_STORE ? &search->stores : &search->loads) += 1;
        if (search->to == UINT64_MAX && search->kept.count == MAX_FOUND) {
            if (search->kept.items[MAX_FOUND / 4 * 3].packet < search->around)
                drop_older_half(search);
            else
                search->to = access->packet;
        }
        if (search->to == UINT64_MAX)
            HL_PUSH(search->kept, *access);
    }
    search->scanned = scanned;
}

/* Each of these two is entered and left with the lock. */
static void answer_footprint(hl_player *player, store_question *question) {
    hl_access store = question->store;
    pthread_mutex_unlock(&player->lock);
    hl_error error = {""};
    hl_footprint footprint = find_footprint(player->past.spool, &store, &error);
    pthread_mutex_lock(&player->lock);
    if (*error.message)
        hl_player_fail(player, &error);
    if (question->store.packet == store.packet && question->store.lane == store.lane)
        question->answer = footprint;
    else
        free(footprint.loads.items);
    hl_player_announce(player);
}

static void extend_search(hl_player *player, hl_spool_reader *spool_reader, uint64_t *spool_reader_serial) {
    element_search *search = &player->query->search;
    hl_element_id element = search->element;
    bool afresh = *spool_reader_serial != search->serial;
    *spool_reader_serial = search->serial;
    pthread_mutex_unlock(&player->lock);
    if (afresh)
        hl_spool_reader_release(spool_reader);
    founds fresh = {0};
    hl_error error = {""};
    uint64_t scanned = scan(spool_reader, &element, &fresh, &error);
    pthread_mutex_lock(&player->lock);
    if (*error.message)
        hl_player_fail(player, &error);
    if (search->serial == *spool_reader_serial) {
        bool passes_cursor = search->scanned < player->position && scanned >= player->position;
        keep(search, &fresh, scanned);
        if (fresh.count || passes_cursor || !search_lags(player))
            hl_player_announce(player);
        else
            hl_player_signal(player); /* The reader may be waiting for the segment that the spool reader has left. */
    }
    free(fresh.items);
}

void *hl_query_run(void *context) {
    hl_player *player = context;
    hl_spool_reader *spool_reader = hl_spool_reader_new(player->past.spool);
    uint64_t spool_reader_serial = 0;
    pthread_mutex_lock(&player->lock);
    while (!player->closing) {
        store_question *question = open_question(player->query);
        if (question) {
            answer_footprint(player, question);
        } else if (search_lags(player) ||
                   (player->query->search.serial && hl_spool_reader_peek(spool_reader) != HL_AHEAD_NOTHING)) {
            extend_search(player, spool_reader, &spool_reader_serial);
        } else {
            if (!player->query->search.serial)
                hl_spool_reader_release(spool_reader);
            hl_player_sleep(player, 0);
        }
    }
    pthread_mutex_unlock(&player->lock);
    hl_spool_reader_free(spool_reader);
    return NULL;
}

/* ---- The caller ---- */

static bool same_element(const hl_element_id *a, const hl_element_id *b) {
    return a->name == b->name && a->pipeline == b->pipeline && a->value_index == b->value_index && a->dims == b->dims &&
           memcmp(a->coords, b->coords, a->dims * sizeof *a->coords) == 0;
}

static size_t count_before(const founds *kept, uint64_t position) {
    size_t low = 0, high = kept->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (kept->items[middle].packet < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static hl_access unpack(const element_search *search, const found *access) {
    return (hl_access){search->element, access->packet, access->bits,  access->type,
                       access->kind,    access->lane,   access->lanes, access->thread};
}

static void fill_history(hl_history *history, const element_search *search, uint64_t position) {
    size_t past = count_before(&search->kept, position), count = HL_MIN(search->kept.count, HL_MAX_HISTORY);
    /* The part that is shown moves in strides, so that a list does not shift under a pointer that clicks in it. */
    size_t stride = HL_MAX_HISTORY / 4, first = HL_MAX(past / stride, 2) * stride - 2 * stride;
    first = HL_MIN(first, search->kept.count - count);
    HL_RESERVE(history->accesses, count);
    for (size_t i = 0; i < count; i++)
        history->accesses.items[i] = unpack(search, &search->kept.items[first + i]);
    history->accesses.count = count;
    history->stores = search->stores;
    history->loads = search->loads;
    history->ready = search->scanned >= position;

    while (past && search->kept.items[past - 1].kind != HL_STORE)
        past--;
    history->has_store = history->ready && (past || search->has_earlier_store);
    if (history->has_store)
        history->store = unpack(search, past ? &search->kept.items[past - 1] : &search->earlier_store);
}

const hl_history *hl_player_history(hl_player *player, const hl_element_id *element) {
    struct hl_query *query = player->query;
    element_search *asked = &query->search;
    pthread_mutex_lock(&player->lock);
    uint64_t position = player->position;
    if (!element || !asked->serial || !same_element(&asked->element, element) || position < asked->from ||
        position > asked->to) {
        bool changes = element || asked->serial;
        *asked = (element_search){.kept = {asked->kept.items, 0, asked->kept.capacity}, .to = UINT64_MAX};
        if (element) {
            asked->serial = ++query->questions;
            asked->element = *element;
        }
        if (changes)
            hl_player_signal(player);
    }
    asked->around = position;
    fill_history(&query->history, asked, position);
    pthread_mutex_unlock(&player->lock);
    return &query->history;
}

const hl_footprint *hl_player_footprint(hl_player *player, const hl_access *store) {
    struct hl_query *query = player->query;
    pthread_mutex_lock(&player->lock);
    store_question *question = NULL, *stalest = query->stores;
    for (store_question *at = query->stores; at < query->stores + STORE_QUESTIONS; at++) {
        if (at->asked && at->store.packet == store->packet && at->store.lane == store->lane)
            question = at;
        if (at->asked < stalest->asked)
            stalest = at;
    }
    if (!question) {
        question = stalest;
        free(question->answer.loads.items);
        *question = (store_question){.store = *store};
        hl_player_signal(player);
    }
    question->asked = ++query->questions;
    static const hl_footprint not_yet;
    const hl_footprint *answer = question->answer.ready ? &question->answer : &not_yet;
    pthread_mutex_unlock(&player->lock);
    return answer;
}
