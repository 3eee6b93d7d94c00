#include "monitor/pipeline/workload/names.h"

#include <math.h>
#include <stdlib.h>

/* For buffers of unknown shape: an image with a few channels. */
enum { GUESSED_SIDE = 1024, GUESSED_CHANNELS = 4, GUESSED_SCALAR = 8 };
/* Among the arguments of _halide_buffer_init is the shape, which has this many numbers for each dimension. */
enum { SHAPE_ARGUMENT = 8, NUMBERS_A_DIMENSION = 4 };

static uint64_t key_of(hl_token name) {
    return hl_hash(name.text, name.length);
}

void hl_stmt_names_fini(hl_stmt_names *names) {
    hl_map_fini(&names->values);
    hl_map_fini(&names->buffers);
    free(names->shadowed.items);
    free((void *)names->given.items);
}

void hl_bind(hl_stmt_names *names, hl_token name, int node) {
    uint64_t key = key_of(name);
    HL_PUSH(names->shadowed, (hl_map_entry){key, hl_map_get(&names->values, key)});
    hl_map_set(&names->values, key, (uint64_t)node + 1);
}

void hl_unbind(hl_stmt_names *names, size_t count) {
    while (names->shadowed.count > count) {
        hl_map_entry before = names->shadowed.items[--names->shadowed.count];
        hl_map_set(&names->values, before.key, before.value);
    }
}

int hl_add_buffer(hl_stmt_names *names, hl_token name, hl_type type, int line) {
    hl_work_buffer buffer = {.name = hl_format("%.*s", (int)name.length, name.text),
                             .line = line,
                             .element_bytes = type.bits ? (int)hl_type_bytes(type) : 4,
                             .is_float = type.code == HL_FLOAT,
                             .allocations = line < 0};
    HL_PUSH(names->workload->buffers, buffer);
    HL_PUSH(names->given, NULL);
    hl_map_set(&names->buffers, key_of(name), names->given.count);
    return (int)names->given.count - 1;
}

int hl_find_buffer(hl_stmt_names *names, hl_token name, hl_type type) {
    uint64_t found = hl_map_get(&names->buffers, key_of(name));
    return found ? (int)found - 1 : hl_add_buffer(names, name, type, -1);
}

int hl_look_up(hl_stmt_names *names, hl_token name, hl_type type) {
    static const char SUFFIX[] = ".buffer";
    uint64_t found = hl_map_get(&names->values, key_of(name));
    if (found)
        return (int)found - 1;
    size_t stem = name.length - HL_MIN(name.length, sizeof SUFFIX - 1);
    hl_expr node = {.op = HL_OP_ARGUMENT, .type = type, .value = GUESSED_SCALAR, .is_guessed = true};
    if (stem && hl_token_is((hl_token){name.text + stem, name.length - stem}, SUFFIX))
        node =
            (hl_expr){.op = HL_OP_BUFFER, .buffer = hl_find_buffer(names, (hl_token){name.text, stem}, (hl_type){0})};
    int index = hl_expr_add(names->exprs, node, NULL, 0);
    hl_map_set(&names->values, key_of(name), (uint64_t)index + 1);
    return index;
}

static void bind_parameter(hl_stmt_names *names, hl_token name, const hl_call_argument *argument) {
    const hl_argument_probe *given = &argument->given;
    hl_type type = {(uint8_t)given->type_code, (uint8_t)given->type_bits};
    if (given->role == HL_ARGUMENT_SCALAR) {
        hl_expr node = {.op = HL_OP_ARGUMENT, .type = type, .value = given->value, .is_guessed = argument->varies};
        hl_bind(names, name, hl_expr_add(names->exprs, node, NULL, 0));
        return;
    }
    int index = hl_add_buffer(names, name, type, -1);
    hl_work_buffer *buffer = &names->workload->buffers.items[index];
    names->given.items[index] = argument;
    buffer->bytes = hl_argument_elements(given) * buffer->element_bytes;
    buffer->dim_count = given->dim_count;
    for (int d = 0; d < given->dim_count; d++) {
        buffer->extents[d] = given->dims[d].extent;
        buffer->strides[d] = given->dims[d].stride;
    }
}

/* Positions are surer than names, which change when a pipeline is defined again. */
void hl_bind_parameters(hl_stmt_names *names, const char *heading, const hl_call_arguments *arguments) {
    const char *list = strchr(heading, '(');
    size_t count = 1, position = 0;
    for (const char *at = list; at && *at; at++)
        count += *at == ',';
    for (const char *at = list; at && (*at == '(' || *at == ','); position++) {
        at += 1 + strspn(at + 1, " ");
        hl_token name = {at, strcspn(at, ",)")};
        char *text = hl_format("%.*s", (int)name.length, name.text);
        const hl_call_argument *argument =
            count == arguments->count ? &arguments->items[position] : hl_find_argument(arguments, text);
        if (argument)
            bind_parameter(names, name, argument);
        free(text);
        at += name.length;
    }
}

static int guess_field(hl_exprs *exprs, int dim, hl_dim_field field) {
    double stride = pow(GUESSED_SIDE, HL_MIN(dim, 2)) * pow(GUESSED_CHANNELS, HL_MAX(dim - 2, 0));
    double extent = dim < 2 ? GUESSED_SIDE : GUESSED_CHANNELS;
    return hl_expr_guess(exprs, field == HL_DIM_MIN ? 0 : field == HL_DIM_EXTENT ? extent : stride);
}

/* Of a buffer that the pipeline makes for an extern stage. One of no extent is for that stage to fill in. */
static int made_field(hl_exprs *exprs, int handle, int dim, hl_dim_field field) {
    if (exprs->nodes.items[handle].operand_count <= SHAPE_ARGUMENT)
        return guess_field(exprs, dim, field);
    int shape = hl_expr_operand(exprs, handle, SHAPE_ARGUMENT), first = dim * NUMBERS_A_DIMENSION;
    if (exprs->nodes.items[shape].operand_count < first + NUMBERS_A_DIMENSION)
        return guess_field(exprs, dim, field);
    const hl_expr *extent = &exprs->nodes.items[hl_expr_operand(exprs, shape, first + HL_DIM_EXTENT)];
    bool is_empty = extent->op == HL_OP_CONSTANT && extent->value == 0;
    return is_empty ? guess_field(exprs, dim, field) : hl_expr_operand(exprs, shape, first + (int)field);
}

int hl_buffer_field(hl_stmt_names *names, int handle, int dim, hl_dim_field field) {
    const hl_expr *node = &names->exprs->nodes.items[handle];
    if (node->op != HL_OP_BUFFER)
        return made_field(names->exprs, handle, dim, field);
    const hl_call_argument *argument = names->given.items[node->buffer];
    if (!argument || dim >= argument->given.dim_count)
        return guess_field(names->exprs, dim, field);
    const int32_t fields[] = {argument->given.dims[dim].min, argument->given.dims[dim].extent,
                              argument->given.dims[dim].stride};
    hl_expr known = {.op = HL_OP_ARGUMENT, .value = fields[field], .is_guessed = argument->varies};
    return hl_expr_add(names->exprs, known, NULL, 0);
}
