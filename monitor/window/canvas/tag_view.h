/* The canvas as HalideTraceViz's tags lay it out (tag_layout.h), in place of its own layout. It can be zoomed and
 * panned, and its elements inspected. */
#pragma once

#include "monitor/window/app/app.h"

typedef enum hl_tag_choice { HL_TAGS_UNCHOSEN, HL_TAGS_ON, HL_TAGS_OFF } hl_tag_choice;

typedef struct hl_tag_view hl_tag_view;

/* Until this is called, a canvas passes over the tags. `by_default`, it follows any that there are. */
void hl_canvas_offer_tags(hl_app *app, bool by_default);
/* The user's. */
hl_tag_choice hl_canvas_tag_choice(const hl_app *app);
void hl_canvas_choose_tags(hl_app *app, hl_tag_choice choice);

/* For the canvas itself. They do nothing if it does not offer tags. */
void hl_tag_view_reset(hl_tag_view *view);
void hl_tag_view_free(hl_tag_view *view);
/* Each returns whether the tags are on show, and then stands in for the canvas's own. */
bool hl_tag_view_draw(hl_app *app, hl_rect area);
bool hl_tag_view_tools(hl_app *app, hl_rect *row);
/* Before the canvas takes its own keys. */
void hl_tag_view_keys(hl_app *app);
