#include "monitor/analysis/report/analysis.h"

#include "monitor/analysis/report/loops.h"
#include "proto/trace/span.h"
#include "proto/trace/value.h"

#include <stdlib.h>
#include <string.h>

/* One Func in one run. */
typedef struct instance {
    hl_tally *tally;
    hl_elements *elements;
    HL_ARRAY(hl_tiles *) tiles;       /* By part. */
    uint64_t load_scope, store_scope; /* The serials of the scopes of its latest accesses. */
    uint64_t produce;                 /* The serial of its produce scope around `store_scope`. */
} instance;

/* What is kept for an open scope. */
typedef struct hl_scope_tally {
    uint64_t loads, load_events; /* Since the latest store here: they count as the next one's work. */
    hl_loop_tally loop;
    bool joined; /* It began before the stream did, or in a gap. */
    /* Of a run. */
    HL_ARRAY(instance *) instances; /* By Func. */
    HL_ARRAY(instance *) in_use;    /* Those of them that are not NULL. */
    bool has_realized;
} frame;

void hl_analysis_init(hl_analysis *analysis, hl_analysis_options options) {
    uint64_t budget = options.budget ? options.budget : hl_default_budget();
    *analysis = (hl_analysis){.pool = {.caches = hl_machine_caches(), .budget = budget}};
    hl_model_init(&analysis->model, (hl_model_options){.budget = budget});
    analysis->model.bounds_only = true;
    hl_reuse_init(&analysis->pool.reuse, HL_REUSE_ELEMENTS);
    hl_backlog_init(&analysis->backlog);
    HL_RESERVE(analysis->frames, 1);
}

static void end_instances(hl_analysis *analysis, frame *run, bool finished) {
    for (size_t i = 0; i < run->in_use.count; i++) {
        instance *in = run->in_use.items[i];
        in->tally->runs++;
        in->tally->unfinished_runs += !finished;
        run->instances.items[in->tally->func->index] = NULL;
        hl_backlog_free(&analysis->backlog, in->elements);
        free(in->tiles.items);
        free(in);
    }
    run->in_use.count = 0;
    run->has_realized = false;
}

void hl_analysis_fini(hl_analysis *analysis) {
    for (size_t i = 0; i < analysis->frames.capacity; i++) {
        end_instances(analysis, &analysis->frames.items[i], false);
        free(analysis->frames.items[i].instances.items);
        free(analysis->frames.items[i].in_use.items);
        hl_loop_fini(&analysis->frames.items[i].loop);
    }
    hl_backlog_fini(&analysis->backlog);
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
    hl_reuse_fini(&analysis->pool.reuse);
    hl_model_fini(&analysis->model);
}

static frame *frame_of(hl_analysis *analysis, const hl_scope *scope) {
    return &analysis->frames.items[scope ? scope->slot + 1 : 0];
}

static hl_tally *tally_of(hl_analysis *analysis, const hl_func *func) {
    if (!func)
        return NULL;
    analysis->tallies.count = HL_MAX(analysis->tallies.count, (size_t)func->index + 1);
    HL_RESERVE(analysis->tallies, analysis->tallies.count);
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

static instance *find_instance(hl_analysis *analysis, const hl_scope *scope, const hl_func *func) {
    frame *run = frame_of(analysis, scope ? scope->run : NULL);
    return func && func->index < run->instances.capacity ? run->instances.items[func->index] : NULL;
}

static instance *make_instance(hl_analysis *analysis, const hl_scope *scope, const hl_func *func) {
    frame *run = frame_of(analysis, scope ? scope->run : NULL);
    instance *made = hl_alloc(1, sizeof *made);
    made->tally = tally_of(analysis, func);
    made->elements = hl_elements_new(made->tally, &analysis->pool);
    HL_PUSH(run->in_use, made);
    HL_RESERVE(run->instances, (size_t)func->index + 1);
    return run->instances.items[func->index] = made;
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

static void take_load(hl_analysis *analysis, instance *in, const hl_event *load) {
    hl_tally *tally = in->tally;
    if (load->scope && load->scope->serial != in->load_scope) {
        in->load_scope = load->scope->serial;
        const hl_tally *producer = producer_at(analysis, load->scope);
        if (producer == tally)
            tally->updates_itself = true;
        else if (producer)
            tally->consumer = producer;
    }
    tally->loads += load->lanes;
    tally->scalar_loads += load->lanes == 1;
    frame *here = frame_of(analysis, load->scope);
    here->loads += load->lanes;
    here->load_events++;
}

static bool are_finite_floats(const hl_event *store) {
    uint32_t carries = 0; /* An exponent of all ones carries into the sign. */
    for (size_t lane = 0; lane < store->lanes; lane++)
        carries |= ((uint32_t)hl_value_read((const uint8_t *)store->value + 4 * lane, 4) & 0x7f800000) + 0x00800000;
    return !(carries >> 31);
}

static void count_bad_values(hl_tally *tally, const hl_event *store, uint64_t packet, bool after_loads) {
    if (store->type.bits == 32 && are_finite_floats(store))
        return;
    unsigned fraction = store->type.bits == 64         ? 52
                        : store->type.bits == 32       ? 23
                        : store->type.code == HL_FLOAT ? 10
                                                       : 7;
    uint64_t exponent = (UINT64_C(1) << (store->type.bits - 1)) - (UINT64_C(1) << fraction);
    for (unsigned lane = 0; lane < store->lanes; lane++) {
        uint64_t bits = hl_event_bits(store, lane);
        if ((bits & exponent) != exponent)
            continue;
        bool is_nan = hl_value_is_nan(store->type, bits);
        if (!tally->nan_stores && (!tally->inf_stores || (is_nan && tally->bad_is_constant))) {
            tally->bad_is_constant = !is_nan && !after_loads;
            tally->first_bad_store = packet;
            for (unsigned d = 0; d < store->dims; d++)
                tally->bad_coords[d] = hl_event_coord(store, d, lane);
        }
        tally->nan_stores += is_nan;
        tally->inf_stores += !is_nan;
    }
}

/* Under compute_with, the innermost produce scope is another Func's. */
static uint64_t own_produce(const hl_event *store) {
    const hl_scope *produce = store->scope->produce;
    while (produce && produce->name != store->name)
        produce = produce->outer ? produce->outer->produce : NULL;
    return produce ? produce->serial : 0;
}

static void take_store(hl_analysis *analysis, instance *in, const hl_event *store, uint64_t packet) {
    hl_tally *tally = in->tally;
    if (store->scope && store->scope->serial != in->store_scope) {
        in->store_scope = store->scope->serial;
        in->produce = own_produce(store);
    }
    if (!tally->stores)
        tally->first_store = packet;
    tally->stores += store->lanes;
    tally->scalar_stores += store->lanes == 1;
    if (hl_type_is_float(store->type))
        count_bad_values(tally, store, packet, frame_of(analysis, store->scope)->loads > 0);
    credit_work(analysis, store->scope, tally, 1);
}

static void take_access(hl_analysis *analysis, const hl_event *access, uint64_t packet) {
    const hl_part *part = hl_model_latest_part(&analysis->model, access);
    const hl_func *func = analysis->model.funcs.items[part->func];
    instance *in = find_instance(analysis, access->scope, func);
    if (!in)
        in = make_instance(analysis, access->scope, func);
    hl_tally *tally = in->tally;
    if (access->scope && access->scope->task && access->thread + 1 != tally->latest_thread) {
        tally->latest_thread = access->thread + 1;
        hl_map_set(&tally->threads, access->thread, 1);
    }
    analysis->guessed |= (access->flags & HL_GUESSED) != 0;
    if (access->kind == HL_LOAD)
        take_load(analysis, in, access);
    else
        take_store(analysis, in, access, packet);
    if (HL_UNLIKELY(part->index >= in->tiles.capacity))
        HL_RESERVE(in->tiles, (size_t)part->index + 1);
    hl_tiles **tiles = &in->tiles.items[part->index];
    if (HL_UNLIKELY(!*tiles))
        *tiles = hl_elements_add_part(in->elements, func, part);
    hl_backlog_access(&analysis->backlog, in->elements, *tiles, access, in->produce);
}

static void open_scope(hl_analysis *analysis, const hl_scope *scope, bool joined) {
    frame *here = frame_of(analysis, scope);
    here->joined = here->loop.partial = joined;
    here->loop.has_launched = false;
    analysis->runs += scope->kind == HL_BEGIN_PIPELINE;
    analysis->runs_open += scope->kind == HL_BEGIN_PIPELINE;
    analysis->tasks_visible |= scope->kind == HL_BEGIN_TASK;
    hl_tally *tally = tally_of(analysis, hl_model_scope_func(&analysis->model, scope));
    if (!tally)
        return;
    if (scope->kind == HL_BEGIN_REALIZATION) {
        frame *run = frame_of(analysis, scope->run);
        tally->realized = true;
        tally->first_realized |= !run->has_realized;
        run->has_realized = true;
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
    if (scope->kind == HL_BEGIN_TASK) {
        close_task(analysis, scope, finished && !here->joined);
    } else if (scope->kind == HL_PRODUCE) {
        instance *in = find_instance(analysis, scope, hl_model_scope_func(&analysis->model, scope));
        if (in)
            hl_backlog_end_production(&analysis->backlog, in->elements, scope->serial);
    } else if (scope->kind == HL_BEGIN_PIPELINE) {
        end_instances(analysis, here, finished);
        if (analysis->runs_open && !--analysis->runs_open)
            hl_backlog_forget(&analysis->backlog, &analysis->pool);
    }
}

bool hl_analysis_apply(hl_analysis *analysis, const hl_stream *stream, const hl_event *event, hl_error *error) {
    if (event->kind == HL_SPAN_GROUP) {
        hl_group_cursor cursor = {0};
        hl_group_cursor_start(&cursor, event->group);
        hl_stream so_far = *stream;
        so_far.packets -= event->count;
        bool ok = true;
        for (const hl_event *access; ok && (access = hl_group_cursor_next(&cursor, 1));) {
            so_far.packets++;
            ok = hl_analysis_apply(analysis, &so_far, access, error);
        }
        hl_group_cursor_fini(&cursor);
        return ok;
    }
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
        take_access(analysis, event, stream->packets - 1);
    else if (hl_is_begin(event->kind))
        open_scope(analysis, event->scope, joined);
    else if (event->kind == HL_NOTE && strcmp(hl_stream_name(stream, event->name), HL_NOTE_FILTER) == 0)
        analysis->partial |= event->text && *event->text;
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
    end_instances(analysis, &analysis->frames.items[0], true);
    hl_backlog_forget(&analysis->backlog, &analysis->pool);
    hl_backlog_drain(&analysis->backlog);

    keep_missing(analysis, stream);
    const char *layout = hl_stream_note(stream, -1, HL_NOTE_LAYOUT);
    analysis->tasks_visible |= hl_stream_note(stream, -1, HL_NOTE_ORIGIN) || (layout && strcmp(layout, "24") == 0);
    analysis->partial |= stream->lost > 0 || hl_stream_note(stream, -1, HL_NOTE_TROUBLE);
}
