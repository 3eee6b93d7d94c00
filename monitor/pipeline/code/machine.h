/* The machine code of a map: its bytes and symbols, and what the other files here need to know of each instruction. */
#pragma once

#include "monitor/pipeline/code/code_map.h"

typedef enum hl_flow {
    HL_FLOW_NEXT,
    HL_FLOW_BRANCH, /* To its target or the next. */
    HL_FLOW_JUMP,   /* To its target, if it names one. */
    HL_FLOW_RETURN, /* Or a trap. */
    HL_FLOW_PADDING,
} hl_flow;

/* What an instruction has in common with its line in a listing, whatever its registers and addresses. Those below
 * HL_TOKEN_STABLE come and go with the code model. */
typedef uint16_t hl_token;
enum {
    HL_TOKEN_MOVE = 1,
    HL_TOKEN_JUMP,
    HL_TOKEN_STABLE,
    HL_TOKEN_CALL = HL_TOKEN_STABLE,
    HL_TOKEN_UNKNOWN,
    HL_TOKEN_OTHER
};

typedef struct hl_operation {
    uint64_t refers; /* The address that it branches to, calls, or has as an operand; or 0. */
    uint32_t offset; /* In the bytes. */
    uint32_t remark; /* In the remarks, or 0. */
    int allocates;   /* A Func, or -1. */
    hl_token token;
    uint8_t flow;
    bool on_stack; /* It has an operand at a fixed place in the frame. */
    bool is_simd;  /* In a listing: it has a vector register. */
} hl_operation;

typedef struct hl_code_symbol {
    uint64_t address, size;
    char *name;
    int first, end; /* Its instructions. */
} hl_code_symbol;

typedef struct hl_machine_code {
    const struct hl_isa *isa; /* NULL if it is none that we know. */
    hl_bytes bytes;
    HL_ARRAY(hl_code_symbol) symbols;  /* By address. */
    HL_ARRAY(hl_operation) operations; /* One for each of the map's instructions. */
    hl_bytes remarks;                  /* Strings from the listing, for the disassembly. */
} hl_machine_code;

/* What decoding one instruction of a function tells of those after it. Zeroed at the function's start. */
typedef struct hl_code_frame {
    unsigned copies; /* The registers that hold a copy of the stack pointer. */
} hl_code_frame;

/* An instruction set. */
typedef struct hl_isa {
    const char *name, *comment; /* As in HL_CODE_MACHINE; what starts a comment in its listings. */
    const char *lacks;          /* A note, or NULL. */
    /* Fills in all but the offset, given the address. The size is from 1 to `left`. */
    void (*decode)(const uint8_t *bytes, size_t left, hl_code_frame *frame, hl_instruction *out,
                   hl_operation *operation);
    /* Gives the token, flow, `on_stack` and `is_simd` of a line in a listing. */
    hl_operation (*read)(const char *mnemonic, const char *operands);
    /* `remark` may be "". */
    char *(*format)(const uint8_t *bytes, const hl_instruction *instruction, const char *remark);
    bool remarks_are_lines; /* It cannot disassemble, and wants the listing's whole line. */
} hl_isa;

extern const hl_isa hl_isa_x86_64, hl_isa_aarch64;

/* Gives the map its `machine` and its instructions, which have no places yet. */
void hl_machine_code_read(hl_code_map *map);
void hl_machine_code_free(hl_machine_code *machine);
/* Sorts the symbols, and gives each its instructions. */
void hl_machine_link_symbols(hl_code_map *map);
/* The symbol that starts at the address, or NULL. */
const hl_code_symbol *hl_machine_symbol(const hl_machine_code *machine, uint64_t address);

/* Adds a sentence to the map's notes. */
void hl_code_note(hl_code_map *map, const char *format, ...) HL_PRINTF(2, 3);
