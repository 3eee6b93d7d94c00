/* The state that the window's parts share: what is being watched, and what the user has picked. The panels and the
 * canvas get it with a rectangle to draw in. They ask things of each other and of the shell only by changing it. */
#pragma once

#include "monitor/player/activity.h"
#include "monitor/window/options.h"
#include "monitor/window/widgets/ui.h"

/* Coordinates of one Tuple component of a Func, which is an index into the model's Funcs. */
typedef struct hl_address {
    uint32_t func;
    int32_t value_index;
    int32_t coords[HL_MAX_DIMS];
} hl_address;

/* The side panels, in the order of their tabs. */
enum {
    HL_PANEL_FUNCS,
    HL_PANEL_INSPECTOR,
    HL_PANEL_BREAKPOINTS,
    HL_PANEL_NEST,
    HL_PANEL_PROFILE,
    HL_PANEL_REPORT,
    HL_PANEL_COUNT,
};

typedef struct hl_notice {
    char *text;
    hl_colour colour;
    uint64_t until; /* 0 until it has been drawn. */
} hl_notice;

typedef struct hl_app {
    hl_ui *ui;
    bool borrows_ui;   /* It is one of several recordings side by side. */
    hl_player *player; /* NULL while there is no trace, as with a profile alone. */
    /* At the player's cursor, within a frame. Between frames only `status` is good. */
    const hl_model *model;
    hl_look look;
    hl_player_status status;
    /* Of untraced code, within a frame; never NULL then. The first covers all that has been read, wherever the cursor
     * is. The second is the same, but its samples and threads are those of the picked run, if there is one. Both have
     * the code of traced runs too. Indices and code maps stay good until the player is closed. */
    const hl_times *all_times, *times;
    hl_instant instant; /* At the cursor. */
    uint64_t now;       /* The frame's time, by which flashes fade. */
    /* A user is watching: things ease into place, and a frame leaves what does not fit in its time to the next. */
    bool interactive;
    /* The player is held to no pace and has much to do, so it needs the processor more than the eye needs frames. */
    bool racing;
    uint64_t lag;          /* How far the frame's stalest picture is behind the model. */
    const char *only_func; /* If set, the canvas shows only the Funcs so named. */

    /* What the user picked. Change it with the functions below. */
    bool has_func, has_element;
    hl_address picked;
    char *named_func, *named_pipeline; /* If it was picked by name (selection.h). */
    uint64_t pick_count; /* Rises with each change, so that a panel can scroll to what was picked elsewhere. */
    bool reveal;         /* Asks the canvas to move to what is picked, if that is out of sight. */
    bool has_run, has_place;
    hl_past_run run;
    hl_times_copy *run_times; /* Its sums, once a frame has begun. */
    bool has_run_times;
    hl_attribution place; /* A place of a loop nest, in the picked Func. Picking anything else clears it. */
    /* Elements that the canvas lights up: the loads that fed the picked one. The inspector keeps it up to date. */
    HL_ARRAY(hl_address) footprint;

    int panel;                /* The side panel in front. */
    bool panel_settled;       /* Until then, an untraced program puts the loop nest in front. */
    HL_ARRAY(char *) aliases; /* The user's names for Funcs, by index; NULL for none. */
    hl_map func_colours;      /* From the hash of a name to its colour. */
    HL_ARRAY(hl_notice) notices;
    char *to_compare[2], *compare_labels[2]; /* Asked for by hl_app_compare, until the shell takes them. */
    hl_known_outputs compare_known;

    /* Each part's own state. */
    struct hl_sampled_graph *sampled;
    struct hl_panels *panels;
    struct hl_canvas *canvas;
    struct hl_shell *shell;
} hl_app;

/* Forgets all that was about the previous source. */
void hl_app_reset(hl_app *app);
void hl_app_fini(hl_app *app);
/* At the start of a frame: takes the player's view, which the caller releases, and all that is new. */
void hl_app_look(hl_app *app);

void hl_app_pick_func(hl_app *app, uint32_t func);
void hl_app_pick_element(hl_app *app, const hl_address *element);
void hl_app_pick_nothing(hl_app *app);
/* NULL for none. It is apart from the rest that is picked. */
void hl_app_pick_run(hl_app *app, const hl_past_run *run);

/* The timeline may know of newer things than `all_times` does. This makes those indices -1. */
hl_attribution hl_app_known(const hl_app *app, hl_attribution at);
/* The same in every view, for a Func of `all_times`; grey for any other name, or NULL. */
hl_colour hl_app_func_colour(const hl_app *app, const char *name);

/* An empty alias is none. */
void hl_app_set_alias(hl_app *app, uint32_t func, const char *alias);
/* The Func's alias, or else its name. Good until the frame ends. */
const char *hl_app_func_name(const hl_app *app, uint32_t func);

/* Asks the shell to show two recordings side by side, over the rest, until the user closes them. NULL
 * withdraws that. */
void hl_app_compare(hl_app *app, const char *const paths[2], const char *const labels[2], hl_known_outputs known);

/* Shows a sentence for some seconds: HL_COLOUR_TEXT for news, HL_COLOUR_WARNING or HL_COLOUR_ERROR. */
void hl_app_say(hl_app *app, hl_colour colour, const char *format, ...) HL_PRINTF(3, 4);
void hl_app_drop_notice(hl_app *app, size_t index);
