#include "monitor/window/canvas/canvas.h"
#include "monitor/window/shell/display.h"
#include "monitor/window/widgets/commands.h"
#include "proto/os/clock.h"

#include <inttypes.h>
#include <stdlib.h>

void hl_probe_init(hl_probe *probe) {
    const char *times = getenv("HLIVE_TEST_TIMES");
    *probe = (hl_probe){.frame_path = getenv("HLIVE_TEST_FRAME"), .times = times ? fopen(times, "we") : NULL};
    if (probe->times)
        fputs("shown_at frame_ns latency_ns position newest ended\n", probe->times);
}

void hl_probe_fini(hl_probe *probe) {
    if (probe->times)
        fclose(probe->times);
}

/* The latency is the age of the newest timed event on show, if it is new in this frame, plus how far the stalest
 * picture is behind it; else 0. */
static void write_times(hl_probe *probe, const hl_app *app) {
    const hl_player_status *status = &app->status;
    uint64_t now = hl_now();
    bool news = status->live && status->time > probe->stream_time && status->time < now;
    probe->stream_time = status->time;
    fprintf(probe->times, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n", now, now - app->now,
            news ? now - status->time + hl_canvas_lag(app->canvas) : 0, status->position, status->newest,
            status->state == HL_PLAYER_ENDED);
    fflush(probe->times);
}

static void write_frame(const hl_probe *probe, const hl_app *app, int width, int height, bool resting) {
    char *temporary = hl_format("%s.new", probe->frame_path);
    FILE *out = fopen(temporary, "we");
    if (out) {
        const hl_ui_input *input = hl_ui_get_input(app->ui);
        float scale = hl_ui_scale(app->ui);
        fprintf(out,
                "{\"number\": %" PRIu64 ", \"actions\": %" PRIu64 ", \"resting\": %s, \"position\": %" PRIu64
                ", \"size\": [%d, %d], \"pointer\": [%.0f, %.0f], \"items\": ",
                probe->frames, probe->actions, resting ? "true" : "false", app->status.position, width, height,
                input->x * scale, input->y * scale);
        hl_ui_describe(app->ui, out);
        fputs("}\n", out);
        if (fclose(out) == 0)
            rename(temporary, probe->frame_path);
    }
    free(temporary);
}

void hl_probe_frame(hl_probe *probe, const hl_app *app, int width, int height, bool resting) {
    probe->frames++;
    if (probe->times)
        write_times(probe, app);
    if (probe->frame_path)
        write_frame(probe, app, width, height, resting);
}
