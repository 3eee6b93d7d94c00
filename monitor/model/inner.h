/* What the files of this folder ask of each other. For them only. */
#pragma once

#include "monitor/model/model.h"

/* A load that no store has followed yet. */
typedef struct hl_waiting {
    uint32_t func;
    uint32_t producer; /* Of a guessed load: index + 1 of the Func that was most likely being produced, or 0. */
    uint64_t packet;
} hl_waiting;

/* What the model keeps for an open scope. */
typedef struct hl_open {
    struct hl_open_facts {
        uint64_t serial, run;
        uint64_t packet;       /* Of its begin; 0 if it was reopened. */
        uint64_t epoch;        /* Unique to this filling of `waiting`; 0 while it is empty. */
        size_t position;       /* In its Func's `live` or ranges. */
        uint32_t func;         /* Index + 1, or 0. */
        uint32_t older, newer; /* Places of its neighbours among all open produce scopes, or 0. */
        int32_t id;
        bool stored; /* Of a produce scope: its own Func was stored in it. */
    } is;
    HL_ARRAY(hl_waiting) waiting;
} hl_open;

/* Places in model->open. The scope in slot N has place HL_FIRST_SCOPE + N. */
enum { HL_NO_SCOPE, HL_GUESSED_SCOPE, HL_FIRST_SCOPE };

static inline size_t hl_place(const hl_scope *scope) {
    return scope ? HL_FIRST_SCOPE + (size_t)scope->slot : HL_NO_SCOPE;
}

static inline hl_open *hl_model_open(hl_model *model, size_t place) {
    if (HL_UNLIKELY(place >= model->open.count)) {
        HL_RESERVE(model->open, place + 1);
        model->open.count = place + 1;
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
void hl_func_free(hl_func *func);

/* func.c */
void hl_box_include(hl_box *box, unsigned dim, int64_t min, int64_t max);
/* peaks.c */
void hl_peak_cache_free(struct hl_peak_cache *cache);

/* access.c: loads and stores. */
bool hl_model_access(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);

/* scopes.c: all that begins and ends. */
bool hl_model_begin(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);
bool hl_model_end(hl_model *model, const hl_stream *stream, const hl_event *event, hl_error *error);
/* Works out the bytes of its live realizations again, for a Func that has a new part. */
void hl_func_weigh(hl_model *model, hl_func *func);

/* edges.c */
hl_edge *hl_model_edge(hl_model *model, uint32_t from, uint32_t to);
void hl_edges_load(hl_model *model, hl_func *func, const hl_event *event);
void hl_edges_store(hl_model *model, hl_func *func, const hl_event *event);
/* `ended`: by its own end, not with a scope around it. */
void hl_edges_close(hl_model *model, const hl_scope *scope, bool ended);

/* budget.c */
void hl_model_relieve(hl_model *model);

/* save.c */
void hl_model_note_dirty(hl_model *model, hl_part *part, const hl_tile *tile);

static inline void hl_model_change_tile(hl_model *model, hl_part *part, hl_tile *tile) {
    if (HL_UNLIKELY(tile->changed <= model->clean_at))
        hl_model_note_dirty(model, part, tile);
    tile->changed = model->clock;
}
