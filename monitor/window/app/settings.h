/* What the user has set up for a pipeline, and the file that keeps it: JSON in $XDG_STATE_HOME/hlive/pipelines.
 *
 * A pipeline is known by its name and by most of its Funcs' names, none of which a schedule changes. Names that Halide
 * made up, such as f2, say too little, so such a pipeline is also known by the working folder. A pipeline with nothing
 * set has no file. Of two windows on one pipeline, the one that changes something last has its way. */
#pragma once

#include "monitor/analysis/model/read.h"

typedef struct hl_func_settings {
    char *name;  /* Without Halide's suffix. Namesakes are told apart by their order. */
    char *alias; /* Or NULL. */
    bool has_place;
    double column, row; /* In cells, whose shape differs between cards and pictures. */
    int mode;           /* As in hl_node. */
    bool cropped, whole_range;
    bool has_slice;
    bool own_axes; /* Else the slice is not written: it may have been turned only to show a breakpoint's element. */
    unsigned dims;
    hl_slice slice;
} hl_func_settings;

typedef struct hl_panel_sizes {
    float side_width, timeline_height; /* 0 for the usual. */
    bool side_hidden, timeline_hidden;
} hl_panel_sizes;

typedef struct hl_settings {
    char *pipeline; /* Without Halide's suffix. */
    /* Those that the present schedule has inlined stay, for when they are back. */
    HL_ARRAY(hl_func_settings) funcs;
    bool dragged; /* Else the places are not written. */
    HL_ARRAY(char *) breaks;
    hl_panel_sizes panels;
    bool tags_on, tags_off; /* Neither, unless the user has chosen whether to follow the layout tags. */

    char *path;  /* NULL if there is no home folder. */
    char *saved; /* The text that the file has, or NULL. */
} hl_settings;

/* Those of the pipeline with these Funcs, or else empty ones. A file that cannot be understood is renamed, not lost,
 * and `problem` says so; else that is left empty. */
hl_settings *hl_settings_load(const char *pipeline, const char *const *funcs, size_t count, hl_error *problem);
void hl_settings_free(hl_settings *settings);
/* Writes the file if anything has changed, or removes it if nothing is set. */
bool hl_settings_save(hl_settings *settings, hl_error *error);
/* Unsets everything. The Funcs keep their indices. */
void hl_settings_clear(hl_settings *settings);
void hl_settings_clear_breaks(hl_settings *settings);

/* The index of the Func of that name that has `nth` namesakes before it, which is added if need be. */
size_t hl_settings_func(hl_settings *settings, const char *name, size_t nth);
bool hl_settings_have_layout(const hl_settings *settings);
size_t hl_settings_alias_count(const hl_settings *settings);

/* settings_json.c. The caller frees the text. */
char *hl_settings_to_json(const hl_settings *settings);
bool hl_settings_from_json(hl_settings *settings, const char *text, hl_error *error);
