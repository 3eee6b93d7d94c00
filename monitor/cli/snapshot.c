#include "monitor/cli/commands.h"
#include "monitor/cli/common/model_input.h"
#include "monitor/cli/common/snapshot_file.h"
#include "monitor/text/outfile.h"
#include "monitor/text/table.h"
#include "monitor/text/text.h"
#include "proto/recording/overwrite.h"
#include "proto/trace/value.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LONGEST_STEM = 100 };

typedef struct request {
    const char *out;
    int mode, format;
    int64_t component; /* -1 if not given. */
    bool force;
} request;

static hl_file_kind kind_of(int format) {
    return format == HL_SHOT_PNG ? HL_FILE_PNG : format == HL_SHOT_NPY ? HL_FILE_NPY : HL_FILE_JSON_ARRAY;
}

static int format_of(const char *path) {
    const char *dot = strrchr(path, '.');
    for (int i = 0; dot && hl_shot_formats[i]; i++)
        if (strcmp(dot + 1, hl_shot_formats[i]) == 0)
            return i;
    return -1;
}

static bool parse(request *wanted, const hl_args *args, hl_error *error) {
    *wanted = (request){.out = args->operands[0], .mode = HL_MODE_GRAYSCALE, .format = -1, .component = -1};
    wanted->force = hl_args_get(args, "force");
    if (!hl_args_choice(args, "mode", hl_mode_names, &wanted->mode, error) ||
        !hl_args_choice(args, "format", hl_shot_formats, &wanted->format, error) ||
        !hl_args_integer(args, "component", 0, INT32_MAX, &wanted->component, error))
        return false;
    if (args->operand_count != 1)
        return hl_fail(error, "name one place to write to: a file with -f NAME, or a folder for every Func");
    if (strcmp(wanted->out, "-") == 0)
        return hl_fail(error, "name a file or a folder to write to; the standard output is /dev/stdout, with --format");
    int ending = format_of(wanted->out);
    if (!hl_args_get(args, "func")) {
        wanted->format = wanted->format < 0 ? HL_SHOT_NPY : wanted->format;
        return ending < 0 ||
               hl_fail(error, "say which Func to write to %s with -f NAME, or name a folder for all", wanted->out);
    }
    wanted->format = wanted->format < 0 ? ending : wanted->format;
    return wanted->format >= 0 || hl_fail(error, "%s must end in .json, .npy or .png", wanted->out);
}

static bool was_accessed(const hl_func *func) {
    const hl_figures *figures = &func->figures;
    return func->parts.count &&
           (figures->loads || figures->stores || figures->touched.max[0] > figures->touched.min[0]);
}

static bool write_one(const hl_model_input *input, const request *wanted, hl_shot shot, hl_error *error) {
    const hl_func *func = shot.func = input->funcs[0];
    if (input->func_count > 1) {
        char *names = hl_func_names(input->funcs, true);
        hl_fail(error, "%zu Funcs are called %s, in the pipelines %s; pick one with --pipeline NAME or --run N",
                input->func_count, func->name, names);
        free(names);
        return false;
    }
    if (!func->parts.count || (func->dims && !was_accessed(func)))
        return hl_fail(error, "the recording has no loads or stores of %s; record with --trace all, and no filter",
                       func->name);
    while (shot.part < func->parts.count && wanted->component >= 0 &&
           func->parts.items[shot.part]->value_index != wanted->component)
        shot.part++;
    if (shot.part == func->parts.count)
        return hl_fail(error, "%s has no component %d: it has %zu, numbered from 0", func->name, (int)wanted->component,
                       func->parts.count);
    if (!hl_shot_fits(&shot)) {
        char *size = hl_func_size_text(func);
        hl_fail(error,
                "the elements of %s are too far apart for an array, which would be %s; without -f, snapshot "
                "writes them as a list of points",
                func->name, size);
        free(size);
        return false;
    }
    if (func->parts.count > 1 && wanted->component < 0)
        hl_say("note: %s is a Tuple of %zu; this is component %d, and --component picks another", func->name,
               func->parts.count, func->parts.items[0]->value_index);
    return hl_shot_write(&shot, wanted->out, error);
}

/* Letters, digits, '_' and inner '-' only, so that no name can leave the folder, hide, or pass for an option. */
static void add_safely(hl_bytes *stem, const char *name) {
    for (size_t i = 0; i == 0 || (name[i - 1] && name[i] && i < LONGEST_STEM); i++) {
        unsigned char byte = (unsigned char)name[i];
        hl_bytes_byte(stem, (byte < 128 && isalnum(byte)) || (byte == '-' && i) ? byte : '_');
    }
}

/* `taken` counts the uses of each stem, whatever its case, since some file systems ignore that. */
static char *file_stem(const hl_shot *shot, bool with_pipeline, hl_map *taken) {
    hl_bytes text = {0};
    if (with_pipeline) {
        add_safely(&text, shot->func->pipeline);
        hl_bytes_byte(&text, '.');
    }
    add_safely(&text, shot->func->name);
    hl_bytes_byte(&text, 0);
    int32_t component = shot->func->parts.items[shot->part]->value_index;
    char *stem = shot->func->parts.count > 1 ? hl_format("%s.%d", text.items, component) : hl_format("%s", text.items);
    free(text.items);
    uint64_t key = 0;
    for (const char *at = stem; *at; at++)
        key = hl_mix(key + (uint64_t)tolower(*at));
    uint64_t uses = hl_map_get(taken, key) + 1;
    hl_map_set(taken, key, uses);
    char *distinct = uses > 1 ? hl_format("%s+%zu", stem, (size_t)uses) : hl_strdup(stem);
    free(stem);
    return distinct;
}

static bool write_into(const request *wanted, const hl_shot *shot, const char *stem, hl_table *table, hl_error *error) {
    const char *folder = wanted->out;
    bool fits = hl_shot_fits(shot);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    char *path = hl_format("%s%s%s.%s", folder, slash, stem, fits ? hl_shot_formats[shot->format] : "points.json");
    char *size = hl_func_size_text(shot->func);
    bool written = hl_may_overwrite(path, fits ? kind_of(wanted->format) : HL_FILE_JSON_POINTS, wanted->force, error) &&
                   (fits ? hl_shot_write : hl_shot_write_points)(shot, path, error);
    if (written) {
        hl_table_cell(table, "%s", path);
        hl_table_cell(table, "%s", shot->func->name);
        hl_table_cell(table, "%s", hl_type_text(shot->func->parts.items[shot->part]->type).text);
        hl_table_cell(table, "%s", size);
    }
    free(path);
    free(size);
    return written;
}

static bool is_wanted(const request *wanted, const hl_func *func, size_t part) {
    return was_accessed(func) && (wanted->component < 0 || func->parts.items[part]->value_index == wanted->component);
}

static bool write_all(const hl_model_input *input, const request *wanted, hl_shot shot, hl_error *error) {
    bool any = false, ok = true;
    for (size_t i = 0; i < input->func_count; i++)
        for (size_t part = 0; part < input->funcs[i]->parts.count; part++)
            any |= is_wanted(wanted, input->funcs[i], part);
    if (!any && wanted->component > 0)
        return hl_fail(error, "no Func has a component %d; they are numbered from 0", (int)wanted->component);
    if (!any)
        return hl_fail(error, "the recording has no loads or stores; record with --trace all or --trace stores");
    if (mkdir(wanted->out, 0777) != 0 && errno != EEXIST)
        return hl_fail_errno(error, "cannot make the folder %s", wanted->out);
    hl_table table;
    hl_table_init(&table, (const char *const[]){"File", "Func", "Type", "Size", NULL});
    hl_map taken = {0};
    for (size_t i = 0; ok && i < input->func_count; i++) {
        const hl_func *func = shot.func = input->funcs[i], *next = input->funcs[i + 1];
        bool shared = (i && input->funcs[i - 1]->name_id == func->name_id) || (next && next->name_id == func->name_id);
        for (shot.part = 0; ok && shot.part < func->parts.count; shot.part++) {
            if (!is_wanted(wanted, func, shot.part))
                continue;
            char *stem = file_stem(&shot, shared, &taken);
            ok = write_into(wanted, &shot, stem, &table, error);
            free(stem);
        }
    }
    hl_map_fini(&taken);
    hl_table_finish(&table, stdout);
    return ok;
}

static int write_out(const hl_model_input *input, const hl_args *args, hl_error *error) {
    request wanted;
    if (!parse(&wanted, args, error))
        return HL_EXIT_USAGE;
    hl_shot shot = {
        .stream = &input->file.source->stream, .mode = (hl_mode)wanted.mode, .format = (hl_shot_format)wanted.format};
    if (shot.mode == HL_MODE_THREAD_COVERAGE && shot.stream->threads.count == 1)
        hl_say("note: the recording names no threads, so all are 0; 'hlive record' keeps them");
    bool written = (hl_args_get(args, "func") ? write_one : write_all)(input, &wanted, shot, error);
    return written ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static int run(const hl_args *args, hl_error *error) {
    request wanted;
    int64_t last = -1;
    if (!parse(&wanted, args, error) || !hl_args_integer(args, "packet-index", 0, INT64_MAX, &last, error))
        return HL_EXIT_USAGE;
    if (!hl_is_stdout(wanted.out) && !hl_may_overwrite(wanted.out, kind_of(wanted.format), wanted.force, error))
        return HL_EXIT_FAILED;
    hl_model_input_plan plan = {.picks = true, .stops = last >= 0, .last = (uint64_t)last, .then = write_out};
    plan.model.only_values = hl_mode_field((hl_mode)wanted.mode) == HL_FIELD_VALUE || wanted.mode == HL_MODE_UNUSED;
    plan.model.detail = wanted.mode == HL_MODE_REUSE_DISTANCE || wanted.mode == HL_MODE_THREAD_COVERAGE;
    return hl_model_input_run(plan, args, error);
}

static const hl_option options[] = {
    {"packet-index", 'i', "N", "The state just after packet N, from 0 (default: the last)"},
    {"mode", 'm', "MODE", "What to write for each element (default: grayscale)"},
    {"component", 0, "N", "The component of a Tuple, from 0"},
    {"format", 0, "FORMAT", "npy, json or png (default: by OUT's ending; npy in a folder)"},
    HL_FORCE_OPTION,
    {0},
};

const hl_command hl_cmd_snapshot = {
    .name = "snapshot",
    .summary = "Write a Func's values or counts as JSON, a NumPy array or a picture",
    .usage =
        "-t FILE -f NAME [-i N] [-m MODE] OUT.json|OUT.npy|OUT.png\n-t FILE [-i N] [-m MODE] [--format FORMAT] FOLDER",
    .details = "The modes are grayscale and rgb, which give values, and store-frequency, load-frequency,\n"
               "redundant-stores, reuse-distance, thread-coverage and unused, which give one number a pixel.\n"
               "\n"
               "JSON is a flat array over the bounds that 'hlive stats' gives: values at (y*width + x)*channels + c,\n"
               "the other modes at y*width + x. An .npy has the same order, and the Func's own type. What was not\n"
               "touched is 0. Without -f, every Func is written into FOLDER, inputs included.",
    .examples = "hlive snapshot -t blur.hlive -f blur_y -m rgb blur_y.png\n"
                "hlive snapshot -t blur.hltrace -f blur_x -i 5000 -m store-frequency counts.json\n"
                "hlive snapshot -t blur.hlive values/",
    .options = {hl_input_options, hl_pick_options, options, hl_model_input_options},
    .run = run,
};
