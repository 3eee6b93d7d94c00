#include "monitor/cli/common/snapshot_file.h"

#include "monitor/cli/common/model_input.h"
#include "monitor/export/image/func_picture.h"
#include "monitor/export/image/npy.h"
#include "monitor/export/image/png.h"
#include "monitor/text/outfile.h"
#include "monitor/text/text.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

/* An array may have this many places whatever is in it, and beyond that must not be nearly empty. */
#define ALWAYS_FITS 0x1p26
#define EMPTIEST 64.0
#define MOST_PIXELS 0x1p29

enum { X, Y, CHANNEL, ROW_CHUNK = 4096 };

const char *const hl_shot_formats[] = {"npy", "json", "png", NULL};

static const hl_type metric_type = {HL_INT, 64};

static bool of_values(const hl_shot *shot) {
    return hl_mode_field(shot->mode) == HL_FIELD_VALUE;
}

static int64_t extent(const hl_box *box, int dim) {
    return dim < 0 ? 1 : box->max[dim] - box->min[dim];
}

static bool box_fits(const hl_shot *shot, const hl_box *box) {
    const hl_tiles *tiles = &shot->func->parts.items[shot->part]->tiles;
    double places = 1, held = 0;
    for (int d = 0; d < (int)shot->func->dims; d++)
        places *= (double)extent(box, d);
    for (size_t i = 0; i < tiles->all.count; i++)
        held += tiles->all.items[i]->cells << 2 * tiles->coarseness;
    return places > 0 && (places <= ALWAYS_FITS || places <= held * EMPTIEST);
}

/* The bounds that `stats` gives. Where Halide's estimate is absurdly large, only what was touched. */
static hl_box shot_box(const hl_shot *shot) {
    hl_box box = hl_func_bounds(shot->func);
    box = box_fits(shot, &box) ? box : shot->func->figures.touched;
    for (unsigned d = shot->func->dims; d < HL_MAX_DIMS; d++) {
        box.min[d] = 0;
        box.max[d] = 1;
    }
    return box;
}

bool hl_shot_fits(const hl_shot *shot) {
    hl_box box = shot_box(shot);
    return box_fits(shot, &box);
}

/* An .npy uses only the file of `array`. */
static void put_number(const hl_shot *shot, hl_json *array, hl_sample number) {
    if (shot->format == HL_SHOT_NPY)
        hl_npy_value(array->out, number.type, number.bits);
    else
        HL_JSON_PUT(array, hl_json_sample(NULL, number));
}

static hl_sample metric(const hl_shot *shot, double number) {
    if (shot->mode == HL_MODE_THREAD_COVERAGE)
        return (hl_sample){metric_type, (uint64_t)(int64_t)shot->stream->threads.items[(size_t)number].tid};
    return (hl_sample){metric_type, (uint64_t)number};
}

/* `row` has the coordinates of the row in y and the dimensions past the channels. */
static void put_values(const hl_shot *shot, hl_json *array, const hl_box *box, hl_slice row) {
    for (int64_t x = box->min[X]; x < box->max[X]; x++) {
        for (int64_t channel = box->min[CHANNEL]; channel < box->max[CHANNEL]; channel++) {
            row.at[X] = (int32_t)x;
            row.at[CHANNEL] = (int32_t)channel;
            hl_element element;
            hl_func_element(shot->func, shot->part, row.at, &element);
            put_number(shot, array, element.value);
        }
    }
}

static void put_metrics(const hl_shot *shot, hl_json *array, const hl_box *box, hl_slice row) {
    double numbers[ROW_CHUNK];
    bool touched[ROW_CHUNK];
    for (int64_t x = box->min[X]; x < box->max[X]; x += ROW_CHUNK) {
        hl_area area = {x, 0, (uint32_t)HL_MIN(box->max[X] - x, ROW_CHUNK), 1, 1};
        hl_func_read(shot->func, &row, hl_mode_field(shot->mode), area, numbers, touched);
        for (uint32_t i = 0; i < area.width; i++)
            put_number(shot, array, metric(shot, numbers[i]));
    }
}

static bool next_row(const hl_box *box, int32_t *at) {
    for (int d = Y; d < HL_MAX_DIMS; d += d == Y ? 2 : 1) {
        bool last = at[d] == box->max[d] - 1;
        at[d] = last ? (int32_t)box->min[d] : at[d] + 1;
        if (!last)
            return true;
    }
    return false;
}

static void put_npy_header(const hl_shot *shot, FILE *out, const hl_box *box) {
    int dims = (int)shot->func->dims;
    int64_t shape[HL_MAX_DIMS];
    unsigned count = 0;
    for (int d = dims - 1; d >= 0; d--)
        if (d != CHANNEL)
            shape[count++] = extent(box, d);
    if (dims > CHANNEL && of_values(shot))
        shape[count++] = extent(box, CHANNEL);
    hl_npy_header(out, of_values(shot) ? shot->func->parts.items[shot->part]->type : metric_type, shape, count);
}

static bool write_array(const hl_shot *shot, const hl_box *box, const char *path, hl_error *error) {
    FILE *out = hl_outfile_open(path, error);
    if (!out)
        return false;
    hl_json array = {.out = out, .style = HL_JSON_COMPACT};
    if (shot->format == HL_SHOT_NPY)
        put_npy_header(shot, out, box);
    else
        array = hl_json_array(&array, NULL, HL_JSON_INLINE);
    hl_slice row = {shot->part, X, -1, CHANNEL, {0}, (uint32_t)extent(box, CHANNEL)};
    for (int d = 0; d < HL_MAX_DIMS; d++)
        row.at[d] = (int32_t)box->min[d];
    do {
        (of_values(shot) ? put_values : put_metrics)(shot, &array, box, row);
        array.wrap = true;
    } while (!ferror(out) && next_row(box, row.at));
    if (shot->format == HL_SHOT_JSON)
        hl_json_end(&array);
    return hl_outfile_close(out, path, error);
}

static bool write_picture(const hl_shot *shot, const hl_box *box, const char *path, hl_error *error) {
    hl_slice slice = hl_func_slice(shot->func);
    int x = slice.x_axis, y = slice.y_axis;
    int64_t width = extent(box, x), height = extent(box, y);
    if (width > HL_MAX_PNG_SIDE || height > HL_MAX_PNG_SIDE || (double)width * (double)height > MOST_PIXELS)
        return hl_fail(error, "%s is %" PRId64 "x%" PRId64 ", which is too large for a picture; write .npy instead",
                       shot->func->name, width, height);
    slice.part = shot->part;
    slice.channels = (uint32_t)extent(box, slice.channel_axis);
    bool sliced = false;
    for (int d = 0; d < HL_MAX_DIMS; d++) {
        slice.at[d] = (int32_t)box->min[d];
        sliced |= d > CHANNEL && extent(box, d) > 1;
    }
    if (sliced)
        hl_say("note: %s shows the first slice of %s; .npy and .json hold all its dimensions", path, shot->func->name);
    hl_area area = {x < 0 ? 0 : box->min[x], y < 0 ? 0 : box->min[y], (uint32_t)width, (uint32_t)height, 1};
    hl_scale scale;
    hl_colour *pixels = hl_func_picture(shot->func, &slice, shot->mode, area, &scale);
    bool written = hl_png_write(path, pixels, area.width, area.height, area.width, error);
    free(pixels);
    return written;
}

bool hl_shot_write(const hl_shot *shot, const char *path, hl_error *error) {
    hl_box box = shot_box(shot), bounds = hl_func_bounds(shot->func);
    if (!box_fits(shot, &bounds))
        hl_say("note: the declared bounds of %s are nearly empty, so %s covers only what was touched", shot->func->name,
               path);
    return (shot->format == HL_SHOT_PNG ? write_picture : write_array)(shot, &box, path, error);
}

static void put_point(const hl_shot *shot, hl_json *list, const hl_tile *tile, uint32_t cell, hl_sample value) {
    hl_slice point = {.part = shot->part, .x_axis = -1, .y_axis = -1, .channel_axis = -1};
    hl_tile_coords(&shot->func->parts.items[shot->part]->tiles, tile, cell, point.at);
    if (!of_values(shot)) {
        double number;
        bool touched;
        hl_func_read(shot->func, &point, hl_mode_field(shot->mode), (hl_area){0, 0, 1, 1, 1}, &number, &touched);
        value = metric(shot, number);
    }
    HL_JSON_PUT(
        list, HL_JSON_OBJECT(NULL, HL_JSON_INTS("coords", point.at, shot->func->dims), hl_json_sample("value", value)));
}

bool hl_shot_write_points(const hl_shot *shot, const char *path, hl_error *error) {
    FILE *out = hl_outfile_open(path, error);
    if (!out)
        return false;
    const hl_tiles *tiles = &shot->func->parts.items[shot->part]->tiles;
    hl_json list = hl_json_array(&(hl_json){.out = out, .style = HL_JSON_UNINDENTED}, NULL, HL_JSON_BLOCK);
    for (size_t i = 0; i < tiles->all.count; i++) {
        for (uint32_t cell = 0; cell < tiles->all.items[i]->cells; cell++) {
            hl_element element;
            if (hl_tile_element(shot->func, shot->part, tiles->all.items[i], cell, &element))
                put_point(shot, &list, tiles->all.items[i], cell, element.value);
        }
    }
    hl_json_end(&list);
    return hl_outfile_close(out, path, error);
}
