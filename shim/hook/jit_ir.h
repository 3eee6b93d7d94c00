/* Reads Halide's expressions where they lie, and prints them as proto/trace/funcs_section.h describes.
 *
 * No symbol vouches for the layout of these structs, which has been the same from Halide 14 to 21. So a pointer is
 * checked before it is followed, and anything that makes no sense sets `failed`, after which nothing more is read. */
#pragma once

#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"

#include <stdio.h>

enum { HL_IR_KIND_COUNT = 29 };

typedef struct hl_ir_reader {
    FILE *out;
    bool failed;
    bool is_14;
    uintptr_t vtables[HL_IR_KIND_COUNT];
    size_t nodes;
    uintptr_t readable_pages[128];
} hl_ir_reader;

/* Halide::Type. */
typedef struct hl_ir_type {
    uint8_t code, bits;
    uint16_t lanes;
    void *handle_type;
} hl_ir_type;

void hl_ir_reader_init(hl_ir_reader *reader, const hl_compiler *compiler, FILE *out);
/* Fails the reader unless the condition holds. Returns whether it is still good. */
bool hl_ir_expect(hl_ir_reader *reader, bool condition);
bool hl_ir_can_read(hl_ir_reader *reader, const void *address, size_t size);
/* How many elements of that size a std::vector has; 0 on failure. */
size_t hl_ir_count(hl_ir_reader *reader, const hl_cxx_vector *vector, size_t size);
/* Runs a block with `item` pointing at each element of a std::vector of that type. */
#define HL_IR_EACH(reader, type, item, vector)                                                                         \
    for (const __typeof__(type) *(item) = (const void *)(vector)->begin,                                               \
                                *item##_end = (item) + hl_ir_count(reader, vector, sizeof(type));                      \
         (item) != item##_end && !(reader)->failed; (item)++)

/* Each prints a space, and then a word or, for an expression, several. */
void hl_ir_print_name(hl_ir_reader *reader, const hl_cxx_new_string *name);
void hl_ir_print_type(hl_ir_reader *reader, const hl_ir_type *type);
void hl_ir_print_expr(hl_ir_reader *reader, const void *node);
