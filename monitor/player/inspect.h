/* The inspector's data, found in the background by reading the spool again. Ask at every frame: the same question costs
 * nothing, a new one replaces the old, and the player wakes its user when the answer has changed. An answer is good
 * until the next call of the same function. */
#pragma once

#include "monitor/player/breakpoint.h"
#include "monitor/player/player.h"

enum { HL_MAX_HISTORY = 2000 };

typedef struct hl_history {
    bool ready; /* Else the search has not come to the cursor yet, and the rest is what it has found so far. */
    /* The element's stores and loads, in order, also those after the cursor. If there are more than HL_MAX_HISTORY,
     * those around the cursor. */
    hl_accesses accesses;
    uint64_t stores, loads; /* In all that has been searched. */
    bool has_store;
    hl_access store; /* The latest before the cursor. */
} hl_history;

/* The search goes on as the source grows, until another element is asked for, or NULL. */
const hl_history *hl_player_history(hl_player *player, const hl_element_id *element);

typedef struct hl_footprint {
    bool ready;   /* Else the rest is empty. */
    bool whole;   /* Else earlier loads are missing. */
    bool guessed; /* The trace does not tell threads apart, so some may have fed another store. */
    hl_accesses loads;
} hl_footprint;

/* The operands of a store: one from a history, or a breakpoint's hit. The answers for the last four stores asked about
 * stay good. */
const hl_footprint *hl_player_footprint(hl_player *player, const hl_access *store);

/* ---- Breakpoints. They stop a cursor that is playing or stepping forwards, on the very event. ---- */

/* Adds a copy. Fails if there are HL_MAX_BREAKPOINTS already. One that is there only takes its `enabled`. */
bool hl_player_add_break(hl_player *player, const hl_condition *condition, hl_error *error);
void hl_player_remove_break(hl_player *player, size_t index);
void hl_player_enable_break(hl_player *player, size_t index, bool enabled);
/* The one at that index, or NULL past the last. Good until the next add or remove. */
const hl_condition *hl_player_break(hl_player *player, size_t index);
/* Whether the state is HL_PLAYER_BREAK, and if so on what. Ask hl_player_footprint for the loads that fed a store. */
bool hl_player_hit(hl_player *player, hl_hit *hit);
