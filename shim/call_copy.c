#include "shim/call_copy.h"

#include "proto/os/machine.h"
#include "proto/os/pid.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, MAX_DIMENSIONS = 16, CANARY = 0xc5 };

typedef struct argument {
    uint64_t scalar;
    hl_buffer buffer; /* Its `host` is NULL for a scalar. */
    struct hl_dimension dimensions[MAX_DIMENSIONS];
    bool is_output;
    uintptr_t start, end; /* Of the program's memory that it spans, widened to that of the buffers that it overlaps. */
    uint8_t *saved;       /* Of an output: the host of a second copy, which no run writes. */
    /* The first of the buffers that overlap holds the memory of all. */
    uint8_t *memory;
    size_t memory_size;
} argument;

struct hl_call_copy {
    size_t count;
    void **pointers;
    argument items[];
};

static size_t element_size(const hl_buffer *buffer) {
    return (buffer->type.bits + 7U) / 8;
}

static uint64_t element_count(const hl_buffer *buffer) {
    uint64_t count = 1;
    for (int32_t d = 0; d < buffer->dimensions; d++)
        if (buffer->dim[d].extent <= 0)
            return 0;
        else if (buffer->dim[d].stride && __builtin_mul_overflow(count, (uint64_t)buffer->dim[d].extent, &count))
            return UINT64_MAX;
    return count;
}

/* Only the elements are touched, since what lies between rows or planes need not be the program's. `shape` has its
 * dimensions by rising stride, and `row` bytes are contiguous below dimension `first`. */
static void copy_rows(uint8_t *to, const uint8_t *from, const hl_buffer *shape, int32_t first, int32_t count,
                      size_t row) {
    if (count == first) {
        memcpy(to, from, row);
        return;
    }
    const struct hl_dimension *outer = &shape->dim[count - 1];
    ptrdiff_t step = (ptrdiff_t)outer->stride * (ptrdiff_t)element_size(shape);
    for (int32_t i = 0; i < (step ? outer->extent : 1); i++)
        copy_rows(to + i * step, from + i * step, shape, first, count - 1, row);
}

static int by_stride(const void *a, const void *b) {
    long left = labs(((const struct hl_dimension *)a)->stride), right = labs(((const struct hl_dimension *)b)->stride);
    return (left > right) - (left < right);
}

static void copy_elements(uint8_t *to, const uint8_t *from, const hl_buffer *buffer) {
    if (!element_count(buffer))
        return;
    struct hl_dimension sorted[MAX_DIMENSIONS];
    hl_buffer shape = *buffer;
    shape.dim = memcpy(sorted, buffer->dim, (size_t)buffer->dimensions * sizeof *sorted);
    qsort(sorted, (size_t)shape.dimensions, sizeof *sorted, by_stride);
    int32_t first = 0;
    int64_t row = 1;
    while (first < shape.dimensions && sorted[first].stride == row)
        row *= sorted[first++].extent;
    copy_rows(to, from, &shape, first, shape.dimensions, (size_t)row * element_size(buffer));
}

static bool describe_buffer(argument *copy, const hl_argument *declared, const hl_buffer *buffer, hl_error *error) {
    if (!buffer || buffer->dimensions != declared->dimensions || buffer->type.bits != declared->type.bits ||
        (buffer->dimensions && !buffer->dim))
        return hl_fail(error, "its buffer %s is not of the kind that it takes", declared->name);
    if (buffer->device || buffer->device_interface || !buffer->host)
        return hl_fail(error, "its buffer %s is on a device", declared->name);
    if (buffer->dimensions > MAX_DIMENSIONS)
        return hl_fail(error, "its buffer %s has more than %d dimensions", declared->name, MAX_DIMENSIONS);
    copy->buffer = *buffer;
    copy->buffer.dim = copy->dimensions;
    copy->is_output = declared->kind == HL_ARGUMENT_OUTPUT;
    copy->start = (uintptr_t)buffer->host;
    copy->end = copy->start + element_size(buffer);
    for (int32_t d = 0; d < buffer->dimensions; d++) {
        struct hl_dimension dimension = copy->dimensions[d] = buffer->dim[d];
        uintptr_t steps = dimension.extent > 0 ? (uintptr_t)dimension.extent - 1 : 0;
        *(dimension.stride < 0 ? &copy->start : &copy->end) +=
            steps * (uintptr_t)(intptr_t)dimension.stride * element_size(buffer);
    }
    return copy->start < copy->end || hl_fail(error, "its buffer %s is too large", declared->name);
}

static void join_overlaps(hl_call_copy *copy) {
    for (bool grew = true; grew;) {
        grew = false;
        for (argument *a = copy->items; a < copy->items + copy->count; a++) {
            for (const argument *b = copy->items; b < copy->items + copy->count; b++) {
                if (a->start >= b->end || b->start >= a->end || (a->start <= b->start && a->end >= b->end))
                    continue;
                a->start = a->start < b->start ? a->start : b->start;
                a->end = a->end > b->end ? a->end : b->end;
                grew = true;
            }
        }
    }
}

/* Linux gives memory that it does not have, and kills the process that then touches it. So this asks first. */
static bool check_room(const hl_call_copy *copy, hl_error *error) {
    double needed = 0;
    for (const argument *one = copy->items; one < copy->items + copy->count; one++) {
        if (!one->buffer.host)
            continue;
        /* At worst, each element has a page to itself. */
        double spanned = (double)(one->end - one->start), paged = (double)element_count(&one->buffer) * PAGE;
        needed += (spanned < paged ? spanned : paged) * (one->is_output ? 2 : 1);
    }
    double spare = (double)hl_memory_available() / 2;
    return needed <= spare || hl_fail(error, "a copy of its buffers takes %.0f MiB, and only %.0f MiB can be spared",
                                      needed / (1 << 20), spare / (1 << 20));
}

/* The page's worth of memory that follows a set of overlapping buffers. */
static uint8_t *margin_of(const argument *owner) {
    return owner->memory + (owner->end - owner->start / PAGE * PAGE);
}

/* The memory for a set of overlapping buffers has two halves: one for the runs, and one for what outputs held. */
static bool copy_buffer(hl_call_copy *copy, argument *one, hl_error *error) {
    argument *owner = copy->items;
    while (owner->start != one->start)
        owner++;
    uintptr_t base = one->start / PAGE * PAGE;
    if (owner == one) {
        size_t size = 2 * ((one->end - base) / PAGE + 2) * PAGE;
        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED)
            return hl_fail_errno(error, "there is no memory for a copy of its buffers");
        /* A loop that strides can be several times faster on huge pages. */
        if (one->end - one->start >= HUGE_PAGE && hl_wants_huge_pages(one->start + (one->end - one->start) / 2))
            madvise(memory, size, MADV_HUGEPAGE);
        one->memory = memory;
        one->memory_size = size;
        memset(margin_of(one), CANARY, PAGE);
    }
    const uint8_t *original = one->buffer.host;
    one->buffer.host = owner->memory + ((uintptr_t)original - base);
    one->saved = one->is_output ? one->buffer.host + owner->memory_size / 2 : NULL;
    copy_elements(one->is_output ? one->saved : one->buffer.host, original, &one->buffer);
    return true;
}

static bool fill(hl_call_copy *copy, const hl_metadata *metadata, void *const *arguments, hl_error *error) {
    for (size_t i = 0; i < copy->count; i++) {
        const hl_argument *declared = &metadata->arguments[i];
        argument *one = &copy->items[i];
        bool is_scalar = declared->kind == HL_ARGUMENT_SCALAR;
        copy->pointers[i] = is_scalar ? (void *)&one->scalar : &one->buffer;
        if (is_scalar && declared->type.bits > 8 * sizeof one->scalar)
            return hl_fail(error, "its parameter %s is of a type that hlive does not know", declared->name);
        if (is_scalar)
            memcpy(&one->scalar, arguments[i], (declared->type.bits + 7U) / 8);
        else if (!describe_buffer(one, declared, arguments[i], error))
            return false;
    }
    join_overlaps(copy);
    if (!check_room(copy, error))
        return false;
    for (argument *one = copy->items; one < copy->items + copy->count; one++)
        if (one->buffer.host && !copy_buffer(copy, one, error))
            return false;
    return true;
}

hl_call_copy *hl_call_copy_make(const hl_metadata *metadata, void *const *arguments, hl_error *error) {
    size_t count = (size_t)metadata->argument_count;
    hl_call_copy *copy = calloc(1, sizeof *copy + count * (sizeof(argument) + sizeof(void *)));
    if (!copy) {
        hl_fail(error, "there is no memory for a copy of its arguments");
        return NULL;
    }
    copy->count = count;
    copy->pointers = (void **)(copy->items + count);
    if (fill(copy, metadata, arguments, error))
        return copy;
    hl_call_copy_free(copy);
    return NULL;
}

/* An output may be an input too, or be updated in place. */
void **hl_call_copy_reset(hl_call_copy *copy) {
    for (const argument *one = copy->items; one < copy->items + copy->count; one++)
        if (one->saved)
            copy_elements(one->buffer.host, one->saved, &one->buffer);
    return copy->pointers;
}

bool hl_call_copy_was_overrun(const hl_call_copy *copy) {
    for (const argument *one = copy->items; one < copy->items + copy->count; one++)
        for (size_t i = 0; one->memory && i < PAGE; i++)
            if (margin_of(one)[i] != CANARY)
                return true;
    return false;
}

void hl_call_copy_free(hl_call_copy *copy) {
    for (size_t i = 0; copy && i < copy->count; i++)
        if (copy->items[i].memory)
            munmap(copy->items[i].memory, copy->items[i].memory_size);
    free(copy);
}
