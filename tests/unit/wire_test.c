#include "proto/wire/wire.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static hl_error error;

static hl_bytes written_hello(hl_message *hello) {
    *hello = (hl_message){.type = HL_MESSAGE_HELLO, .lossless = true, .text = "token"};
    assert_true(hl_filter_add_func(&hello->filter, "blur_*", &error));
    assert_true(hl_filter_add_func(&hello->filter, "input", &error));
    assert_true(hl_filter_set_region(&hello->filter, "-5:8,3:", &error));
    hl_bytes bytes = {0};
    hl_wire_write(hello, &bytes);
    return bytes;
}

static void a_hello_keeps_every_field(void **state) {
    (void)state;
    hl_message hello, read;
    hl_bytes bytes = written_hello(&hello);
    assert_true(hl_wire_read(bytes.items, bytes.count, &read, &error));
    assert_int_equal(read.type, HL_MESSAGE_HELLO);
    assert_true(read.lossless);
    assert_string_equal(read.text, "token");
    assert_memory_equal(&read.filter, &hello.filter, sizeof read.filter);
    free(bytes.items);
}

static void a_message_that_is_short_or_long_is_refused(void **state) {
    (void)state;
    hl_message message;
    hl_bytes bytes = written_hello(&message);
    for (size_t size = 0; size < bytes.count; size++)
        assert_false(hl_wire_read(bytes.items, size, &message, &error));
    hl_bytes_byte(&bytes, 0);
    assert_false(hl_wire_read(bytes.items, bytes.count, &message, &error));
    free(bytes.items);
}

static void a_capture_keeps_its_runs_and_has_no_run_0(void **state) {
    (void)state;
    hl_message message = {.type = HL_MESSAGE_CAPTURE, .capture = {HL_CAPTURE_STORES, 2, {1, HL_MAX_CAPTURE_RUN}}}, read;
    hl_bytes bytes = {0};
    hl_wire_write(&message, &bytes);
    assert_true(hl_wire_read(bytes.items, bytes.count, &read, &error));
    assert_memory_equal(&read.capture, &message.capture, sizeof read.capture);
    message.capture.runs[0] = 0;
    hl_wire_write(&message, &bytes);
    assert_false(hl_wire_read(bytes.items, bytes.count, &read, &error));
    free(bytes.items);
}

static void of_another_version_only_a_refusal_is_read(void **state) {
    (void)state;
    hl_message message;
    assert_false(hl_wire_read("HLWP\7\1", 6, &message, &error));
    assert_non_null(strstr(error.message, "version 7"));
    assert_true(hl_wire_read("HLWP\7\0\2no", 10, &message, &error));
    assert_string_equal(message.text, "no");
}

static void batches_come_apart_as_they_were_added(void **state) {
    (void)state;
    hl_bytes bytes = {0}, batch = {0};
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_BATCHES}, &bytes);
    for (int i = 0; i < 2; i++) {
        hl_bytes_add(&batch, "abc", 3);
        hl_wire_add_batch(&bytes, &batch);
    }
    hl_message message;
    assert_true(hl_wire_read(bytes.items, bytes.count - 1, &message, &error));
    hl_cursor first = hl_wire_next_batch(&message.payload);
    assert_int_equal(hl_cursor_left(&first), 3);
    assert_memory_equal(first.at, "abc", 3);
    assert_true(hl_wire_next_batch(&message.payload).bad);
    free(batch.items);
    free(bytes.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_keeps_every_field),
        cmocka_unit_test(a_capture_keeps_its_runs_and_has_no_run_0),
        cmocka_unit_test(a_message_that_is_short_or_long_is_refused),
        cmocka_unit_test(of_another_version_only_a_refusal_is_read),
        cmocka_unit_test(batches_come_apart_as_they_were_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
