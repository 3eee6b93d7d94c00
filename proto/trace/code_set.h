/* The codes that are in force at some point in a stream, and their addresses. It is what a reader who starts there must
 * be given. Its memory is bounded: beyond HL_CODE_SET_BYTES it forgets the codes that were found least lately. */
#pragma once

#include "proto/trace/code.h"

enum { HL_CODE_SET_BYTES = 64 << 20, HL_CODE_SET_CODES = 4096 };

typedef struct hl_kept_code {
    hl_code *code;
    uint32_t thread; /* Of its events. */
    int32_t pid;
    size_t bytes, ranges;
    hl_map returns; /* The addresses that follow a call. */
    uint64_t used;  /* Higher for one that was added or found later. */
    uint64_t mark;  /* The owner's. */
} hl_kept_code;

typedef struct hl_code_range {
    int32_t pid;
    uint64_t start, end;
    hl_kept_code *kept;
} hl_code_range;

/* Empty when zeroed. */
typedef struct hl_code_set {
    HL_ARRAY(hl_kept_code *) codes; /* In the order that they came. */
    HL_ARRAY(hl_code_range) ranges; /* By process and address. None overlap. */
    size_t bytes;
    uint64_t uses;
} hl_code_set;

void hl_code_set_fini(hl_code_set *set);

/* Takes over the code. Those whose addresses it takes, all of them, are forgotten. */
hl_kept_code *hl_code_set_add(hl_code_set *set, hl_code *code, int32_t pid, uint32_t thread);
void hl_code_set_forget_process(hl_code_set *set, int32_t pid);
/* The code that holds the address, or NULL. */
hl_kept_code *hl_code_set_find(hl_code_set *set, int32_t pid, uint64_t address);
/* Whether the address is in a code, just after what may be a call instruction. */
bool hl_code_set_follows_call(const hl_code_set *set, int32_t pid, uint64_t address);
