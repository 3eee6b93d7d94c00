#include "monitor/text/json.h"

#include <inttypes.h>
#include <math.h>

static void put_string(FILE *out, const char *text) {
    putc_unlocked('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        if (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\') {
            putc_unlocked(*at++, out);
            continue;
        }
        uint32_t code;
        size_t length = hl_utf8_decode(at, &code);
        if (!length)
            fprintf(out, "\\\\x%02x", *at);
        else if (hl_is_control(code))
            fprintf(out, "\\u%04" PRIx32, code);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *at);
        else
            fwrite_unlocked(at, 1, length, out);
        at += length ? length : 1;
    }
    putc_unlocked('"', out);
}

static void put_mark(const hl_json *json, char mark, bool space) {
    putc_unlocked(mark, json->out);
    if (space && json->style != HL_JSON_COMPACT)
        putc_unlocked(' ', json->out);
}

static void new_line(const hl_json *json, int indent) {
    putc_unlocked('\n', json->out);
    while (json->style == HL_JSON_INDENTED && indent--)
        putc_unlocked(' ', json->out);
}

/* All that comes before a member's value. */
static void begin_member(hl_json *json, const char *key) {
    bool hangs = json->has_members && (json->layout == HL_JSON_HANGING || json->wrap);
    bool begins_line = hangs || json->layout >= HL_JSON_ROWS;
    if (json->has_members)
        put_mark(json, ',', !begins_line);
    if (begins_line)
        new_line(json, json->indent + (json->layout < HL_JSON_ROWS));
    json->has_members = true;
    json->wrap = false;
    if (key) {
        put_string(json->out, key);
        put_mark(json, ':', true);
    }
}

static hl_json begin(hl_json *parent, const char *key, hl_json_layout layout, const char brackets[2]) {
    begin_member(parent, key);
    putc_unlocked(brackets[0], parent->out);
    int indent = parent->indent + (layout >= HL_JSON_ROWS ? 2 : 0);
    return (hl_json){parent->out, parent->style, layout, indent, .closer = brackets[1], .outermost = !parent->closer};
}

hl_json hl_json_object(hl_json *parent, const char *key, hl_json_layout layout) {
    return begin(parent, key, layout, "{}");
}

hl_json hl_json_array(hl_json *parent, const char *key, hl_json_layout layout) {
    return begin(parent, key, layout, "[]");
}

void hl_json_end(const hl_json *json) {
    if (json->layout == HL_JSON_BLOCK && json->has_members)
        new_line(json, json->indent - 2);
    putc_unlocked(json->closer, json->out);
    if (json->outermost)
        putc_unlocked('\n', json->out);
}

static void put_scalar(hl_json *json, const hl_json_member *member) {
    begin_member(json, member->key);
    if (member->kind == HL_J_INT)
        hl_print_signed(json->out, member->integer);
    else if (member->kind == HL_J_UINT)
        hl_print_unsigned(json->out, member->natural);
    else if (member->kind == HL_J_DOUBLE)
        fputs_unlocked(isfinite(member->real) ? hl_number_text(member->real).text : "null", json->out);
    else if (member->kind == HL_J_STRING && member->text)
        put_string(json->out, member->text);
    else
        fputs_unlocked(member->text ? member->text : "null", json->out);
}

void hl_json_put(hl_json *json, const hl_json_member *members) {
    for (const hl_json_member *member = members; member->kind != HL_J_END; member++) {
        if (member->kind == HL_J_OBJECT) {
            hl_json object = hl_json_object(json, member->key, HL_JSON_INLINE);
            hl_json_put(&object, member->members);
            hl_json_end(&object);
        } else if (member->kind == HL_J_INTS) {
            hl_json array = hl_json_array(json, member->key, HL_JSON_INLINE);
            for (size_t i = 0; i < member->count; i++)
                put_scalar(&array, &HL_JSON_INT(NULL, member->integers[i]));
            hl_json_end(&array);
        } else {
            put_scalar(json, member);
        }
    }
}

void hl_json_strings(hl_json *parent, const char *key, char *const *texts, size_t count) {
    hl_json array = hl_json_array(parent, key, HL_JSON_INLINE);
    for (size_t i = 0; i < count; i++)
        put_scalar(&array, &HL_JSON_STRING(NULL, texts[i]));
    hl_json_end(&array);
}
