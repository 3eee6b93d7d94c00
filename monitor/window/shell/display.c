/* The window itself: SDL's events in, the app's pixels out, and no frame unless something changed. */
#include "monitor/window/shell/display.h"

#include "monitor/window/shell/shell.h"
#include "monitor/window/widgets/damage.h"
#include "proto/os/clock.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <SDL.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME_PERIOD (HL_SECOND / 60)
/* A signal that lands on another thread does not end the wait. */
#define LONGEST_WAIT (250 * HL_MILLISECOND)
#define ROOM_FOR_PANELS 80

typedef struct display {
    SDL_Window *window;
    SDL_Surface *spare; /* To paint on, if the window's own pixels are of another format, or there is a renderer. */
    /* Only on Wayland, where SDL 2.26 gives a window's surface one pixel a point, which blurs on a dense screen. */
    SDL_Renderer *renderer;
    SDL_Texture *texture;
    hl_app *app;
    hl_display_input input;
    hl_probe probe;
    hl_damage damage;
    const void *pixels; /* Those that the damage is about. */
    float scale;        /* Pixels a point, over what the display itself multiplies by. */
    bool scale_given;
    bool stale, urgent;
    uint64_t next_frame;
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

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

/* Before 2.30, SDL crashes on a Wayland compositor that has no seat, such as a headless one. So a child tries first. */
static bool sdl_would_crash(void) {
    SDL_version version;
    SDL_GetVersion(&version);
    if (version.minor >= 30)
        return false;
    pid_t child = fork();
    if (child == 0) {
        hl_forbid_core_dump();
        signal(SIGSEGV, SIG_DFL);
        (void)!freopen("/dev/null", "w", stderr);
        SDL_InitSubSystem(SDL_INIT_VIDEO);
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
}

bool hl_display_check(hl_error *error) {
    if (SDL_WasInit(SDL_INIT_VIDEO))
        return true;
    bool chosen = is_set("SDL_VIDEODRIVER");
    if (!chosen && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return hl_fail(error, "there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set");
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    SDL_SetHint(SDL_HINT_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR, "0");
    SDL_SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
    SDL_SetHint(SDL_HINT_MOUSE_DOUBLE_CLICK_RADIUS, "4");
    if (is_set("WAYLAND_DISPLAY") && (chosen || !is_set("DISPLAY")) && sdl_would_crash())
        return hl_fail(error,
                       "there is no display: SDL crashes on the compositor %s, as it does before 2.30 on one "
                       "with no keyboard or mouse",
                       getenv("WAYLAND_DISPLAY"));
    if (SDL_InitSubSystem(SDL_INIT_VIDEO) != 0)
        return hl_fail(error, "there is no display: %s", SDL_GetError());
    const char *driver = SDL_GetCurrentVideoDriver();
    /* With no display SDL falls back on a driver whose windows nobody can see. */
    if (!chosen && (strcmp(driver, "offscreen") == 0 || strcmp(driver, "dummy") == 0)) {
        SDL_Quit();
        return hl_fail(error, "there is no display: cannot connect to %s",
                       getenv(is_set("DISPLAY") ? "DISPLAY" : "WAYLAND_DISPLAY"));
    }
    /* X takes the pixels through shared memory, which costs less than a texture does. */
    if (strcmp(driver, "x11") == 0)
        SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
    return true;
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
    if (is_set("HLIVE_TEST_SIZE"))
        (void)sscanf(getenv("HLIVE_TEST_SIZE"), "%5dx%5d", &width, &height);
    self->window = SDL_CreateWindow("hlive", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, width, height,
                                    SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (!self->window || (on_wayland && !(self->renderer = SDL_CreateRenderer(self->window, -1, 0))))
        return hl_fail(error, "cannot open a window: %s", SDL_GetError());
    SDL_SetWindowMinimumSize(self->window, HL_MIN(width, 640), HL_MIN(height, 400));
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
    if (event->type == SDL_QUIT)
        self->app->shell->closing = true;
    /* The window may have been uncovered, or have a new surface. */
    if (event->type == SDL_WINDOWEVENT)
        hl_damage_fini(&self->damage);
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
        SDL_Event event;
        if (SDL_WaitEventTimeout(&event, (int)((wait + HL_MILLISECOND - 1) / HL_MILLISECOND)))
            handle(self, &event);
        else if (hl_now() >= due)
            return;
    }
}

static SDL_Surface *spare_of_size(display *self, int width, int height) {
    if (self->spare && self->spare->w == width && self->spare->h == height)
        return self->spare;
    SDL_FreeSurface(self->spare);
    self->spare = SDL_CreateRGBSurfaceWithFormat(0, width, height, 32, SDL_PIXELFORMAT_XRGB8888);
    hl_damage_fini(&self->damage);
    if (self->texture)
        SDL_DestroyTexture(self->texture);
    if (self->renderer)
        self->texture =
            SDL_CreateTexture(self->renderer, SDL_PIXELFORMAT_XRGB8888, SDL_TEXTUREACCESS_STATIC, width, height);
    return self->renderer && !self->texture ? NULL : self->spare;
}

static SDL_Surface *window_surface(display *self) {
    int width, height;
    if (!self->renderer)
        return SDL_GetWindowSurface(self->window);
    return SDL_GetRendererOutputSize(self->renderer, &width, &height) == 0 ? spare_of_size(self, width, height) : NULL;
}

/* This fails when a resize has overtaken the frame, and then another is due anyway. */
static void present(display *self, const SDL_Surface *surface, const SDL_Rect *rects, size_t count) {
    if (!self->renderer) {
        SDL_UpdateWindowSurfaceRects(self->window, rects, (int)count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const char *row = (const char *)surface->pixels + (ptrdiff_t)rects[i].y * surface->pitch;
        SDL_UpdateTexture(self->texture, &rects[i], row + (ptrdiff_t)rects[i].x * 4, surface->pitch);
    }
    SDL_RenderCopy(self->renderer, self->texture, NULL, NULL);
    SDL_RenderPresent(self->renderer);
}

static bool paint(display *self, SDL_Surface *surface) {
    uint32_t format = surface->format->format;
    bool is_ours = format == SDL_PIXELFORMAT_XRGB8888 || format == SDL_PIXELFORMAT_ARGB8888;
    SDL_Surface *target = is_ours ? surface : spare_of_size(self, surface->w, surface->h);
    if (!target)
        return false;
    hl_damage_paint(&self->damage, self->app->ui, (hl_surface){target->pixels, target->pitch / 4}, surface->w,
                    surface->h);
    size_t count = self->damage.parts.count;
    SDL_Rect *rects = hl_alloc(count + 1, sizeof *rects);
    for (size_t i = 0; i < count; i++) {
        hl_pixel_box part = self->damage.parts.items[i];
        rects[i] = (SDL_Rect){part.x0, part.y0, part.x1 - part.x0, part.y1 - part.y0};
    }
    bool ok = target == surface || SDL_BlitSurface(target, NULL, surface, NULL) == 0;
    if (ok && count)
        present(self, surface, rects, count);
    free(rects);
    return ok;
}

static void set_title(const display *self) {
    char *label = hl_printable(self->app->player ? self->app->status.label : "");
    char *title = hl_format("%s%shlive", label, *label ? " – " : "");
    if (strcmp(title, SDL_GetWindowTitle(self->window)) != 0)
        SDL_SetWindowTitle(self->window, title);
    free(title);
    free(label);
}

static bool draw_frame(display *self, hl_error *error) {
    hl_app *app = self->app;
    SDL_Surface *surface = window_surface(self);
    if (!surface)
        return hl_fail(error, "cannot draw in the window: %s", SDL_GetError());
    int units;
    SDL_GetWindowSize(self->window, &units, NULL);
    float pixels_a_unit = roundf(4.0F * (float)surface->w / (float)HL_MAX(units, 1)) / 4;
    float before = hl_ui_scale(app->ui);
    hl_ui_set_scale(app->ui, self->scale_given ? self->scale : bounded_scale(self->scale * pixels_a_unit));
    if (hl_ui_scale(app->ui) != before || surface->pixels != self->pixels)
        hl_damage_fini(&self->damage);
    self->pixels = surface->pixels;
    self->input.points_a_unit = pixels_a_unit / hl_ui_scale(app->ui);
    uint64_t start = self->input.now.time = hl_now();
    hl_shell_frame(app, surface->w, surface->h, &self->input.now);
    hl_display_input_done(&self->input);
    if (!paint(self, surface))
        return hl_fail(error, "cannot draw in the window: %s", SDL_GetError());

    set_title(self);
    /* What a click or key changed may have been drawn before it was known. */
    self->stale = self->urgent || hl_ui_animating(app->ui);
    self->urgent = false;
    bool hidden = SDL_GetWindowFlags(self->window) & SDL_WINDOW_MINIMIZED;
    self->next_frame = start + (hidden ? LONGEST_WAIT : app->racing ? 2 * FRAME_PERIOD : FRAME_PERIOD);
    hl_probe_frame(&self->probe, app, surface->w, surface->h, !self->stale);
    return true;
}

static bool run(display *self, hl_error *error) {
    bool ok = true;
    stopped = 0;
    catch_signals(true);
    hl_probe_init(&self->probe);
    if (!self->probe.frame_path)
        hl_ui_omit_names(self->app->ui);
    while (ok && !is_over(self)) {
        ok = draw_frame(self, error);
        if (ok)
            wait_for_frame(self);
    }
    hl_probe_fini(&self->probe);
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
        ok = (!source || hl_shell_open(self.app, source, error)) && run(&self, error);
    } else if (source) {
        source->close(source);
    }
    char *command[4] = {"hlive"};
    for (size_t i = 0; ok && self.app->shell->command[0] && i < 2; i++)
        command[i + 1] = hl_strdup(self.app->shell->command[i]);
    if (self.window)
        SDL_HideWindow(self.window);
    /* The player's threads post events until it is closed. */
    hl_shell_destroy(self.app);
    hl_damage_fini(&self.damage);
    SDL_FreeSurface(self.spare);
    if (self.renderer)
        SDL_DestroyRenderer(self.renderer);
    if (self.window)
        SDL_DestroyWindow(self.window);
    SDL_Quit();
    if (command[1] && execv(HL_OWN_PROGRAM, command) != 0)
        ok = hl_fail_errno(error, "cannot run 'hlive %s'", command[1]);
    free(command[1]);
    free(command[2]);
    return ok;
}
