#include "monitor/text/json.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>

static char *written;
static size_t written_size;

static hl_json document(hl_json_style style) {
    return (hl_json){.out = open_memstream(&written, &written_size), .style = style};
}

static void assert_written(const hl_json *json, const char *expected) {
    assert_int_equal(fclose(json->out), 0);
    assert_string_equal(written, expected);
    free(written);
}

static void assert_value(hl_json_member member, const char *expected) {
    hl_json json = document(HL_JSON_INDENTED);
    HL_JSON_PUT(&json, member);
    assert_written(&json, expected);
}

static void numbers_are_exact(void **state) {
    (void)state;
    assert_value(HL_JSON_UINT(NULL, UINT64_MAX), "18446744073709551615");
    assert_value(HL_JSON_INT(NULL, INT64_MIN), "-9223372036854775808");
    assert_value(HL_JSON_INT(NULL, 0), "0");
    assert_value(HL_JSON_DOUBLE(NULL, 0.30000000000000004), "0.30000000000000004");
    assert_value(HL_JSON_DOUBLE(NULL, 0.1), "0.1");
    assert_value(HL_JSON_DOUBLE(NULL, -1e300), "-1e+300");
    assert_value(HL_JSON_LITERAL(NULL, "1.500"), "1.500");
}

static void what_json_cannot_say_is_null(void **state) {
    (void)state;
    assert_value(HL_JSON_DOUBLE(NULL, NAN), "null");
    assert_value(HL_JSON_DOUBLE(NULL, -INFINITY), "null");
    assert_value(HL_JSON_STRING(NULL, NULL), "null");
    assert_value(HL_JSON_NULL(NULL), "null");
}

static void strings_and_keys_are_escaped(void **state) {
    (void)state;
    assert_value(HL_JSON_STRING(NULL, ""), "\"\"");
    assert_value(HL_JSON_STRING(NULL, "%s \"\\\n\x7f\xc2\x9b"), "\"%s \\\"\\\\\\u000a\\u007f\\u009b\"");
    assert_value(HL_JSON_STRING(NULL, "\u00b5\U0001f600"), "\"\u00b5\U0001f600\"");
    /* A stray byte, an overlong form, and a character that is cut short. */
    assert_value(HL_JSON_STRING(NULL, "\xff\xc0\x80\xe2\x82"), "\"\\\\xff\\\\xc0\\\\x80\\\\xe2\\\\x82\"");
    assert_value(HL_JSON_OBJECT(NULL, HL_JSON_BOOL("\"\t", false)), "{\"\\\"\\u0009\": false}\n");
}

static void assert_nested(hl_json_style style, hl_json_layout outer, hl_json_layout inner, const char *expected) {
    hl_json root = document(style), top = hl_json_object(&root, NULL, outer);
    hl_json rows = hl_json_array(&top, "rows", inner);
    HL_JSON_PUT(&rows, HL_JSON_INTS(NULL, ((int32_t[]){3, -4}), 2),
                HL_JSON_OBJECT(NULL, HL_JSON_BOOL("a", true), HL_JSON_INTS("b", NULL, 0)));
    hl_json_end(&rows);
    hl_json none = hl_json_array(&top, "none", inner);
    hl_json_end(&none);
    hl_json_strings(&top, "texts", (char *[]){"x", "y"}, 2);
    hl_json_end(&top);
    assert_written(&root, expected);
}

static void layouts_and_styles_change_only_white_space(void **state) {
    (void)state;
    assert_nested(HL_JSON_INDENTED, HL_JSON_INLINE, HL_JSON_INLINE,
                  "{\"rows\": [[3, -4], {\"a\": true, \"b\": []}], \"none\": [], \"texts\": [\"x\", \"y\"]}\n");
    assert_nested(HL_JSON_INDENTED, HL_JSON_HANGING, HL_JSON_ROWS,
                  "{\"rows\": [\n"
                  "  [3, -4],\n"
                  "  {\"a\": true, \"b\": []}],\n"
                  " \"none\": [],\n"
                  " \"texts\": [\"x\", \"y\"]}\n");
    assert_nested(HL_JSON_INDENTED, HL_JSON_BLOCK, HL_JSON_BLOCK,
                  "{\n"
                  "  \"rows\": [\n"
                  "    [3, -4],\n"
                  "    {\"a\": true, \"b\": []}\n"
                  "  ],\n"
                  "  \"none\": [],\n"
                  "  \"texts\": [\"x\", \"y\"]\n"
                  "}\n");
    assert_nested(HL_JSON_UNINDENTED, HL_JSON_INLINE, HL_JSON_BLOCK,
                  "{\"rows\": [\n[3, -4],\n{\"a\": true, \"b\": []}\n], \"none\": [], \"texts\": [\"x\", \"y\"]}\n");
    assert_nested(HL_JSON_COMPACT, HL_JSON_INLINE, HL_JSON_BLOCK,
                  "{\"rows\":[\n[3,-4],\n{\"a\":true,\"b\":[]}\n],\"none\":[],\"texts\":[\"x\",\"y\"]}\n");
}

static void a_wrap_begins_one_line(void **state) {
    (void)state;
    hl_json root = document(HL_JSON_COMPACT), array = hl_json_array(&root, NULL, HL_JSON_INLINE);
    for (int row = 0; row < 2; row++) {
        HL_JSON_PUT(&array, HL_JSON_INT(NULL, row), HL_JSON_INT(NULL, 7));
        array.wrap = true;
    }
    hl_json_end(&array);
    assert_written(&root, "[0,7,\n1,7]\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(what_json_cannot_say_is_null),
        cmocka_unit_test(strings_and_keys_are_escaped),
        cmocka_unit_test(layouts_and_styles_change_only_white_space),
        cmocka_unit_test(a_wrap_begins_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
