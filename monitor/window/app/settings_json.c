/* A pipeline's settings as JSON. What is unset is left out, and unknown fields are passed over. */
#include "monitor/player/breakpoint.h"
#include "monitor/text/json.h"
#include "monitor/text/lines.h"
#include "monitor/text/name.h"
#include "monitor/window/app/settings.h"

#include <cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FURTHEST_CELL 1e6
#define LARGEST_PANEL 1e5

static void write_flag(hl_json *object, const char *key, bool value) {
    if (value)
        HL_JSON_PUT(object, HL_JSON_BOOL(key, true));
}

static void write_func(hl_json *list, const hl_func_settings *func, bool with_place) {
    hl_json object = hl_json_object(list, NULL, HL_JSON_INLINE);
    const hl_slice *slice = &func->slice;
    HL_JSON_PUT(&object, HL_JSON_STRING("name", func->name));
    if (func->alias)
        HL_JSON_PUT(&object, HL_JSON_STRING("alias", func->alias));
    if (func->has_place && with_place)
        HL_JSON_PUT(&object, HL_JSON_DOUBLE("column", round(func->column * 1e4) / 1e4),
                    HL_JSON_DOUBLE("row", round(func->row * 1e4) / 1e4));
    if (func->mode)
        HL_JSON_PUT(&object, HL_JSON_STRING("mode", hl_mode_names[func->mode - 1]));
    write_flag(&object, "cropped", func->cropped);
    write_flag(&object, "outliers", func->whole_range);
    if (func->own_axes)
        HL_JSON_PUT(&object, HL_JSON_UINT("part", slice->part), HL_JSON_INT("across", slice->x_axis),
                    HL_JSON_INT("down", slice->y_axis), HL_JSON_INT("colour", slice->channel_axis),
                    HL_JSON_INTS("at", slice->at, func->dims));
    hl_json_end(&object);
}

char *hl_settings_to_json(const hl_settings *settings) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        hl_out_of_memory();
    const hl_panel_sizes *panels = &settings->panels;
    hl_json root = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_BLOCK);
    HL_JSON_PUT(&root, HL_JSON_STRING("pipeline", settings->pipeline));
    if (panels->side_width > 0)
        HL_JSON_PUT(&root, HL_JSON_DOUBLE("side_width", panels->side_width));
    if (panels->timeline_height > 0)
        HL_JSON_PUT(&root, HL_JSON_DOUBLE("timeline_height", panels->timeline_height));
    write_flag(&root, "side_hidden", panels->side_hidden);
    write_flag(&root, "timeline_hidden", panels->timeline_hidden);
    if (settings->tags_on || settings->tags_off)
        HL_JSON_PUT(&root, HL_JSON_BOOL("tags", settings->tags_on));
    hl_json_strings(&root, "breaks", settings->breaks.items, settings->breaks.count);
    hl_json funcs = hl_json_array(&root, "funcs", HL_JSON_BLOCK);
    for (size_t i = 0; i < settings->funcs.count; i++)
        write_func(&funcs, &settings->funcs.items[i], settings->dragged);
    hl_json_end(&funcs);
    hl_json_end(&root);
    if (fclose(out) != 0)
        hl_out_of_memory();
    return text;
}

typedef struct reader {
    hl_error *error;
    bool failed; /* The first fault stays in `error`. */
} reader;

static void refuse(reader *in, const char *key, const char *wanted) {
    if (!in->failed)
        hl_fail(in->error, "\"%s\" is not %s", key, wanted);
    in->failed = true;
}

/* NULL if it is absent, or of another kind. */
static const cJSON *field(reader *in, const cJSON *object, const char *key, cJSON_bool (*is_kind)(const cJSON *),
                          const char *kind) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    if (value && !is_kind(value))
        refuse(in, key, kind);
    return is_kind(value) ? value : NULL;
}

static bool flag(reader *in, const cJSON *object, const char *key) {
    return cJSON_IsTrue(field(in, object, key, cJSON_IsBool, "true or false"));
}

static const char *string(reader *in, const cJSON *object, const char *key) {
    return cJSON_GetStringValue(field(in, object, key, cJSON_IsString, "a text"));
}

/* 0 if it is absent. */
static double bounded(reader *in, const cJSON *value, const char *key, double least, double most) {
    if (cJSON_IsNumber(value) && value->valuedouble >= least && value->valuedouble <= most)
        return value->valuedouble;
    if (value)
        refuse(in, key, "a number in its range");
    return 0;
}

static double number(reader *in, const cJSON *object, const char *key, double least, double most) {
    return bounded(in, cJSON_GetObjectItemCaseSensitive(object, key), key, least, most);
}

static void read_slice(reader *in, const cJSON *object, const cJSON *at, hl_func_settings *func) {
    hl_slice *slice = &func->slice;
    const cJSON *coord = at->child;
    for (; coord && func->dims < HL_MAX_DIMS; coord = coord->next)
        slice->at[func->dims++] = (int32_t)bounded(in, coord, "at", INT32_MIN, INT32_MAX);
    slice->part = (size_t)number(in, object, "part", 0, HL_MAX_FUNC_PARTS - 1);
    slice->x_axis = (int)number(in, object, "across", -1, func->dims - 1.0);
    slice->y_axis = (int)number(in, object, "down", -1, func->dims - 1.0);
    slice->channel_axis = (int)number(in, object, "colour", -1, func->dims - 1.0);
    bool repeats = (slice->x_axis >= 0 && (slice->x_axis == slice->y_axis || slice->x_axis == slice->channel_axis)) ||
                   (slice->y_axis >= 0 && slice->y_axis == slice->channel_axis);
    if (coord || repeats)
        refuse(in, "at", "a slice with the axes given");
    func->has_slice = func->own_axes = true;
}

static void read_func(reader *in, const cJSON *object, hl_settings *settings) {
    const char *name = string(in, object, "name"), *alias = string(in, object, "alias");
    const char *mode = string(in, object, "mode");
    if (!name) {
        refuse(in, "funcs", "a list of Funcs with names");
        return;
    }
    hl_func_settings func = {.name = hl_format("%.*s", (int)hl_func_stem_length(name), name),
                             .alias = alias && *alias ? hl_strdup(alias) : NULL,
                             .has_place = cJSON_HasObjectItem(object, "column"),
                             .column = number(in, object, "column", -FURTHEST_CELL, FURTHEST_CELL),
                             .row = number(in, object, "row", -FURTHEST_CELL, FURTHEST_CELL),
                             .cropped = flag(in, object, "cropped"),
                             .whole_range = flag(in, object, "outliers")};
    for (int i = 0; mode && i < HL_MODE_COUNT; i++)
        func.mode = strcmp(mode, hl_mode_names[i]) == 0 ? i + 1 : func.mode;
    if (mode && !func.mode)
        refuse(in, "mode", "one that --mode takes");
    const cJSON *at = field(in, object, "at", cJSON_IsArray, "a list");
    if (at)
        read_slice(in, object, at, &func);
    settings->dragged |= func.has_place;
    HL_PUSH(settings->funcs, func);
}

static void read_break(reader *in, const cJSON *item, hl_settings *settings) {
    hl_condition condition;
    if (!cJSON_IsString(item))
        refuse(in, "breaks", "a list of texts");
    else if (!in->failed && hl_condition_parse(item->valuestring, &condition, in->error))
        HL_PUSH(settings->breaks, hl_strdup(item->valuestring));
    else
        in->failed = true;
}

bool hl_settings_from_json(hl_settings *settings, const char *text, hl_error *error) {
    const char *end = text;
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    if (!root) {
        hl_fail(error, "this is not JSON");
        return hl_fail_at(error, text, end);
    }
    reader in = {error, false};
    const cJSON *funcs = field(&in, root, "funcs", cJSON_IsArray, "a list");
    const cJSON *breaks = field(&in, root, "breaks", cJSON_IsArray, "a list");
    if (!funcs)
        refuse(&in, "funcs", "there");
    settings->panels = (hl_panel_sizes){(float)number(&in, root, "side_width", 0, LARGEST_PANEL),
                                        (float)number(&in, root, "timeline_height", 0, LARGEST_PANEL),
                                        flag(&in, root, "side_hidden"), flag(&in, root, "timeline_hidden")};
    settings->tags_on = flag(&in, root, "tags");
    settings->tags_off = !settings->tags_on && cJSON_HasObjectItem(root, "tags");
    for (const cJSON *item = funcs ? funcs->child : NULL; item; item = item->next)
        read_func(&in, item, settings);
    for (const cJSON *item = breaks ? breaks->child : NULL; item; item = item->next)
        read_break(&in, item, settings);
    cJSON_Delete(root);
    return !in.failed;
}
