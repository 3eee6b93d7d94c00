/* What the files of this folder ask of each other. For them only. */
#pragma once

#include "monitor/analysis/model/rows.h"

/* A Func that was loaded in a scope. */
typedef struct hl_waiting {
    uint32_t func;
    bool pending;      /* No store has followed yet. */
    uint32_t to, edge; /* Index + 1 of the Func that it last fed, or 0, and the index of that edge. */
    /* Of a guessed load: index + 1 of the Func that was most likely being produced, or 0, and when. */
    uint32_t producer;
    uint64_t packet;
} hl_waiting;

/* What the model keeps for an open scope. */
typedef struct hl_open {
    struct hl_open_facts {
        uint64_t serial, run;
        uint64_t packet; /* Of its begin; 0 if it was reopened. */

        size_t position;       /* In its Func's `live` or ranges. */
        uint32_t func;         /* Index + 1, or 0. */
        uint32_t older, newer; /* Places of its neighbours among all open produce scopes, or 0. */
        int32_t id;
        bool stored; /* Of a produce scope: its own Func was stored in it. */
    } is;
    HL_ARRAY(hl_waiting) waiting;
} hl_open;

/* What loads and stores are taken for, beyond their Funcs' bounds. */
enum {
    HL_KEEP_TOTALS = 1,
    HL_KEEP_EDGES = 2,
    HL_KEEP_ELEMENTS = 4, /* Their marks, and their values for as long as they are unread. */
    HL_KEEP_VALUES = 8,
    HL_KEEP_COUNTS = 16,  /* And the times that the longest reuse distance needs. */
    HL_KEEP_HISTORY = 32, /* The option `detail`. */
    HL_KEEP_RUNS = 64,    /* The option `by_run`. */
};

enum { HL_ACCESS_CACHES = 256 };

/* All that was looked up for a load or store, kept for the next one like it. Good while `generation` is the model's. */
typedef struct hl_access_cache {
    uint64_t generation, form;
    uint32_t name, thread;
    int32_t value_index;
    const hl_scope *scope;
    hl_target target;
    hl_open *open; /* Of a store. */
    bool *pending; /* Of a load, unless its scope is a guess. */
} hl_access_cache;

/* Places in model->open. The scope in slot N has place HL_FIRST_SCOPE + N. */
enum { HL_NO_SCOPE, HL_GUESSED_SCOPE, HL_FIRST_SCOPE };

static inline size_t hl_place(const hl_scope *scope) {
    return scope ? HL_FIRST_SCOPE + (size_t)scope->slot : HL_NO_SCOPE;
}

static inline hl_open *hl_model_open(hl_model *model, size_t place) {
    if (HL_UNLIKELY(place >= model->open.count)) {
        HL_RESERVE(model->open, place + 1);
        model->open.count = place + 1;
        model->generation++;
    }
    return &model->open.items[place];
}

/* registry.c: finding and making Funcs and parts. */
enum { HL_ANY_DIMS = -1 };
hl_func *hl_model_meet(hl_model *model, const hl_stream *stream, const hl_event *event, int dims, hl_error *error);
hl_part *hl_func_meet_part(hl_model *model, hl_func *func, int32_t value_index, hl_type type, hl_error *error);
hl_func *hl_model_add_func(hl_model *model, uint32_t name_id, const char *name);
void hl_model_file_func(hl_model *model, hl_func *func, uint32_t pipeline_id, const char *pipeline);
hl_part *hl_func_add_part(hl_model *model, hl_func *func, int32_t value_index, hl_type type);
/* Empty tiles for the elements of a part of that type. */
void hl_part_init_tiles(hl_model *model, const hl_func *func, hl_type type, hl_tiles *tiles);
void hl_func_free(hl_func *func);

/* peaks.c */
void hl_peak_cache_free(struct hl_peak_cache *cache);

/* model.c: all events but loads and stores. */
bool hl_model_take_other(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);

/* scopes.c: all that begins and ends. */
bool hl_model_begin(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);
bool hl_model_end(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);
/* Works out the bytes of its live realizations again, for a Func that has a new part. */
void hl_func_weigh(hl_model *model, hl_func *func);

/* edges.c */
hl_edge *hl_model_edge(hl_model *model, uint32_t from, uint32_t to);
/* Fills in the access cache's `open` and `pending`. */
void hl_edges_prepare(hl_model *model, hl_access_cache *access_cache, const hl_event *event);
void hl_edges_confirm(hl_model *model, hl_waiting *load, uint32_t to);
void hl_edges_guess(hl_model *model, const hl_func *loaded, const hl_scope *scope);
void hl_edges_settle(hl_model *model, const hl_func *stored, const hl_scope *scope);
/* `ended`: by its own end, not with a scope around it. */
void hl_edges_close(hl_model *model, const hl_scope *scope, bool ended);

HL_INLINE void hl_edges_load(hl_model *model, const hl_access_cache *access_cache, const hl_event *event) {
    if (HL_LIKELY(access_cache->pending))
        *access_cache->pending = true;
    else
        hl_edges_guess(model, access_cache->target.func, event->scope);
}

HL_INLINE void hl_edges_store(hl_model *model, const hl_access_cache *access_cache, const hl_event *event) {
    hl_waiting *loads = access_cache->open->waiting.items;
    uint32_t to = access_cache->target.func->index;
    for (size_t i = 0, count = access_cache->open->waiting.count; i < count; i++) {
        if (!loads[i].pending || loads[i].func == to) {
            loads[i].pending = false;
        } else if (HL_LIKELY(loads[i].to == to + 1)) {
            loads[i].pending = false;
            model->edges.items[loads[i].edge].packet = model->packets - 1;
        } else {
            hl_edges_confirm(model, &loads[i], to);
        }
    }
    if (HL_UNLIKELY(model->open.items[HL_GUESSED_SCOPE].waiting.count))
        hl_edges_settle(model, access_cache->target.func, event->scope);
}

/* budget.c */
void hl_model_relieve(hl_model *model);

/* save.c */
void hl_model_note_change(hl_model *model, hl_tile *tile);

static inline void hl_model_change_tile(hl_model *model, hl_tile *tile) {
    if (HL_UNLIKELY(tile->changed <= model->clean_at))
        hl_model_note_change(model, tile);
    tile->changed = model->clock;
}
