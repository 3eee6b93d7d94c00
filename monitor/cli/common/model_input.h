/* What list, stats, dot and snapshot share: reading `-t FILE` into the model, and picking Funcs by name. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/cli/common/input.h"
#include "monitor/text/json.h"

/* --run N and --memory SIZE. */
extern const hl_option hl_model_input_options[];
/* -f/--func NAME and --pipeline NAME. */
extern const hl_option hl_pick_options[];

/* What to say of a profile where traced Funcs are asked for. */
#define HL_PROFILE_NOT_TRACE                                                                                           \
    "this is a profile, with no loads or stores: 'hlive profile FILE' has its Funcs and loops, and 'hlive replay "     \
    "FILE' their graph. 'hlive record' traces a program, and with --capture N just one run"

typedef struct hl_model_input {
    hl_input file;
    hl_model model;
    hl_func **funcs; /* Sorted by name, ending in NULL. Only those picked, if the command has hl_pick_options. */
    size_t func_count;
    bool profiled;       /* What was read has samples or untraced runs. */
    bool many_pipelines; /* Among `funcs`. */
} hl_model_input;

typedef struct hl_model_input_plan {
    hl_model_options model;
    bool picks; /* The command has hl_pick_options. */
    bool stops; /* Loads and stores after packet `last` only widen their Func's bounds. */
    uint64_t last;
    /* Gets the model once all is read and the user has been told of gaps and coarsening. Returns an exit status. */
    int (*then)(const hl_model_input *input, const hl_args *args, hl_error *error);
} hl_model_input_plan;

/* Returns an exit status. */
int hl_model_input_run(hl_model_input_plan plan, const hl_args *args, hl_error *error);

/* A scope that never ended lasts to the end of the recording. */
hl_range hl_model_input_closed_range(const hl_model_input *input, hl_range range);
/* Such as "32x34", or "scalar". The caller frees it. */
char *hl_func_size_text(const hl_func *func);
/* The exact value as a JSON number; null for NaN and infinity. */
hl_json_member hl_json_sample(const char *key, hl_sample sample);
