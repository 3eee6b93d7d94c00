/* What the model knows of one Func of one pipeline. docs/figures.md defines the figures. Only the model writes
 * these. */
#pragma once

#include "monitor/analysis/model/caches.h"
#include "monitor/analysis/model/tiles.h"

enum { HL_MAX_FUNCS = 1 << 16, HL_MAX_FUNC_PARTS = 1 << 10, HL_MAX_PARTS = 1 << 18 };

/* min[d] <= coordinate < max[d]. A dimension with max == min is unknown. */
typedef struct hl_box {
    int64_t min[HL_MAX_DIMS], max[HL_MAX_DIMS];
} hl_box;

/* Widens one dimension. An empty range changes nothing. */
void hl_box_include(hl_box *box, unsigned dim, int64_t min, int64_t max);

/* One Tuple component, or the whole of a plain Func. A component seen with two types is two parts. */
typedef struct hl_part {
    int32_t value_index;
    hl_type type;
    uint32_t func, index;  /* Its place: model->funcs.items[func]->parts.items[index]. */
    uint64_t low, high;    /* The finite values seen, as keys that sort like them; low > high if none. */
    uint64_t flip, negate; /* A value's key is bits ^ flip, and ^ negate too if its top bit is set. */
    /* Read through read.h. A tile's `changed` is the model's clock when its contents last changed, seeks included. */
    hl_tiles tiles;
} hl_part;

/* An element's marks. It has neither if it was never touched. */
enum { HL_STORED = 1, HL_LOADED = 2 };

typedef struct hl_realization {
    uint32_t slot;           /* Of its scope. */
    uint64_t serial, packet; /* Likewise. */
    uint64_t points, bytes;  /* Logical: storage folding may allocate less. Bytes are 0 until a type is known. */
    hl_box box;
} hl_realization;

typedef struct hl_range {
    uint64_t start, end;
} hl_range;
typedef HL_ARRAY(hl_range) hl_ranges;

/* All zero before the Func's first event, also after a seek to before it. */
typedef struct hl_figures {
    bool seen;
    bool partial;                  /* A gap may have taken some of its events. */
    uint32_t producing, consuming; /* Scopes open now. */
    uint64_t loads, stores;
    uint64_t last_load, last_store, first_load; /* Packets; good if there is a load or store. */
    uint64_t elements_loaded, elements_stored, elements_never_loaded, redundant_stores; /* Estimates if coarse. */
    uint64_t nan_stores, inf_stores;
    uint64_t reuse_from_store, reuse_from_load; /* See hl_func_reuse_distance. */
    uint64_t realizations, live_points, peak_live_points;
    uint64_t live_bytes;               /* Of `live`. */
    uint64_t produces, first_produced; /* The latter: where its first produce scope with a store ended, or 0. */
    hl_range liveness;                 /* First begin_realization to last end_realization. */
    hl_box declared, touched;
} hl_figures;

enum { HL_DISTANCE_BINS = 48 };

/* A Func's loads by their reuse distance in bytes (reuse.h). All are scaled up from a sample. */
typedef struct hl_locality {
    uint64_t distances[HL_DISTANCE_BINS];     /* Under 2^i bytes. */
    uint64_t cache_hits[HL_CACHE_LEVELS + 1]; /* By the cache that holds that much, with the memory last. */
    uint64_t first_touches;                   /* The loads of an element that was not touched before. */
} hl_locality;

/* Only with the option `by_run`, and complete after hl_model_end_runs. */
typedef struct hl_run_figures {
    uint64_t runs, unfinished_runs; /* Those that accessed it. */
    uint64_t produced;              /* Distinct elements stored, summed over produce scopes. */
    uint64_t peak_bytes_in_use;
    bool realized_first; /* In some run, as its outputs are. */
    bool left_out;       /* Some of its elements did not fit the budget. */
    hl_locality locality;
} hl_run_figures;

/* The most at one (x, y), summed over dimension 2. Tuple components and further dimensions count apart. */
typedef struct hl_peaks {
    uint64_t stores, loads, redundant_stores;
} hl_peaks;

typedef struct hl_func {
    uint32_t index;                /* In the model, for good. */
    uint32_t name_id, pipeline_id; /* Among the stream's names. Pipeline 0, "", is the unknown one. */
    char *name, *pipeline;
    unsigned dims;
    bool dims_known;           /* From a tag or an access. Until then `dims` is a guess from its scopes. */
    uint64_t changed;          /* The model's clock when any of its elements last changed. */
    HL_ARRAY(hl_part *) parts; /* Only grows. Empty if neither a tag nor an access gave a type. */
    hl_figures figures;
    hl_run_figures in_runs;
    HL_ARRAY(hl_realization) live; /* In no order. */
    HL_ARRAY(uint64_t) threads;    /* A bit for each of the stream's threads that accessed it in a parallel task. */
    hl_ranges produce_ranges, consume_ranges; /* Only with the option `ranges`. The end is UINT64_MAX while open. */

    /* The model's own. */
    uint32_t twin; /* Index + 1 of the next Func of this name and pipeline, with other dimensions. */
    uint32_t latest_edge;
    size_t waiting_at;
    HL_ARRAY(uint32_t) edges_in, edges_out;
    struct hl_peak_cache *peak_cache;
} hl_func;

/* A value of any scalar type: its bytes, zero-extended. */
typedef struct hl_sample {
    hl_type type;
    uint64_t bits;
} hl_sample;

/* The value that has this key. */
hl_sample hl_part_sample(const hl_part *part, uint64_t key);
/* The declared bounds, widened by what was accessed. */
hl_box hl_func_bounds(const hl_func *func);
/* As hl_tiles_init, by the declared bounds. */
void hl_func_init_tiles(const hl_func *func, unsigned width_bits, hl_tiles *tiles);
/* Of dimension `dim` of those bounds; 1 if the Func has no such dimension. */
int64_t hl_func_extent(const hl_func *func, unsigned dim);
/* The least and greatest finite value loaded or stored; false if there is none. */
bool hl_part_range(const hl_part *part, hl_sample *low, hl_sample *high);
bool hl_func_range(const hl_func *func, hl_sample *low, hl_sample *high);
uint64_t hl_func_reuse_distance(const hl_func *func);
size_t hl_func_thread_count(const hl_func *func);
bool hl_func_has_thread(const hl_func *func, uint32_t thread);
/* Whether the memory budget cost it any elements. */
bool hl_func_is_coarse(const hl_func *func);
/* Such as "uint16" or "(int32, float32)"; "" if unknown. The caller frees it. */
char *hl_func_type_text(const hl_func *func);
/* Reads the tiles that changed since it was last asked, and updates a cache in the Func: one caller at a time. */
hl_peaks hl_func_peaks(const hl_func *func);
/* The same, but past the deadline, on hl_now()'s clock, it gives earlier peaks and false. The next call goes on. */
bool hl_func_peaks_by(const hl_func *func, uint64_t deadline, hl_peaks *peaks);

static inline bool hl_func_is_input(const hl_func *func) {
    return func->figures.loads && !func->figures.stores;
}
