#include "monitor/window/render/render.h"
#include "monitor/cli/common/compared_options.h"
#include "proto/recording/overwrite.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const hl_option options[] = {
    {"trace", 't', "FILE", "The recording; - for stdin"},
    {"at", 0, "N",
     "Show the state after packet N, or end an animation there (default: the last); of several, a share: 40%"},
    {"from", 0, "N", "Start an animation at packet N (default: 0); of several, a share"},
    {"seconds", 0, "S", "How long an animation moves (default: 6); its last picture then stays for one more"},
    {"mode", 'm', "MODE", "What the colours show, as for snapshot (default: the values)"},
    {"func", 'f', "NAME", "Show this Func alone"},
    {"view", 0, "VIEW", "window, canvas (no panels), or tags (as HalideTraceViz's tags lay it out)"},
    {"panel", 0, "PANEL", "The side panel of the window: funcs, nest or profile"},
    {"stmt", 0, "FILE", "Show this .stmt beside the canvas"},
    {"profile", 0, "FILE", "Show this profile, beside the canvas or alone"},
    {"size", 0, "WxH", "In pixels (default: 1280x720 or the tags' size, times the scale)"},
    {"scale", 0, "FACTOR", "Pixels a point: 2 for a HiDPI picture"},
    {"memory", 0, "SIZE", "The memory for elements, past which Funcs are coarsened"},
    {"spool", 0, "SIZE", "The limit of the temporary file that holds the trace"},
    HL_FORCE_OPTION,
    {0},
};

static bool parse_out(hl_render_options *render, const hl_args *args, hl_error *error) {
    static const char *const endings[] = {
        [HL_PICTURE_PNG] = ".png", [HL_PICTURE_GIF] = ".gif", [HL_PICTURE_MP4] = ".mp4"};
    bool only_one = args->operand_count > 0;
    for (size_t i = 0; i + 1 < (size_t)args->operand_count; i++)
        only_one &= hl_names_a_recording(args->operands[i]);
    if (!only_one)
        return hl_fail(error, "give one file to write, ending in .png, .gif or .mp4, and the recording with -t");
    render->out = args->operands[args->operand_count - 1];
    const char *ending = strrchr(render->out, '.');
    for (size_t i = 0; ending && i < HL_COUNT(endings); i++) {
        if (strcasecmp(ending, endings[i]) == 0) {
            render->format = (hl_picture_format)i;
            return true;
        }
    }
    return hl_fail(error, "%s must end in .png, .gif or .mp4", render->out);
}

static bool parse_size(hl_render_options *render, const char *size, hl_error *error) {
    if (!size)
        return true;
    char *end;
    long width = strtol(size, &end, 10), height = *end == 'x' || *end == 'X' ? strtol(end + 1, &end, 10) : 0;
    if (*end || HL_MIN(width, height) < HL_MIN_PICTURE_SIDE || HL_MAX(width, height) > HL_MAX_PICTURE_SIDE)
        return hl_fail(error, "--size takes a width and a height from %d to %d, such as 1280x720, and not \"%s\"",
                       HL_MIN_PICTURE_SIDE, HL_MAX_PICTURE_SIDE, size);
    render->width = (int)width;
    render->height = (int)height;
    return true;
}

static bool parse_view(hl_render_options *render, const hl_args *args, hl_error *error) {
    static const char *const views[] = {"window", "canvas", "tags", NULL};
    static const char *const panels[] = {"funcs", "nest", "profile", NULL};
    int view = HL_PICTURE_AUTO, panel = HL_PICTURE_ANY_PANEL;
    if (!hl_args_choice(args, "view", views, &view, error) || !hl_args_choice(args, "panel", panels, &panel, error))
        return false;
    render->view = (hl_picture_view)view;
    render->panel = (hl_picture_panel)panel;
    if (view > HL_PICTURE_WINDOW && (panel >= 0 || render->window.stmt || render->window.profile))
        return hl_fail(error, "--view %s has no panels, so it goes with none of --panel, --stmt and --profile",
                       views[view]);
    if (view == HL_PICTURE_TAGS && render->window.compared.count)
        return hl_fail(error, "--view tags is for one recording, not for several side by side");
    return view != HL_PICTURE_TAGS || !render->window.mode ||
           hl_fail(error, "--view tags shows values, so it takes no --mode");
}

static bool parse_moment(const hl_render_options *render, const hl_args *args, const char *name, int64_t *moment,
                         hl_error *error) {
    const char *text = hl_args_get(args, name);
    if (!text || !render->window.compared.count)
        return hl_args_integer(args, name, 0, INT64_MAX, moment, error);
    char *end;
    double percent = strtod(text, &end);
    if (end == text || strcmp(end, "%") != 0 || !(percent >= 0 && percent <= 100))
        return hl_fail(error, "of several recordings, --%s takes a share from 0%% to 100%%, and not \"%s\"", name,
                       text);
    *moment = (int64_t)(percent / 100 * HL_WHOLE_SHARE);
    return true;
}

static bool parse(hl_render_options *render, const hl_args *args, hl_error *error) {
    *render = (hl_render_options){.func = hl_args_get(args, "func"), .at = -1};
    if (!parse_out(render, args, error) || !hl_window_options_parse(&render->window, args, error) ||
        !hl_compared_options_parse(&render->window, args, (size_t)args->operand_count - 1, &render->trace, error) ||
        !parse_size(render, hl_args_get(args, "size"), error) || !parse_view(render, args, error) ||
        !parse_moment(render, args, "at", &render->at, error) ||
        !parse_moment(render, args, "from", &render->from, error) ||
        !hl_args_number(args, "seconds", 0.1, &render->seconds, error))
        return false;
    if (!render->trace && !render->window.compared.count &&
        (!render->window.profile || render->format != HL_PICTURE_PNG))
        return hl_fail(error, "give the recording with -t FILE");
    if (render->format == HL_PICTURE_PNG && (hl_args_get(args, "from") || render->seconds > 0))
        return hl_fail(error, "--from and --seconds are for a .gif or an .mp4");
    if (render->seconds > 3600)
        return hl_fail(error, "--seconds takes at most 3600");
    return render->at < 0 || render->from <= render->at || hl_fail(error, "--from comes after --at");
}

static int run(const hl_args *args, hl_error *error) {
    hl_render_options render;
    if (!parse(&render, args, error))
        return HL_EXIT_USAGE;
    static const hl_file_kind kinds[] = {
        [HL_PICTURE_PNG] = HL_FILE_PNG, [HL_PICTURE_GIF] = HL_FILE_GIF, [HL_PICTURE_MP4] = HL_FILE_MP4};
    bool written = hl_may_overwrite(render.out, kinds[render.format], hl_args_get(args, "force"), error) &&
                   hl_window_render(&render, error);
    return written ? HL_EXIT_OK : HL_EXIT_FAILED;
}

const hl_command hl_cmd_render = {
    .name = "render",
    .summary = "Write the monitor's picture, or an animation, with no display",
    .usage = "-t FILE [OPTIONS] OUT\nA B... [--by output|time|packets] [OPTIONS] OUT\n--profile FILE [OPTIONS] OUT.png",
    .details = "OUT ends in .png, .gif or .mp4; the last two need ffmpeg. A trace with HalideTraceViz's layout tags\n"
               "is drawn as they ask, unless an option asks for more than they can show.",
    .examples = "hlive render -t blur.hlive blur.png\n"
                "hlive render -t blur.hlive --view canvas --size 800x300 blur.gif\n"
                "hlive render -t blur.hlive --at 5000 --mode thread-coverage --stmt blur.stmt threads.png\n"
                "hlive render breadth-first.hlive fused.hlive sliding.hlive tiled.hlive blurs.mp4\n"
                "hlive render --profile profile.json profile.png",
    .options = {options, hl_compared_option_list},
    .run = run,
};
