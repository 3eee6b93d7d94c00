/* Starts SDL's video, or says why there can be no window. */
#include "monitor/window/shell/display.h"
#include "proto/os/linux.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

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
