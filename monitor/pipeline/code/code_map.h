/* What a compiled pipeline (proto/trace/code.h) comes to: its instructions, the place in the loop nest of each, and its
 * Funcs. It makes the most of whatever sections there are. Exact lines come from DWARF; else the listing's block names
 * are aligned with the machine code; else the symbols give the pipeline and its parallel loops. A map never changes,
 * so any thread may read it. */
#pragma once

#include "monitor/pipeline/stmt/stmt.h"
#include "proto/trace/code.h"

/* A node of the loop nest. A parallel loop stands where it is launched, as in the statement's outline. */
typedef struct hl_place {
    hl_stmt_kind kind; /* HL_STMT_PIPELINE, which is place 0 alone, or _PRODUCE, _PARALLEL or _LOOP. */
    char *name;        /* As in the .stmt: the pipeline's, the Func's, or a loop's such as "blur_y.s0.y.yo". */
    int outer, depth;  /* `outer` is a lower index, or -1. */
    int end;           /* The places inside it are those before this one. */
    int func;          /* Whose time this is: an index into `funcs`, or -1 for the pipeline's own checks and set-up. */
    int stage;         /* 0 for the pure definition, n for update n - 1; -1 if it is no loop. */
    int line;          /* An index into the statement's lines, so one less than an editor's number; or -1. */
} hl_place;

typedef struct hl_code_func {
    char *name;
    enum { HL_FUNC_COMPUTED, HL_FUNC_INPUT, HL_FUNC_OUTPUT } role;
    HL_ARRAY(int) producers; /* The Funcs and inputs that it loads from. */
    /* Where the compiler has mixed all its code with another Func's, as in a loop that they share: that one, which has
     * the time of both. Else -1. */
    int merged_into;
} hl_code_func;

enum {
    HL_INSTRUCTION_VECTOR = 1, /* It works on several lanes. */
    HL_INSTRUCTION_SCALAR = 2, /* It does arithmetic on one floating-point lane of a vector register. */
    HL_INSTRUCTION_SPILL = 4,  /* It saves a register on the stack for want of registers, */
    HL_INSTRUCTION_RELOAD = 8, /* or takes it from there. */
    HL_INSTRUCTION_BRANCH = 16,
    HL_INSTRUCTION_CALL = 32,
    HL_INSTRUCTION_LOAD = 64,
    HL_INSTRUCTION_STORE = 128,
    HL_INSTRUCTION_GATHER = 256, /* Or a scatter. */
};

typedef struct hl_instruction {
    uint64_t address;
    int place;       /* Or -1 where that is not known. */
    int line;        /* As in a place, but the very line where DWARF tells it. */
    int target;      /* The instruction that a direct branch or call goes to, or -1. */
    uint16_t traits; /* HL_INSTRUCTION_* */
    uint8_t size;
    uint8_t vector_bytes; /* Of its widest vector register, or 0. */
} hl_instruction;

typedef struct hl_code_map {
    hl_code *code;
    const char *name; /* The pipeline's. */
    enum { HL_KNOWS_NOTHING, HL_KNOWS_SYMBOLS, HL_KNOWS_LOOPS, HL_KNOWS_LINES } detail;
    hl_stmt stmt;                          /* Empty if there is none. */
    HL_ARRAY(hl_place) places;             /* At least one. Each comes before those inside it. */
    HL_ARRAY(hl_code_func) funcs;          /* Producers before their consumers. */
    HL_ARRAY(hl_instruction) instructions; /* By address. */
    HL_ARRAY(char *) notes;                /* Sentences for the user: what is missing or wrong, and what to do. */
    struct hl_machine_code *machine;
} hl_code_map;

/* Takes over `code`, and trusts nothing in it. */
hl_code_map *hl_code_map_new(hl_code *code);
void hl_code_map_free(hl_code_map *map);

/* The index of the instruction that holds the address, or -1. For a return address, ask for the byte before it. */
int hl_code_map_find(const hl_code_map *map, uint64_t address);
/* The Func whose storage the call of halide_malloc with that return address allocates, or -1. */
int hl_code_map_allocated(const hl_code_map *map, uint64_t caller);
/* An instruction in the syntax of Halide's listing: the mnemonic, a space, the operands, and perhaps " # " and the
 * function or label that it refers to. The caller frees it. */
char *hl_code_map_disassemble(const hl_code_map *map, int instruction);
