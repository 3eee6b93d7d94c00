#include "proto/binary/checks.h"

#include "proto/base/alloc.h"

#include <string.h>

enum { NO_SLOT = -1, MAX_STEPS = 16 * HL_MAX_SLOTS, MAX_ERROR_STEPS = 32, ERROR_FUNCTION_BYTES = 128 };

hl_x86 hl_image_instruction(const hl_image *image, uint64_t address) {
    size_t available;
    const uint8_t *bytes = hl_image_bytes(image, address, &available);
    return hl_x86_decode(bytes, available);
}

bool hl_goes_to(const hl_image *image, const hl_x86 *instruction, uint64_t address, hl_callable callable) {
    uint64_t target = hl_x86_target(instruction, address);
    if (!target || (instruction->kind != HL_X86_CALL && instruction->kind != HL_X86_JUMP))
        return false;
    if (instruction->is_memory || target == callable.address)
        return target == (instruction->is_memory ? callable.slot : callable.address);
    hl_x86 stub = hl_image_instruction(image, target);
    if (stub.kind == HL_X86_NOP)
        stub = hl_image_instruction(image, target += stub.size);
    return callable.slot && stub.kind == HL_X86_JUMP && stub.is_memory && hl_x86_target(&stub, target) == callable.slot;
}

/* The string whose address the instruction takes, or NULL. */
static const char *string_of(const hl_image *image, const hl_x86 *in, uint64_t address) {
    if (in->kind == HL_X86_ADDRESS && in->base == HL_RIP)
        return hl_image_string(image, hl_x86_target(in, address));
    return in->kind == HL_X86_CONSTANT ? hl_image_string(image, (uint64_t)in->immediate) : NULL;
}

/* By its message, since it may have no symbol. */
static bool is_error_function(const hl_image *image, uint64_t address) {
    if (hl_image_instruction(image, address).kind != HL_X86_PUSH)
        return false;
    for (uint64_t at = address; at - address < ERROR_FUNCTION_BYTES; at++) {
        hl_x86 in = hl_image_instruction(image, at);
        const char *text = string_of(image, &in, at);
        if (text && strcmp(text, "Buffer argument ") == 0)
            return true;
    }
    return false;
}

/* The buffer's name, if the code at `at` reports a null one. */
static const char *reported_name(const hl_image *image, uint64_t at, uint64_t error_slot) {
    const char *name = NULL;
    for (int step = 0; step < MAX_ERROR_STEPS; step++) {
        hl_x86 in = hl_image_instruction(image, at);
        bool leaves = in.kind == HL_X86_CALL || in.kind == HL_X86_JUMP;
        if (leaves && name &&
            (hl_goes_to(image, &in, at, (hl_callable){.slot = error_slot}) ||
             (!in.is_memory && is_error_function(image, hl_x86_target(&in, at)))))
            return name;
        if (!in.kind || in.kind == HL_X86_BRANCH || in.kind == HL_X86_CALL || (leaves && in.is_memory))
            break;
        if (in.reg == HL_RSI)
            name = string_of(image, &in, at);
        at = leaves ? hl_x86_target(&in, at) : at + in.size;
    }
    return NULL;
}

/* Where the arguments are, so far into the function. */
typedef struct tracker {
    int slots[HL_X86_REGISTERS];
    int64_t stack_depth, frame_depth; /* How far rsp and rbp are below the return address, or -1. */
    int tested;                       /* The slot that the flags are of. */
} tracker;

static int slot_of_operand(const tracker *t, const hl_x86 *in) {
    if (!in->is_wide || in->base >= HL_X86_REGISTERS)
        return NO_SLOT;
    if (!in->is_memory)
        return t->slots[in->base];
    int64_t depth = in->base == HL_RSP ? t->stack_depth : in->base == HL_RBP ? t->frame_depth : -1;
    int64_t word = (in->offset - depth) / 8 - 1;
    return depth >= 0 && word >= 0 && word < HL_MAX_SLOTS - HL_REGISTER_SLOTS ? HL_REGISTER_SLOTS + (int)word : NO_SLOT;
}

/* False at an instruction that has no place among the checks. */
static bool track(tracker *t, const hl_x86 *in) {
    bool sets_register = in->kind == HL_X86_READ || in->kind == HL_X86_ADDRESS || in->kind == HL_X86_CONSTANT;
    if (in->kind == HL_X86_PUSH && t->stack_depth >= 0)
        t->stack_depth += 8;
    else if (in->kind == HL_X86_ADD && in->reg == HL_RSP && in->immediate < 0)
        t->stack_depth -= t->stack_depth >= 0 ? in->immediate : 0;
    else if (in->kind == HL_X86_AND && in->reg == HL_RSP)
        t->stack_depth = -1;
    else if (in->kind == HL_X86_TEST)
        t->tested = slot_of_operand(t, in);
    else if (sets_register && in->reg != HL_RSP)
        t->slots[in->reg] = in->kind == HL_X86_READ ? slot_of_operand(t, in) : NO_SLOT;
    else
        return in->kind == HL_X86_WRITE || in->kind == HL_X86_READ_VECTOR;
    if (sets_register && in->reg == HL_RBP)
        t->frame_depth = in->kind == HL_X86_READ && !in->is_memory && in->base == HL_RSP ? t->stack_depth : -1;
    return true;
}

hl_checks hl_read_checks(const hl_image *image, uint64_t address, uint64_t error_slot) {
    static const int ARGUMENT_REGISTERS[HL_REGISTER_SLOTS] = {HL_RDI, HL_RSI, HL_RDX, HL_RCX, HL_R8, HL_R9};
    tracker t = {.frame_depth = -1, .tested = NO_SLOT};
    for (int reg = 0; reg < HL_X86_REGISTERS; reg++)
        t.slots[reg] = NO_SLOT;
    for (int slot = 0; slot < HL_REGISTER_SLOTS; slot++)
        t.slots[ARGUMENT_REGISTERS[slot]] = slot;
    hl_checks checks = {0};
    for (uint64_t at = address, steps = 0; steps < MAX_STEPS; steps++) {
        hl_x86 in = hl_image_instruction(image, at);
        uint64_t next = at + in.size, target = hl_x86_target(&in, at);
        if (in.kind == HL_X86_BRANCH && t.tested != NO_SLOT && (in.immediate | 1) == HL_X86_IF_NOT_ZERO) {
            bool falls_if_null = in.immediate == HL_X86_IF_NOT_ZERO;
            const char *name = reported_name(image, falls_if_null ? next : target, error_slot);
            if (!name || hl_checks_has(&checks, (unsigned)t.tested))
                break;
            checks.buffers[t.tested / 64] |= UINT64_C(1) << t.tested % 64;
            if (!checks.count++ || (unsigned)t.tested > checks.last_slot)
                checks.last_slot = (unsigned)t.tested, checks.last_name = name;
            checks.reach = HL_MAX(checks.reach, HL_MAX(next, target));
            next = falls_if_null ? target : next;
        } else if (!track(&t, &in)) {
            break;
        }
        at = next;
    }
    return checks;
}
