#include "monitor/text/json.h"
#include "monitor/window/shell/display.h"
#include "monitor/window/widgets/commands.h"
#include "proto/os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void hl_test_probe_init(hl_test_probe *probe) {
    const char *times = getenv("HLIVE_TEST_TIMES");
    *probe = (hl_test_probe){.frame_path = getenv("HLIVE_TEST_FRAME"), .times = times ? fopen(times, "we") : NULL};
    if (probe->times)
        fputs("shown_at frame_ns latency_ns position newest ended\n", probe->times);
}

void hl_test_probe_fini(hl_test_probe *probe) {
    if (probe->times)
        fclose(probe->times);
}

/* The latency is the age of the newest timed event on show, if it is new in this frame, plus how far the stalest
 * picture is behind it; else 0. */
static void write_times(hl_test_probe *probe, const hl_app *app) {
    const hl_player_status *status = &app->status;
    uint64_t now = hl_now();
    bool news = status->live && status->time > probe->stream_time && status->time < now;
    probe->stream_time = status->time;
    fprintf(probe->times, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n", now, now - app->now,
            news ? now - status->time + app->lag : 0, status->position, status->newest,
            status->state == HL_PLAYER_ENDED);
    fflush(probe->times);
}

/* The frame's texts and named places. */
static void write_items(hl_json *frame, const hl_ui *ui) {
    hl_json items = hl_json_array(frame, "items", HL_JSON_ROWS);
    size_t count;
    const hl_draw *draws = hl_ui_commands(ui, &count);
    for (size_t i = 0; i < count; i++) {
        const hl_draw *draw = &draws[i];
        int32_t box[] = {draw->seen.x0, draw->seen.y0, draw->seen.x1, draw->seen.y1};
        if (draw->text)
            HL_JSON_PUT(&items,
                        HL_JSON_OBJECT(NULL, HL_JSON_STRING(draw->kind == HL_DRAW_TEXT ? "text" : "name", draw->text),
                                       HL_JSON_INTS("box", box, 4), HL_JSON_UINT("colour", draw->colour & 0xffffffU),
                                       HL_JSON_INT("layer", draw->layer)));
    }
    hl_json_end(&items);
}

static void write_frame(const hl_test_probe *probe, const hl_app *app, int width, int height, bool resting) {
    char *temporary = hl_format("%s.new", probe->frame_path);
    FILE *out = fopen(temporary, "we");
    if (out) {
        const hl_ui_input *input = hl_ui_get_input(app->ui);
        float scale = hl_ui_scale(app->ui);
        int32_t size[] = {width, height};
        int32_t pointer[] = {(int32_t)lrintf(input->x * scale), (int32_t)lrintf(input->y * scale)};
        hl_json frame = hl_json_object(&(hl_json){.out = out, .style = HL_JSON_UNINDENTED}, NULL, HL_JSON_INLINE);
        HL_JSON_PUT(&frame, HL_JSON_UINT("number", probe->frames), HL_JSON_UINT("actions", probe->actions),
                    HL_JSON_BOOL("resting", resting), HL_JSON_UINT("position", app->status.position),
                    HL_JSON_INTS("size", size, 2), HL_JSON_INTS("pointer", pointer, 2));
        write_items(&frame, app->ui);
        hl_json_end(&frame);
        if (fclose(out) == 0)
            rename(temporary, probe->frame_path);
    }
    free(temporary);
}

void hl_test_probe_frame(hl_test_probe *probe, const hl_app *app, int width, int height, bool resting) {
    probe->frames++;
    if (probe->times)
        write_times(probe, app);
    if (probe->frame_path)
        write_frame(probe, app, width, height, resting);
}
