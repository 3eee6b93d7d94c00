/* The window itself: SDL's events in, the app's pixels out, and no frame unless something changed. */
#include "monitor/window/shell/display.h"

#include "monitor/window/canvas/tag_view.h"
#include "monitor/window/shell/remember.h"
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"
#include "proto/os/pid.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WATCHING_PERIOD (100 * HL_MILLISECOND)
#define FRAME_PERIOD (HL_SECOND / 60)
/* A signal that lands on another thread does not end the wait. */
#define LONGEST_WAIT (250 * HL_MILLISECOND)
#define ROOM_FOR_PANELS 80

typedef struct display {
    hl_display_output output;
    hl_app *app;
    hl_display_input input;
    hl_test_probe probe;
    float scale; /* Pixels a point, over what the display itself multiplies by. */
    bool scale_given;
    bool stale, urgent;
    uint64_t last_frame, next_frame;
} display;

static const int stoppers[] = {SIGINT, SIGTERM};
static struct sigaction earlier[HL_COUNT(stoppers)];
static volatile sig_atomic_t stopped;

static void on_signal(int number, siginfo_t *info, void *context) {
    const struct sigaction *before = &earlier[number == stoppers[1]];
    stopped = 1;
    if (before->sa_flags & SA_SIGINFO)
        before->sa_sigaction(number, info, context);
    else if (before->sa_handler != SIG_DFL)
        before->sa_handler(number);
}

static void catch_signals(bool on) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < HL_COUNT(stoppers); i++) {
        if (!on)
            sigaction(stoppers[i], &earlier[i], NULL);
        else if (sigaction(stoppers[i], NULL, &earlier[i]) == 0 && earlier[i].sa_handler != SIG_IGN)
            sigaction(stoppers[i], &action, NULL);
    }
}

static float bounded_scale(double scale) {
    return (float)fmax(HL_LEAST_SCALE, fmin(HL_MOST_SCALE, scale));
}

static void choose_scale(display *self, const hl_window_options *options, SDL_Rect screen) {
    const char *variable = getenv("HLIVE_SCALE");
    double asked = options->scale > 0 ? options->scale : variable ? strtod(variable, NULL) : 0;
    float dots = 0;
    self->scale_given = asked > 0;
    self->scale = self->scale_given ? bounded_scale(asked) : 1;
    /* X has no scale of its own, only a resolution, which is sometimes nonsense. */
    if (!self->scale_given && strcmp(SDL_GetCurrentVideoDriver(), "x11") == 0 &&
        SDL_GetDisplayDPI(0, NULL, &dots, NULL) == 0 && dots >= 130)
        self->scale = fmaxf(1, fminf(roundf(dots / 24) / 4, floorf((float)screen.w / 1280 * 4) / 4));
    /* It often says 96 dots an inch of any screen, and on most of 4K that makes text too small to read. */
    else if (!self->scale_given && strcmp(SDL_GetCurrentVideoDriver(), "x11") == 0 && screen.w >= 3600 &&
             screen.h >= 2000)
        self->scale = 2;
}

static bool open_window(display *self, const hl_window_options *options, hl_error *error) {
    SDL_Rect screen = {0, 0, 1280, 720};
    SDL_GetDisplayUsableBounds(0, &screen);
    bool on_wayland = strcmp(SDL_GetCurrentVideoDriver(), "wayland") == 0;
    /* Wayland does not tell how much of the screen its panels and the title bar take. */
    if (on_wayland)
        screen.h -= HL_MIN(ROOM_FOR_PANELS, screen.h / 4);
    choose_scale(self, options, screen);
    int width = HL_MIN(screen.w, (int)(1600 * self->scale)), height = HL_MIN(screen.h, (int)(940 * self->scale));
    if (getenv("HLIVE_TEST_SIZE"))
        (void)sscanf(getenv("HLIVE_TEST_SIZE"), "%5dx%5d", &width, &height);
    self->output.window = SDL_CreateWindow("hlive", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, width, height,
                                           SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (!self->output.window ||
        (on_wayland && !(self->output.renderer = SDL_CreateRenderer(self->output.window, -1, 0))))
        return hl_fail(error, "cannot open a window: %s", SDL_GetError());
    SDL_SetWindowMinimumSize(self->output.window, HL_MIN(width, 640), HL_MIN(height, 400));
    return true;
}

static void wake(void *context) {
    (void)context;
    SDL_PushEvent(&(SDL_Event){.type = SDL_USEREVENT});
}

static void open_dropped(hl_app *app, char *path) {
    hl_error error;
    app->shell->dialog = HL_DIALOG_NONE;
    if (!hl_shell_open_path(app, path, &error))
        hl_app_say(app, HL_COLOUR_ERROR, "%s", error.message);
    SDL_free(path);
}

static void handle(display *self, const SDL_Event *event) {
    self->stale = true;
    if (event->type == SDL_MOUSEMOTION || event->type == SDL_MOUSEWHEEL)
        self->next_frame = HL_MIN(self->next_frame, self->last_frame + FRAME_PERIOD * (self->app->racing ? 2 : 1));
    if (event->type == SDL_QUIT)
        self->app->shell->closing = true;
    /* The window may have been uncovered, or have a new surface. */
    if (event->type == SDL_WINDOWEVENT)
        hl_damage_fini(&self->output.damage);
    if (event->type == SDL_DROPFILE)
        open_dropped(self->app, event->drop.file);
    if (event->type == SDL_DROPTEXT)
        SDL_free(event->drop.file);
    if (!hl_display_take(&self->input, event))
        return;
    self->urgent = true;
    self->probe.actions++;
    int key = self->input.now.key;
    if (key == (HL_CTRL | '=') || key == (HL_CTRL | '+') || key == (HL_CTRL | '-'))
        self->scale = bounded_scale(self->scale + (key == (HL_CTRL | '-') ? -0.25 : 0.25));
}

static bool is_over(const display *self) {
    const hl_shell *shell = self->app->shell;
    return stopped || shell->closing || (shell->options.stop && *shell->options.stop);
}

/* Takes events until it is time for a frame. */
static void wait_for_frame(display *self) {
    const hl_shell *shell = self->app->shell;
    while (!self->urgent && !is_over(self)) {
        uint64_t now = hl_now(), due = self->stale        ? self->next_frame
                                       : shell->frame_due ? shell->frame_due
                                                          : UINT64_MAX;
        uint64_t wait = due > now ? HL_MIN(due - now, LONGEST_WAIT) : 0;
        if (hl_history_poll(self->app, &wait))
            return;
        SDL_Event event;
        if (SDL_WaitEventTimeout(&event, (int)((wait + HL_MILLISECOND - 1) / HL_MILLISECOND)))
            handle(self, &event);
        else if (hl_now() >= due)
            return;
    }
}

static void set_title(const display *self) {
    const char *compared = self->app->shell->side_by_side.title;
    char *label = hl_printable(compared ? compared : self->app->player ? self->app->status.label : "");
    char *title = hl_format("%s%shlive", label, *label ? " – " : "");
    if (strcmp(title, SDL_GetWindowTitle(self->output.window)) != 0)
        SDL_SetWindowTitle(self->output.window, title);
    free(title);
    free(label);
}

static uint64_t frame_period(const hl_app *app) {
    const hl_player_status *status = &app->status;
    if (app->shell->side_by_side.view)
        return FRAME_PERIOD;
    /* Frames take processor time from the program that is being timed. */
    bool only_watches = status->untraced && status->live && status->reading && (status->following || !status->playing);
    if (only_watches && !hl_ui_animating(app->ui) && status->state != HL_PLAYER_SEEKING)
        return WATCHING_PERIOD;
    return app->racing ? 2 * FRAME_PERIOD : FRAME_PERIOD;
}

static bool draw_frame(display *self, hl_error *error) {
    hl_app *app = self->app;
    SDL_Surface *surface = hl_display_surface(&self->output);
    if (!surface)
        return hl_fail(error, "cannot draw in the window: %s", SDL_GetError());
    int units;
    SDL_GetWindowSize(self->output.window, &units, NULL);
    float pixels_a_unit = roundf(4.0F * (float)surface->w / (float)HL_MAX(units, 1)) / 4;
    hl_ui_set_scale(app->ui, self->scale_given ? self->scale : bounded_scale(self->scale * pixels_a_unit));
    self->input.points_a_unit = pixels_a_unit / hl_ui_scale(app->ui);
    uint64_t start = self->input.now.time = hl_now();
    hl_shell_frame(app, surface->w, surface->h, &self->input.now);
    hl_display_input_done(&self->input);
    if (!hl_display_paint(&self->output, app->ui, surface))
        return hl_fail(error, "cannot draw in the window: %s", SDL_GetError());

    set_title(self);
    /* What a click or key changed may have been drawn before it was known. */
    self->stale = self->urgent || hl_ui_animating(app->ui);
    self->urgent = false;
    bool hidden = SDL_GetWindowFlags(self->output.window) & SDL_WINDOW_MINIMIZED;
    self->last_frame = start;
    self->next_frame = start + (hidden ? LONGEST_WAIT : frame_period(app));
    hl_test_probe_frame(&self->probe, app, surface->w, surface->h, !self->stale);
    return true;
}

static bool run(display *self, hl_error *error) {
    bool ok = true;
    stopped = 0;
    catch_signals(true);
    hl_test_probe_init(&self->probe);
    if (!self->probe.frame_path)
        hl_ui_omit_names(self->app->ui);
    while (ok && !is_over(self)) {
        ok = draw_frame(self, error);
        if (ok)
            wait_for_frame(self);
    }
    hl_test_probe_fini(&self->probe);
    catch_signals(false);
    return ok;
}

bool hl_display_show(const hl_window_options *options, hl_source *source, hl_error *error) {
    display self = {.input.now = {.x = -1, .y = -1}};
    bool ok =
        hl_display_check(error) && (self.app = hl_shell_create(options, error)) && open_window(&self, options, error);
    if (ok) {
        self.app->interactive = true;
        self.app->shell->wake = wake;
        hl_remember_begin(self.app);
        /* As in `render`, the tags give way to an option that asks for more than they can show. */
        hl_canvas_offer_tags(self.app, !options->mode && !options->stmt && !options->profile);
        ok = (!source || hl_shell_open(self.app, source, error)) &&
             (!options->compared.count || hl_side_by_side_open(self.app, options, error)) && run(&self, error);
    } else if (source) {
        source->close(source);
    }
    hl_next_command next = ok ? self.app->shell->next : (hl_next_command){0};
    if (self.output.window)
        SDL_HideWindow(self.output.window);
    /* The player's threads post events until it is closed. */
    hl_shell_destroy(self.app);
    hl_display_close(&self.output);
    SDL_Quit();
    if (*next.verb && execv(HL_OWN_PROGRAM, (char *[]){"hlive", next.verb, next.operand, NULL}) != 0)
        return hl_fail_errno(error, "cannot run 'hlive %s'", next.verb);
    return ok;
}
