/* AArch64, by the top-level groups of its encoding. That is enough to align it with a listing, which has the rest. */
#include "monitor/pipeline/code/machine.h"

enum { TOKEN_PLAIN = HL_TOKEN_OTHER, TOKEN_MEMORY, TOKEN_SIMD, TOKEN_BRANCH, TOKEN_RETURN };
static const uint32_t NOP = 0xd503201f;

static uint64_t branch_target(uint64_t address, uint32_t word, unsigned low_bit, unsigned bits) {
    uint64_t field = word >> low_bit & ((1U << bits) - 1), sign = 1U << (bits - 1);
    return address + 4 * ((field ^ sign) - sign);
}

static void decode_branch(uint32_t word, hl_instruction *out, hl_operation *operation) {
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        operation->refers = branch_target(out->address, word, 0, 26);
        operation->token = word >> 31 ? HL_TOKEN_CALL : HL_TOKEN_JUMP;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
        operation->refers = branch_target(out->address, word, 5, word >> 25 & 1 ? 14 : 19);
        operation->token = TOKEN_BRANCH;
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
        unsigned which = word >> 21 & 3;
        operation->token = which == 0 ? HL_TOKEN_JUMP : which == 1 ? HL_TOKEN_CALL : TOKEN_RETURN;
    }
    out->traits = operation->token == HL_TOKEN_CALL                                       ? HL_INSTRUCTION_CALL
                  : operation->token == HL_TOKEN_JUMP || operation->token == TOKEN_BRANCH ? HL_INSTRUCTION_BRANCH
                                                                                          : 0;
}

static uint8_t flow_of(hl_token token) {
    return token == HL_TOKEN_JUMP  ? HL_FLOW_JUMP
           : token == TOKEN_BRANCH ? HL_FLOW_BRANCH
           : token == TOKEN_RETURN ? HL_FLOW_RETURN
                                   : HL_FLOW_NEXT;
}

static void decode(const uint8_t *bytes, size_t left, hl_code_frame *frame, hl_instruction *out,
                   hl_operation *operation) {
    (void)frame;
    uint32_t word = 0;
    out->size = (uint8_t)HL_MIN(left, 4);
    memcpy(&word, bytes, out->size);
    unsigned group = word >> 25 & 15, base = word >> 5 & 31;
    operation->token = TOKEN_PLAIN;
    if ((group & 14) == 10) {
        decode_branch(word, out, operation);
    } else if ((group & 5) == 4) {
        operation->token = TOKEN_MEMORY;
        operation->on_stack = base == 29 || base == 31;
        bool is_single = (word >> 28 & 3) == 3, is_simd = group & 2;
        bool loads = word >> 22 & (is_single && !is_simd ? 3 : 1);
        out->traits = loads ? HL_INSTRUCTION_LOAD : HL_INSTRUCTION_STORE;
    } else if ((group & 7) == 7) {
        operation->token = TOKEN_SIMD;
        out->traits = word >> 28 & 1 ? HL_INSTRUCTION_SCALAR : HL_INSTRUCTION_VECTOR;
        out->vector_bytes = (word >> 28 & 5) == 0 ? 8 : 16;
    }
    operation->flow = word == NOP || word == 0 ? HL_FLOW_PADDING : flow_of(operation->token);
}

static bool is_one_of(const char *mnemonic, const char *const *words) {
    while (*words && strcmp(mnemonic, *words) != 0)
        words++;
    return *words;
}

static bool names_simd_register(const char *operands) {
    for (const char *at = operands; *at; at += strspn(at, " ,{")) {
        if (strchr("vqdshb", *at) && at[1] >= '0' && at[1] <= '9')
            return true;
        at += strcspn(at, " ,{");
    }
    return false;
}

static hl_operation read_line(const char *mnemonic, const char *operands) {
    hl_token token = names_simd_register(operands) ? TOKEN_SIMD : TOKEN_PLAIN;
    if (is_one_of(mnemonic, (const char *[]){"b", "br", NULL}))
        token = HL_TOKEN_JUMP;
    else if (is_one_of(mnemonic, (const char *[]){"bl", "blr", NULL}))
        token = HL_TOKEN_CALL;
    else if (is_one_of(mnemonic, (const char *[]){"cbz", "cbnz", "tbz", "tbnz", NULL}) ||
             strncmp(mnemonic, "b.", 2) == 0)
        token = TOKEN_BRANCH;
    else if (strcmp(mnemonic, "ret") == 0)
        token = TOKEN_RETURN;
    else if (strncmp(mnemonic, "ld", 2) == 0 || strncmp(mnemonic, "st", 2) == 0 || strncmp(mnemonic, "prf", 3) == 0)
        token = TOKEN_MEMORY;
    return (hl_operation){.token = token,
                          .flow = strcmp(mnemonic, "nop") == 0 ? HL_FLOW_PADDING : flow_of(token),
                          .on_stack = token == TOKEN_MEMORY,
                          .is_simd = token == TOKEN_SIMD};
}

static char *format(const uint8_t *bytes, const hl_instruction *instruction, const char *remark) {
    uint32_t word = 0;
    memcpy(&word, bytes, instruction->size);
    return *remark ? hl_strdup(remark) : hl_format(".inst 0x%08x", word);
}

const hl_isa hl_isa_aarch64 = {
    .name = "aarch64",
    .comment = "//",
    .lacks = "On aarch64, the text of instructions and their spills come from Halide's listing alone, vector loads and "
             "stores are not told from scalar ones, and SVE instructions are not classified.",
    .decode = decode,
    .read = read_line,
    .format = format,
    .remarks_are_lines = true,
};
