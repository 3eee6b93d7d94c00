#include "monitor/analysis/report/analysis.h"

#include "monitor/analysis/report/loops.h"
#include "monitor/analysis/times/as_profile.h"
#include "proto/trace/span.h"
#include "proto/trace/value.h"

#include <stdlib.h>
#include <string.h>

/* What is kept for an open scope. */
typedef struct hl_scope_tally {
    uint64_t loads, load_events; /* Since the latest store here: they count as the next one's work. */
    hl_loop_tally loop;
    bool joined; /* It began before the stream did, or in a gap. */
} frame;

void hl_analysis_init(hl_analysis *analysis, hl_analysis_options options) {
    *analysis = (hl_analysis){0};
    hl_model_init(&analysis->model, (hl_model_options){.by_run = true,
                                                       .run_values = options.run_values,
                                                       .caches = hl_machine_caches(),
                                                       .budget = options.budget});
    HL_RESERVE(analysis->frames, 1);
    hl_times_init(&analysis->times);
}

void hl_analysis_fini(hl_analysis *analysis) {
    for (size_t i = 0; i < analysis->frames.capacity; i++)
        hl_loop_fini(&analysis->frames.items[i].loop);
    for (size_t i = 0; i < analysis->tallies.count; i++) {
        if (analysis->tallies.items[i])
            hl_map_fini(&analysis->tallies.items[i]->threads);
        free(analysis->tallies.items[i]);
    }
    for (size_t i = 0; i < analysis->missing.count; i++)
        free(analysis->missing.items[i]);
    free(analysis->missing.items);
    free(analysis->frames.items);
    free(analysis->tallies.items);
    hl_model_fini(&analysis->model);
    if (analysis->evidence)
        hl_evidence_cache_fini(analysis->evidence);
    free(analysis->evidence);
    free(analysis->findings);
    hl_times_fini(&analysis->times);
    hl_profile_fini(&analysis->profile);
}

static frame *frame_of(hl_analysis *analysis, const hl_scope *scope) {
    return &analysis->frames.items[scope ? scope->slot + 1 : 0];
}

static hl_tally *tally_of(hl_analysis *analysis, const hl_func *func) {
    if (!func)
        return NULL;
    if (func->index >= analysis->tallies.count)
        HL_RESERVE(analysis->tallies, analysis->tallies.count = (size_t)func->index + 1);
    hl_tally **tally = &analysis->tallies.items[func->index];
    if (!*tally) {
        *tally = hl_alloc(1, sizeof **tally);
        (*tally)->func = func;
    }
    return *tally;
}

/* The Func being produced at a scope, or NULL. */
static hl_tally *producer_at(hl_analysis *analysis, const hl_scope *scope) {
    bool producing = scope && scope->produce && scope->produce->run == scope->run;
    return producing ? tally_of(analysis, hl_model_scope_func(&analysis->model, scope->produce)) : NULL;
}

/* Gives the loads that wait in a scope, and `stores` events more, to the Func that they were made for. */
static void credit_work(hl_analysis *analysis, const hl_scope *scope, hl_tally *tally, uint64_t stores) {
    frame *here = frame_of(analysis, scope);
    uint64_t events = here->load_events + stores;
    if (tally && events) {
        tally->loads_made += here->loads;
        tally->events += events;
        if (scope && scope->task)
            hl_loop_add_work(&frame_of(analysis, scope->task)->loop, tally, events);
        else
            tally->serial_events += events;
    }
    here->loads = here->load_events = 0;
}

/* Each of these takes an access so many times over. */
static void take_load(hl_analysis *analysis, hl_tally *tally, const hl_event *load, uint64_t times) {
    if (load->scope && load->scope->serial != tally->load_scope) {
        tally->load_scope = load->scope->serial;
        const hl_tally *producer = producer_at(analysis, load->scope);
        if (producer == tally)
            tally->updates_itself = true;
        else if (producer)
            tally->consumer = producer;
    }
    tally->loads += times * load->lanes;
    tally->scalar_loads += load->lanes == 1 ? times : 0;
    frame *here = frame_of(analysis, load->scope);
    here->loads += times * load->lanes;
    here->load_events += times;
}

/* Whether the model has met a NaN or an infinity that should be the Func's first bad store. */
static bool misses_bad_store(const hl_tally *tally) {
    const hl_figures *figures = &tally->func->figures;
    return !tally->nan_stores && (tally->inf_stores ? figures->nan_stores && tally->bad_is_constant
                                                    : figures->nan_stores || figures->inf_stores);
}

static void find_bad_store(hl_tally *tally, const hl_event *store, uint64_t packet, bool after_loads) {
    for (unsigned lane = 0; lane < store->lanes && misses_bad_store(tally); lane++) {
        uint64_t bits = hl_event_bits(store, lane);
        bool is_nan = hl_value_is_nan(store->type, bits);
        if (!is_nan && (tally->inf_stores || !hl_value_is_inf(store->type, bits)))
            continue;
        tally->bad_is_constant = !is_nan && !after_loads;
        tally->first_bad_store = packet;
        for (unsigned d = 0; d < store->dims; d++)
            tally->bad_coords[d] = hl_event_coord(store, d, lane);
        *(is_nan ? &tally->nan_stores : &tally->inf_stores) = 1;
    }
}

static void take_store(hl_analysis *analysis, hl_tally *tally, const hl_event *store, uint64_t packet, uint64_t times) {
    if (!tally->stores)
        tally->first_store = packet;
    tally->stores += times * store->lanes;
    tally->scalar_stores += store->lanes == 1 ? times : 0;
    if (HL_UNLIKELY(misses_bad_store(tally)))
        find_bad_store(tally, store, packet, frame_of(analysis, store->scope)->loads > 0);
    credit_work(analysis, store->scope, tally, times);
}

static hl_tally *accessed_tally(hl_analysis *analysis, const hl_event *access) {
    return tally_of(analysis, hl_model_func(&analysis->model, access));
}

static void take_access(hl_analysis *analysis, const hl_event *access, uint64_t packet, uint64_t times) {
    hl_tally *tally = accessed_tally(analysis, access);
    if (access->scope && access->scope->task && access->thread + 1 != tally->latest_thread) {
        tally->latest_thread = access->thread + 1;
        hl_map_set(&tally->threads, access->thread, 1);
    }
    analysis->guessed |= (access->flags & HL_GUESSED) != 0;
    if (access->kind == HL_LOAD)
        take_load(analysis, tally, access, times);
    else
        take_store(analysis, tally, access, packet, times);
}

static void take_each_access(hl_analysis *analysis, const hl_span_group *group, uint64_t packet) {
    hl_group_cursor cursor = {0};
    hl_group_cursor_start(&cursor, group);
    for (const hl_event *access; (access = hl_group_cursor_next(&cursor, 1));)
        take_access(analysis, access, packet++, 1);
    hl_group_cursor_fini(&cursor);
}

/* Loads count for the next store, so all is the same from a round's last store to the next round's. */
static void take_group(hl_analysis *analysis, const hl_span_group *group, uint64_t packet) {
    uint32_t count = group->span_count, through_stores = 0;
    for (uint32_t s = 0; s < count; s++) {
        if (group->spans[s].first.kind != HL_STORE)
            continue;
        through_stores = s + 1;
        if (misses_bad_store(accessed_tally(analysis, &group->spans[s].first))) {
            take_each_access(analysis, group, packet);
            return;
        }
    }
    for (uint32_t i = 0; i < 2 * count; i++) {
        bool repeats = i >= through_stores && i < through_stores + count;
        take_access(analysis, &group->spans[i % count].first, packet + i, repeats ? group->rounds - 1 : 1);
    }
}

static void open_scope(hl_analysis *analysis, const hl_scope *scope, bool joined) {
    frame *here = frame_of(analysis, scope);
    here->joined = here->loop.partial = joined;
    here->loop.has_launched = false;
    analysis->runs += scope->kind == HL_BEGIN_PIPELINE;
    analysis->tasks_visible |= scope->kind == HL_BEGIN_TASK;
    hl_tally *tally = tally_of(analysis, hl_model_scope_func(&analysis->model, scope));
    if (!tally)
        return;
    if (scope->kind == HL_BEGIN_REALIZATION) {
        tally->realized = true;
    } else if (scope->kind == HL_PRODUCE) {
        tally->produced_in_scopes = true;
        const hl_tally *outer = producer_at(analysis, scope->outer);
        if (outer != tally)
            tally->outer = outer;
    } else {
        tally->consumed = true;
    }
}

static void close_task(hl_analysis *analysis, const hl_scope *scope, bool whole) {
    hl_loop_tally *launcher = &frame_of(analysis, scope->outer)->loop;
    analysis->tasks += whole;
    if (hl_loop_end_task(launcher, &frame_of(analysis, scope)->loop, scope, whole))
        hl_loop_settle(launcher, scope->outer && scope->outer->task, &analysis->pool_threads);
}

/* It is not `finished` if its run failed, or the stream ends within it. */
static void close_scope(hl_analysis *analysis, const hl_scope *scope, bool finished) {
    frame *here = frame_of(analysis, scope);
    credit_work(analysis, scope, producer_at(analysis, scope), 0);
    here->loop.partial |= !finished;
    hl_loop_settle(&here->loop, scope->task, &analysis->pool_threads);
    if (scope->kind == HL_BEGIN_TASK)
        close_task(analysis, scope, finished && !here->joined);
}

bool hl_analysis_apply(hl_analysis *analysis, const hl_stream *stream, const hl_event *event, hl_error *error) {
    if (stream->slots.count >= analysis->frames.capacity)
        HL_RESERVE(analysis->frames, stream->slots.count + 1);
    /* Before the model, which forgets the Funcs of the scopes that close. */
    for (size_t i = 0; hl_is_end(event->kind) && i < stream->closed.count; i++)
        close_scope(analysis, stream->closed.items[i], !(event->flags & HL_IMPLIED));
    if (!hl_model_apply(&analysis->model, stream, event, error))
        return false;
    bool joined = (event->flags & (HL_IMPLIED | HL_GUESSED)) == HL_IMPLIED;
    analysis->runs_joined += event->kind == HL_BEGIN_PIPELINE && joined;
    analysis->runs_ended += event->kind == HL_END_PIPELINE && !(event->flags & HL_IMPLIED);
    if (hl_is_access(event->kind))
        take_access(analysis, event, stream->packets - 1, 1);
    else if (event->kind == HL_SPAN_GROUP)
        take_group(analysis, event->group, stream->packets - event->count);
    else if (hl_is_begin(event->kind))
        open_scope(analysis, event->scope, joined);
    else if (event->kind == HL_NOTE && strcmp(hl_stream_name(stream, event->name), HL_NOTE_FILTER) == 0)
        analysis->partial |= event->text && *event->text;
    if (!hl_is_access(event->kind) && event->kind != HL_SPAN_GROUP)
        hl_times_put(&analysis->times, stream, event);
    return true;
}

static int deepest_first(const void *a, const void *b) {
    const hl_scope *first = *(const hl_scope *const *)a, *second = *(const hl_scope *const *)b;
    return (int)second->depth - (int)first->depth;
}

static void keep_missing(hl_analysis *analysis, const hl_stream *stream) {
    hl_map kept = {0};
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        uint64_t key = hl_hash(note->text, strlen(note->text));
        if (*note->text && strcmp(hl_stream_name(stream, note->key), HL_NOTE_MISSING) == 0 && !hl_map_get(&kept, key)) {
            HL_PUSH(analysis->missing, hl_strdup(note->text));
            hl_map_set(&kept, key, 1);
        }
    }
    hl_map_fini(&kept);
}

static void take_over_figures(hl_tally *tally) {
    const hl_figures *figures = &tally->func->figures;
    tally->in_runs = tally->func->in_runs;
    tally->stored = figures->elements_stored;
    tally->stored_and_loaded = figures->elements_stored - figures->elements_never_loaded;
    tally->redundant_stores = figures->redundant_stores;
    tally->nan_stores = figures->nan_stores;
    tally->inf_stores = figures->inf_stores;
}

static void find_profile(hl_analysis *analysis, const hl_stream *stream) {
    const char *measured = hl_stream_note(stream, 0, HL_NOTE_MEASURED);
    hl_error error;
    hl_times_end(&analysis->times, stream);
    if (!measured)
        hl_times_as_profile(&analysis->times, &analysis->profile);
    else if (!hl_profile_parse(&analysis->profile, measured, strlen(measured), &error))
        HL_PUSH(analysis->missing, hl_format("The recording's measured times cannot be read: %s.", error.message));
}

void hl_analysis_end(hl_analysis *analysis, const hl_stream *stream) {
    HL_ARRAY(const hl_scope *) open = {0};
    HL_RESERVE(open, stream->open_count);
    HL_RESERVE(analysis->frames, stream->slots.count + 1);
    for (size_t i = 0; i < stream->slots.count; i++)
        if (stream->slots.items[i])
            HL_PUSH(open, stream->slots.items[i]);
    qsort(open.items, open.count, sizeof *open.items, deepest_first);
    for (size_t i = 0; i < open.count; i++)
        close_scope(analysis, open.items[i], false);
    free(open.items);
    hl_loop_settle(&analysis->frames.items[0].loop, false, &analysis->pool_threads);
    hl_model_end_runs(&analysis->model);
    for (size_t i = 0; i < analysis->tallies.count; i++)
        if (analysis->tallies.items[i])
            take_over_figures(analysis->tallies.items[i]);

    keep_missing(analysis, stream);
    find_profile(analysis, stream);
    const char *layout = hl_stream_note(stream, -1, HL_NOTE_LAYOUT);
    analysis->tasks_visible |= hl_stream_note(stream, -1, HL_NOTE_ORIGIN) || (layout && strcmp(layout, "24") == 0);
    analysis->partial |= stream->lost > 0 || hl_stream_note(stream, -1, HL_NOTE_TROUBLE);
}
