/* What the Profile panel's table and its charts share. */
#pragma once

#include "monitor/pipeline/profile/profile.h"
#include "monitor/window/app/app.h"

typedef struct hl_profile_view {
    hl_app *app;
    const hl_profile_pipeline *pipeline;
    const char *picked; /* The name of the selected entries, or NULL. */
    bool newly_picked;
} hl_profile_view;

/* Of the pipeline's time, from 0 to 1. */
double hl_profile_share(const hl_profile_pipeline *pipeline, double time);
/* The user's alias, if the entry is a Func of the trace that has one. */
const char *hl_profile_entry_name(const hl_profile_view *view, const hl_profile_entry *entry);
bool hl_profile_is_picked(const hl_profile_view *view, const hl_profile_entry *entry);
/* Gives whatever shows an entry its tooltip, and selects the entry on a click. */
void hl_profile_respond(const hl_profile_view *view, const hl_profile_entry *entry, hl_rect rect, hl_touch touch);

/* Cuts what it needs off the top. */
void hl_profile_draw_shares(const hl_profile_view *view, hl_rect *area);
void hl_profile_draw_treemap(const hl_profile_view *view, hl_rect area);
void hl_profile_draw_churn(const hl_profile_view *view, hl_rect area);
