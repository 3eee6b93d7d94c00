/* Decodes the few x86-64 instructions that compilers put at the start of a function, for code that cannot link a
 * disassembler. Whatever it does not know in full is HL_X86_UNKNOWN. Needs libc alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Registers, by their numbers in an instruction. */
enum { HL_RAX, HL_RCX, HL_RDX, HL_RBX, HL_RSP, HL_RBP, HL_RSI, HL_RDI, HL_R8, HL_R9, HL_R10, HL_R11 };
enum { HL_X86_REGISTERS = 16, HL_RIP = 16, HL_NO_REGISTER };
enum { HL_X86_IF_ZERO = 4, HL_X86_IF_NOT_ZERO = 5, HL_X86_MAX_SIZE = 15 };

typedef enum hl_x86_kind {
    HL_X86_UNKNOWN,
    HL_X86_NOP,
    HL_X86_PUSH, /* Of `reg`. */
    HL_X86_PUSH_OPERAND,
    HL_X86_POP,         /* Into `reg`. */
    HL_X86_READ,        /* Copies the operand into `reg`. */
    HL_X86_WRITE,       /* Copies `reg` into the operand, which is memory; or a constant or vector, if it is none. */
    HL_X86_READ_VECTOR, /* Copies the operand into a vector register. */
    HL_X86_ADDRESS,     /* lea: puts the operand's address in `reg`. */
    HL_X86_CONSTANT,    /* Puts `immediate` in `reg`. */
    HL_X86_ADD,         /* Adds `immediate` to `reg`. */
    HL_X86_AND,         /* Masks `reg` with `immediate`. */
    HL_X86_TEST,        /* Compares the operand with zero. */
    /* These go to the operand's address or, if `is_memory`, to the address that lies there. */
    HL_X86_BRANCH, /* On the condition `immediate`. */
    HL_X86_JUMP,
    HL_X86_CALL,
} hl_x86_kind;

typedef struct hl_x86 {
    hl_x86_kind kind;
    unsigned size;
    bool is_wide; /* It works on all 64 bits. */
    int reg;
    /* The operand: the register `base`, or the memory `offset` bytes from it. HL_RIP is the instruction's end. */
    bool is_memory;
    int base;
    int32_t offset;
    unsigned offset_at; /* Where that lies in the instruction, if `base` is HL_RIP. */
    int64_t immediate;
} hl_x86;

/* Reads no more than the instruction, and no more than `available` bytes. */
hl_x86 hl_x86_decode(const uint8_t *bytes, size_t available);

/* What the operand of the instruction at `address` stands for, if its base is HL_RIP. */
static inline uint64_t hl_x86_target(const hl_x86 *instruction, uint64_t address) {
    return address + instruction->size + (uint64_t)(int64_t)instruction->offset;
}
