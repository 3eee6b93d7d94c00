/* x86-64, through Zydis. Its mnemonics are Intel's, and a listing has AT&T's as LLVM spells them. */
#include "monitor/pipeline/code/machine.h"
#include "proto/base/strings.h"

#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdlib.h>

static ZydisDecoder decoder;
static ZydisFormatter formatter;
static hl_map mnemonics; /* From the hash of a spelling to its ZydisMnemonic. */

/* LLVM's spellings and Zydis's. The disassembly uses LLVM's too, where it has only one. */
static const char *const RENAMED[][2] = {
    {"je", "jz"},         {"jne", "jnz"},       {"ja", "jnbe"},       {"jae", "jnb"},       {"jg", "jnle"},
    {"jge", "jnl"},       {"sete", "setz"},     {"setne", "setnz"},   {"seta", "setnbe"},   {"setae", "setnb"},
    {"setg", "setnle"},   {"setge", "setnl"},   {"cmove", "cmovz"},   {"cmovne", "cmovnz"}, {"cmova", "cmovnbe"},
    {"cmovae", "cmovnb"}, {"cmovg", "cmovnle"}, {"cmovge", "cmovnl"}, {"cltq", "cdqe"},     {"cltd", "cdq"},
    {"cqto", "cqo"},      {"cwtl", "cwde"},     {"cwtd", "cwd"},      {"cbtw", "cbw"},      {"movslq", "movsxd"},
};
static const char *const ALIASES[][2] = {
    {"movabs", "mov"},   {"movzb", "movzx"},  {"movzw", "movzx"},  {"movsbw", "movsx"},
    {"movsbl", "movsx"}, {"movsbq", "movsx"}, {"movswl", "movsx"}, {"movswq", "movsx"},
};

static ZydisMnemonic lookup(const char *spelling, size_t length) {
    return (ZydisMnemonic)hl_map_get(&mnemonics, hl_hash(spelling, length));
}

static void add_spellings(const char *const (*pairs)[2], size_t count) {
    for (size_t i = 0; i < count; i++)
        hl_map_set(&mnemonics, hl_hash(pairs[i][0], strlen(pairs[i][0])), lookup(pairs[i][1], strlen(pairs[i][1])));
}

static void set_up_once(void) {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_BASE, ZYDIS_NUMERIC_BASE_DEC);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_BASE, ZYDIS_NUMERIC_BASE_DEC);
    static const ZydisFormatterProperty paddings[] = {
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < HL_COUNT(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    for (unsigned mnemonic = 1; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const char *spelling = ZydisMnemonicGetString(mnemonic);
        hl_map_set(&mnemonics, hl_hash(spelling, strlen(spelling)), mnemonic);
    }
    add_spellings(RENAMED, HL_COUNT(RENAMED));
    add_spellings(ALIASES, HL_COUNT(ALIASES));
}

static void set_up(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_once);
}

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Comparisons of vectors, for which LLVM spells the predicate into the mnemonic, are all one. */
static bool is_vector_comparison(const char *spelling) {
    const char *rest = spelling + (*spelling == 'v');
    return has_prefix(rest, "pcmp") || (has_prefix(rest, "cmp") && strlen(rest) > 4 && rest[3] != 'x');
}

static void classify(ZydisMnemonic mnemonic, unsigned vector_bytes, hl_operation *out) {
    const char *spelling = ZydisMnemonicGetString(mnemonic);
    if (is_vector_comparison(spelling))
        mnemonic = ZYDIS_MNEMONIC_CMPPS;
    /* Three bits are left for the width. */
    _Static_assert(ZYDIS_MNEMONIC_MAX_VALUE + HL_TOKEN_OTHER < 1 << 13, "a token must hold a mnemonic");
    out->token = (hl_token)((HL_TOKEN_OTHER + mnemonic) | vector_bytes / 16 << 13);
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_INVALID:
        out->token = HL_TOKEN_UNKNOWN;
        break;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        out->token = HL_TOKEN_MOVE;
        break;
    case ZYDIS_MNEMONIC_CALL:
        out->token = HL_TOKEN_CALL;
        break;
    case ZYDIS_MNEMONIC_JMP:
        out->token = HL_TOKEN_JUMP;
        out->flow = HL_FLOW_JUMP;
        break;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD2:
        out->flow = HL_FLOW_RETURN;
        break;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        out->flow = HL_FLOW_PADDING;
        break;
    default:
        out->flow = *spelling == 'j' ? HL_FLOW_BRANCH : HL_FLOW_NEXT;
    }
}

static hl_operation read_line(const char *spelling, const char *operands) {
    set_up();
    size_t length = strlen(spelling);
    ZydisMnemonic mnemonic = is_vector_comparison(spelling) ? ZYDIS_MNEMONIC_CMPPS : lookup(spelling, length);
    if (!mnemonic && length > 1 && strchr("bwlqxyz", spelling[length - 1]))
        mnemonic = lookup(spelling, length - 1);
    unsigned vector_bytes = 0;
    hl_operation out = {0};
    for (const char *at = operands; (at = strchr(at, '%')); at++) {
        if (at[1] >= 'x' && at[1] <= 'z' && at[2] == 'm')
            vector_bytes = HL_MAX(vector_bytes, 16U << (at[1] - 'x'));
        out.on_stack |= has_prefix(at, "%rsp)") || has_prefix(at, "%rbp)") || has_prefix(at, "%rbx)");
    }
    out.is_simd = vector_bytes;
    classify(mnemonic, vector_bytes, &out);
    return out;
}

static unsigned vector_bytes_of(ZydisRegister reg) {
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    return class == ZYDIS_REGCLASS_XMM ? 16 : class == ZYDIS_REGCLASS_YMM ? 32 : class == ZYDIS_REGCLASS_ZMM ? 64 : 0;
}

/* LLVM addresses a frame from one of these two where the stack pointer will not do. */
static unsigned frame_bit(ZydisRegister reg) {
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return reg == ZYDIS_REGISTER_RBP ? 1 : reg == ZYDIS_REGISTER_RBX ? 2 : 0;
}

static void follow_frame(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                         hl_code_frame *frame) {
    /* After an epilogue's `pop` more of the function may follow. */
    if (!decoded->operand_count_visible || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        !(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) || decoded->mnemonic == ZYDIS_MNEMONIC_POP)
        return;
    frame->copies &= ~frame_bit(operands[0].reg.value);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands[1].reg.value == ZYDIS_REGISTER_RSP)
        frame->copies |= frame_bit(operands[0].reg.value);
}

static unsigned lane_traits(const char *spelling) {
    const char *rest = spelling + (*spelling == 'v');
    if (has_prefix(rest, "mov"))
        return hl_ends_with(rest, "ss") || hl_ends_with(rest, "sd") || strlen(rest) == 4 ? 0 : HL_INSTRUCTION_VECTOR;
    if (has_prefix(rest, "pextr") || has_prefix(rest, "pinsr") || has_prefix(rest, "extractps") ||
        has_prefix(rest, "insertps"))
        return 0; /* They move one lane. */
    if (has_prefix(rest, "cvt"))
        return strstr(rest, "2s") || strstr(rest, "2us") ? HL_INSTRUCTION_SCALAR : HL_INSTRUCTION_VECTOR;
    bool scalar = *rest != 'p' && !has_prefix(rest, "broadcast") &&
                  (hl_ends_with(rest, "ss") || hl_ends_with(rest, "sd") || hl_ends_with(rest, "sh"));
    return scalar ? HL_INSTRUCTION_SCALAR : HL_INSTRUCTION_VECTOR;
}

static void read_memory_operand(const ZydisDecodedOperand *operand, bool moves_register, const hl_code_frame *frame,
                                hl_instruction *out, hl_operation *operation) {
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return;
    bool loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    bool stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    out->traits |= (loads ? HL_INSTRUCTION_LOAD : 0) | (stores ? HL_INSTRUCTION_STORE : 0);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        out->traits |= HL_INSTRUCTION_GATHER;
    operation->on_stack = operand->mem.index == ZYDIS_REGISTER_NONE &&
                          (operand->mem.base == ZYDIS_REGISTER_RSP || frame->copies & frame_bit(operand->mem.base));
    /* A guess, which a listing corrects: a small allocation on the stack looks the same. */
    if (operation->on_stack && (loads || moves_register))
        out->traits |= stores ? HL_INSTRUCTION_SPILL : HL_INSTRUCTION_RELOAD;
}

static void decode(const uint8_t *bytes, size_t left, hl_code_frame *frame, hl_instruction *out,
                   hl_operation *operation) {
    set_up();
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, left, &decoded)) ||
        ZYAN_FAILED(
            ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, decoded.operand_count_visible))) {
        out->size = 1;
        operation->flow = HL_FLOW_PADDING;
        return;
    }
    out->size = decoded.length;
    unsigned count = decoded.operand_count_visible;
    for (unsigned i = 0; i < count && decoded.mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        ZydisRegister reg = ZYDIS_REGISTER_NONE;
        ZyanU64 address;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            reg = operand->reg.value;
        } else if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operand, out->address, &address))) {
            operation->refers = address;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && decoded.raw.imm[0].size == 64) {
            operation->refers = operand->imm.value.u;
        }
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            reg = operand->mem.index;
            read_memory_operand(operand, operands[count - 1].type == ZYDIS_OPERAND_TYPE_REGISTER, frame, out,
                                operation);
        }
        out->vector_bytes = (uint8_t)HL_MAX(out->vector_bytes, vector_bytes_of(reg));
    }
    follow_frame(&decoded, operands, frame);
    classify(decoded.mnemonic, out->vector_bytes, operation);
    if (out->vector_bytes)
        out->traits |= (uint16_t)lane_traits(ZydisMnemonicGetString(decoded.mnemonic));
    if (operation->flow == HL_FLOW_BRANCH || operation->flow == HL_FLOW_JUMP)
        out->traits |= HL_INSTRUCTION_BRANCH;
    if (operation->token == HL_TOKEN_CALL)
        out->traits |= HL_INSTRUCTION_CALL;
}

static char *format(const uint8_t *bytes, const hl_instruction *instruction, const char *remark) {
    set_up();
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[256];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, instruction->size, &decoded, operands)) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands, decoded.operand_count_visible, text,
                                                    sizeof text, instruction->address, NULL)))
        return hl_format(".byte 0x%02x", *bytes);
    /* Zydis puts a size after a vector's mnemonic too, and leaves out the star of an indirect branch. */
    const char *mnemonic = ZydisMnemonicGetString(decoded.mnemonic), *rest = text + strcspn(text, " ");
    bool respell = instruction->vector_bytes && has_prefix(text, mnemonic);
    for (size_t i = 0; i < HL_COUNT(RENAMED) && !respell; i++) {
        respell = strcmp(mnemonic, RENAMED[i][1]) == 0 && has_prefix(text, mnemonic);
        mnemonic = respell ? RENAMED[i][0] : mnemonic;
    }
    bool is_indirect = instruction->traits & (HL_INSTRUCTION_BRANCH | HL_INSTRUCTION_CALL) && *rest &&
                       operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && !strchr(rest, '*');
    return hl_format("%.*s%s%s%s%s", respell ? (int)strlen(mnemonic) : (int)(rest - text), respell ? mnemonic : text,
                     is_indirect ? " *" : "", rest + is_indirect, *remark ? " # " : "", remark);
}

const hl_isa hl_isa_x86_64 = {.name = "x86-64", .comment = "#", .decode = decode, .read = read_line, .format = format};
