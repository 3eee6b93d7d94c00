/* The module's entry points, which monitor/window/module.c looks up and module.h describes, and the parts of the window
 * itself. */
#pragma once

#include "monitor/window/app/app.h"
#include "monitor/window/module.h"
#include "monitor/window/widgets/damage.h"

#include <SDL.h>

bool hl_display_check(hl_error *error);
bool hl_display_show(const hl_window_options *options, hl_source *source, hl_error *error);

/* display_output.c */
typedef struct hl_display_output {
    SDL_Window *window;
    SDL_Surface *spare; /* To paint on, if the window's own pixels are of another format, or there is a renderer. */
    /* Only on Wayland, where SDL 2.26 gives a window's surface one pixel a point, which blurs on a dense screen. */
    SDL_Renderer *renderer;
    SDL_Texture *texture;
    hl_damage damage;
    const void *pixels; /* The damage is about these, at this scale. */
    float scale;
} hl_display_output;

/* These two leave the cause of a failure with SDL. */
SDL_Surface *hl_display_surface(hl_display_output *self);
bool hl_display_paint(hl_display_output *self, const hl_ui *ui, SDL_Surface *surface);
void hl_display_close(hl_display_output *self);

/* display_input.c: SDL's events as the widgets' input. */
typedef struct hl_display_input {
    hl_ui_input now;
    char text[512];
    float points_a_unit; /* SDL's window units are not pixels on every display. */
} hl_display_input;

/* Returns whether it was a press, release or key, after which a frame must be drawn before the next is taken. */
bool hl_display_take(hl_display_input *input, const SDL_Event *event);
/* Forgets what lasts one frame. */
void hl_display_input_done(hl_display_input *input);

/* display_probe.c: what tests and the benchmark see of a real window. With HLIVE_TEST_FRAME set to a path, that file
 * describes the latest frame. With HLIVE_TEST_TIMES, each frame adds a line of numbers to that file. */
typedef struct hl_test_probe {
    const char *frame_path;
    FILE *times;
    uint64_t frames, actions; /* Presses, releases and keys so far. */
    uint64_t stream_time;
} hl_test_probe;

void hl_test_probe_init(hl_test_probe *probe);
void hl_test_probe_fini(hl_test_probe *probe);
/* Call it once the frame, begun at `app->now`, is on the screen. `resting` is whether no other is due. */
void hl_test_probe_frame(hl_test_probe *probe, const hl_app *app, int width, int height, bool resting);
