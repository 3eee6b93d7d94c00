/* Writes JSON as it goes, with exact integers and doubles, and arrays of any length; cJSON can do neither.
 *
 *     hl_json list = hl_json_array(&(hl_json){.out = stdout}, NULL, HL_JSON_ROWS);
 *     HL_JSON_PUT(&list, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", name), HL_JSON_INT("x", 3)));
 *     hl_json_end(&list);
 *
 * A key is NULL outside an object. End each array or object before adding to its parent. The file is not locked, and
 * its owner checks it for errors. */
#pragma once

#include "monitor/text/text.h"

/* Which begin a line: no member; every member but the first; every member; every member and the closing bracket. */
typedef enum hl_json_layout { HL_JSON_INLINE, HL_JSON_HANGING, HL_JSON_ROWS, HL_JSON_BLOCK } hl_json_layout;
/* Compact is unindented, and has no space after a comma or colon either. */
typedef enum hl_json_style { HL_JSON_INDENTED, HL_JSON_UNINDENTED, HL_JSON_COMPACT } hl_json_style;

/* An open array or object; or, with only the first two fields set, the document that holds the outermost one. */
typedef struct hl_json {
    FILE *out;
    hl_json_style style;
    hl_json_layout layout;
    int indent;
    char closer;
    bool outermost, has_members, wrap; /* Set `wrap` to begin a line with the next member. */
} hl_json;

/* Made by the macros below. It borrows what it points to, so make it within the statement that puts it. */
typedef struct hl_json_member {
    const char *key;
    enum { HL_J_END, HL_J_STRING, HL_J_LITERAL, HL_J_INT, HL_J_UINT, HL_J_DOUBLE, HL_J_INTS, HL_J_OBJECT } kind;
    union {
        const char *text;
        int64_t integer;
        uint64_t natural;
        double real;
        const int32_t *integers;
        const struct hl_json_member *members;
    };
    size_t count;
} hl_json_member;

/* null for NULL. A byte that is not UTF-8 becomes the four characters \xNN. */
#define HL_JSON_STRING(key, value) ((hl_json_member){key, HL_J_STRING, .text = (value)})
/* The text of a number, true or false, as it is; null for NULL. */
#define HL_JSON_LITERAL(key, value) ((hl_json_member){key, HL_J_LITERAL, .text = (value)})
#define HL_JSON_NULL(key) HL_JSON_LITERAL(key, NULL)
#define HL_JSON_BOOL(key, value) HL_JSON_LITERAL(key, (value) ? "true" : "false")
#define HL_JSON_INT(key, value) ((hl_json_member){key, HL_J_INT, .integer = (value)})
#define HL_JSON_UINT(key, value) ((hl_json_member){key, HL_J_UINT, .natural = (value)})
/* Reads back as the same double; null if it is not finite. */
#define HL_JSON_DOUBLE(key, value) ((hl_json_member){key, HL_J_DOUBLE, .real = (value)})
/* A whole array of int32_t, and a whole object, each on one line. */
#define HL_JSON_INTS(key, values, n) ((hl_json_member){key, HL_J_INTS, .integers = (values), .count = (n)})
#define HL_JSON_OBJECT(key, ...) ((hl_json_member){key, HL_J_OBJECT, .members = (hl_json_member[]){__VA_ARGS__, {0}}})
/* Adds one or more members to an open array or object. */
#define HL_JSON_PUT(json, ...) hl_json_put(json, (hl_json_member[]){__VA_ARGS__, {0}})

hl_json hl_json_object(hl_json *parent, const char *key, hl_json_layout layout);
hl_json hl_json_array(hl_json *parent, const char *key, hl_json_layout layout);
void hl_json_put(hl_json *json, const hl_json_member *members);
/* A whole array, on one line. */
void hl_json_strings(hl_json *parent, const char *key, char *const *texts, size_t count);
/* The outermost one ends with a newline. */
void hl_json_end(const hl_json *json);
