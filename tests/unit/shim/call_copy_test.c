#include "shim/call_copy.h"
#include "tests/unit/support/test.h"

#include <sys/mman.h>

enum { PAGE = 4096, WORDS_A_PAGE = PAGE / 4 };

static hl_error error;

static const hl_argument ARGUMENTS[] = {
    {.name = "in", .kind = HL_ARGUMENT_INPUT, .dimensions = 2, .type = {HL_INT, 32}},
    {.name = "gain", .kind = HL_ARGUMENT_SCALAR, .type = {HL_INT, 16}},
    {.name = "out", .kind = HL_ARGUMENT_OUTPUT, .dimensions = 2, .type = {HL_INT, 32}},
};
static const hl_metadata METADATA = {.version = HL_METADATA_VERSION, .argument_count = 3, .arguments = ARGUMENTS};

static hl_buffer buffer_at(int32_t *host, struct hl_dimension shape[2]) {
    return (hl_buffer){.host = (uint8_t *)host, .type = {HL_INT, 32}, .lanes = 1, .dimensions = 2, .dim = shape};
}

static int32_t *element(void *argument, ptrdiff_t x, ptrdiff_t y) {
    const hl_buffer *buffer = argument;
    return (int32_t *)buffer->host + x * buffer->dim[0].stride + y * buffer->dim[1].stride;
}

static hl_call_copy *copy_of(hl_buffer *in, hl_buffer *out) {
    int16_t gain = -7;
    return hl_call_copy_make(&METADATA, (void *[]){in, &gain, out}, &error);
}

static void only_the_elements_are_read_whatever_the_strides(void **state) {
    (void)state;
    int32_t *pages = mmap(NULL, 3 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            result = 5;
    for (int32_t i = 0; i < 3 * WORDS_A_PAGE; i++)
        pages[i] = i;
    assert_int_equal(mprotect(pages + WORDS_A_PAGE, PAGE, PROT_NONE), 0);
    struct hl_dimension flipped[] = {{-3, 2, -2 * WORDS_A_PAGE, 0}, {10, 4, 3, 0}},
                        same[] = {{0, 9, 0, 0}, {0, 1, 1, 0}};
    hl_buffer in = buffer_at(pages + 2 * (ptrdiff_t)WORDS_A_PAGE + 1, flipped), out = buffer_at(&result, same);
    hl_call_copy *copy = copy_of(&in, &out);
    assert_non_null(copy);
    void **arguments = hl_call_copy_reset(copy);
    const hl_buffer *copied = arguments[0];
    assert_ptr_not_equal(copied->host, in.host);
    assert_int_equal((uintptr_t)copied->host % PAGE, (uintptr_t)in.host % PAGE);
    assert_memory_equal(copied->dim, flipped, sizeof flipped);
    for (int i = 0; i < 8; i++)
        assert_int_equal(*element(arguments[0], i % 2, i / 2), *element(&in, i % 2, i / 2));
    assert_int_equal(*(int16_t *)arguments[1], -7);
    assert_int_equal(*element(arguments[2], 8, 0), 5);
    hl_call_copy_free(copy);
    munmap(pages, 3 * (size_t)PAGE);
}

static void buffers_overlap_as_they_did_and_a_reset_undoes_a_run(void **state) {
    (void)state;
    int32_t words[] = {0, 1, 2, 3, 4, 5};
    struct hl_dimension shape[] = {{0, 2, 1, 0}, {0, 2, 2, 0}};
    hl_buffer in = buffer_at(words + 2, shape), out = buffer_at(words, shape);
    hl_call_copy *copy = copy_of(&in, &out);
    assert_non_null(copy);
    words[2] = -1; /* As the program's own run would. */
    void **arguments = hl_call_copy_reset(copy);
    *element(arguments[2], 0, 1) = 99;
    assert_int_equal(*element(arguments[0], 0, 0), 99);
    assert_int_equal(words[2], -1);
    arguments = hl_call_copy_reset(copy);
    assert_memory_equal(element(arguments[2], 0, 0), ((int32_t[]){0, 1, 2, 3, 4, 5}), sizeof words);
    hl_call_copy_free(copy);
}

static void what_cannot_be_copied_is_refused_unread(void **state) {
    (void)state;
    int32_t word = 0;
    struct hl_dimension one[] = {{0, 1, 1, 0}, {0, 1, 1, 0}}, vast[] = {{0, 1 << 22, 1, 0}, {0, 1 << 22, 1 << 22, 0}};
    hl_buffer in = buffer_at(&word, vast), out = buffer_at(&word, one);
    assert_null(copy_of(&in, &out));
    assert_non_null(strstr(error.message, "MiB can be spared"));
    in = out;
    out.device = 1;
    assert_null(copy_of(&in, &out));
    assert_string_equal(error.message, "its buffer out is on a device");
    in.dimensions = 1;
    assert_null(copy_of(&in, &out));
    assert_string_equal(error.message, "its buffer in is not of the kind that it takes");
    assert_null(copy_of(NULL, &out));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_elements_are_read_whatever_the_strides),
        cmocka_unit_test(buffers_overlap_as_they_did_and_a_reset_undoes_a_run),
        cmocka_unit_test(what_cannot_be_copied_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
