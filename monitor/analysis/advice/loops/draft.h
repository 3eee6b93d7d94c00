/* A fix in the making, which changes one stage's loops. It follows the loops as directives change them, so that a rule
 * can say what it wants in steps. Whether Halide takes the result is for hl_finding_offer to say. */
#pragma once

#include "monitor/analysis/advice/loops/subject.h"

typedef struct hl_draft_loop {
    char *var;
    const char *origin;
    hl_for_type type;
    bool is_race_free, is_pure;
    bool has_producers; /* A Func is computed or stored there, so moving it changes that Func's work. */
    double trips;       /* 0 if unknown. */
} hl_draft_loop;

typedef struct hl_fix_draft {
    const hl_schedule *schedule;
    int func, stage;
    hl_fix *fix;
    HL_ARRAY(hl_draft_loop) loops; /* The innermost first. */
    size_t first_moved, moved;     /* The range of those that a reorder has yet to name. */
} hl_fix_draft;

/* `schedule` is the evidence's, or that after other fixes. */
void hl_draft_begin(hl_fix_draft *draft, const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage,
                    hl_fix *fix);
/* For the subject's host, as it is. */
void hl_draft_begin_subject(hl_fix_draft *draft, const hl_loop_subject *subject, hl_fix *fix);
void hl_draft_end(hl_fix_draft *draft);

/* The innermost loop of an axis from that index on, or -1. */
int hl_draft_find(const hl_fix_draft *draft, const char *origin, int from);
/* The lanes of its vectors; 1 if it has none. */
int hl_draft_lanes(const hl_fix_draft *draft);
/* The outer loop keeps the name, and the inner takes its index. A loop that is no longer than that is left whole. */
void hl_draft_split(hl_fix_draft *draft, int loop, int factor);
void hl_draft_move(hl_fix_draft *draft, int from, int to);
void hl_draft_set_type(hl_fix_draft *draft, int loop, hl_for_type type);

/* Moves an axis inside the others: all of its loops that can be, or only the innermost. Vectors along any other are
 * undone, and if it was parallel another takes that over. */
void hl_draft_move_inside(hl_fix_draft *draft, const char *origin, bool wholly);
/* Vectorizes the innermost loop, or widens its vectors, as far as its trips allow. False if they allow nothing. */
bool hl_draft_vectorize(hl_fix_draft *draft, int lanes);

/* Offers the fix that moves an axis of the subject inside, as hl_draft_move_inside does, and vectorizes it. */
void hl_offer_vectors(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_axis *axis, int lanes,
                      bool wholly);
