#include "proto/binary/x86.h"

#include "proto/base/bytes.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, FRAME_BASE = 5, HAS_INDEX_BYTE = 4 };

typedef struct decoder {
    hl_cursor in;
    const uint8_t *start;
    unsigned rex;
    hl_x86 out;
} decoder;

static int32_t take_number(decoder *d, size_t size) {
    const uint8_t *bytes = hl_cursor_take(&d->in, size);
    int32_t number = 0;
    if (bytes && size == 1)
        number = (int32_t)(*bytes ^ 0x80U) - 0x80;
    else if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

static void take_offset(decoder *d, size_t size) {
    d->out.offset_at = (unsigned)(d->in.at - d->start);
    d->out.offset = take_number(d, size);
}

/* The ModRM byte and what follows it. An operand with an index register has no one base. */
static void take_operand(decoder *d) {
    unsigned byte = hl_cursor_byte(&d->in), mode = byte >> 6, base = byte & 7;
    d->out.reg = (int)((byte >> 3 & 7) | (d->rex & REX_R ? 8 : 0));
    d->out.is_memory = mode != 3;
    bool has_index_byte = d->out.is_memory && base == HAS_INDEX_BYTE, has_index = false;
    if (has_index_byte) {
        byte = hl_cursor_byte(&d->in);
        base = byte & 7;
        has_index = (byte >> 3 & 7) != HL_RSP || d->rex & REX_X;
    }
    d->out.base = has_index ? HL_NO_REGISTER : (int)(base | (d->rex & REX_B ? 8 : 0));
    if (mode == 0 && base == FRAME_BASE)
        d->out.base = has_index_byte ? HL_NO_REGISTER : HL_RIP;
    if (mode == 1 || mode == 2 || (mode == 0 && base == FRAME_BASE))
        take_offset(d, mode == 1 ? 1 : 4);
}

static hl_x86_kind relative(decoder *d, hl_x86_kind kind, size_t size, unsigned condition) {
    d->out.base = HL_RIP;
    d->out.immediate = condition;
    take_offset(d, size);
    return kind;
}

/* movups, movss, movsd and movaps, with or without VEX. */
static hl_x86_kind vector_move(decoder *d, unsigned opcode) {
    if (opcode != 0x10 && opcode != 0x11 && opcode != 0x28 && opcode != 0x29)
        return HL_X86_UNKNOWN;
    take_operand(d);
    d->out.reg = HL_NO_REGISTER;
    return opcode & 1 && d->out.is_memory ? HL_X86_WRITE : HL_X86_READ_VECTOR;
}

static hl_x86_kind two_bytes(decoder *d, unsigned prefix) {
    unsigned opcode = hl_cursor_byte(&d->in);
    if (opcode == 0x1e) /* endbr64 */
        return prefix == 0xf3 && hl_cursor_byte(&d->in) == 0xfa ? HL_X86_NOP : HL_X86_UNKNOWN;
    if (!prefix && (opcode & 0xf0) == 0x80)
        return relative(d, HL_X86_BRANCH, 4, opcode & 15);
    if (!prefix && (opcode & 0xf6) == 0xb6) { /* movzx, movsx */
        take_operand(d);
        d->out.is_wide = false;
        return HL_X86_READ;
    }
    return vector_move(d, opcode);
}

static hl_x86_kind with_immediate(decoder *d, size_t size) {
    enum { ADD = 0, AND = 4, SUBTRACT = 5, COMPARE = 7 };
    take_operand(d);
    int operation = d->out.reg & 7;
    int64_t immediate = take_number(d, size);
    d->out.immediate = operation == SUBTRACT ? -immediate : immediate;
    d->out.reg = d->out.base;
    if (operation == COMPARE && !immediate)
        return HL_X86_TEST;
    if (d->out.is_memory)
        return HL_X86_UNKNOWN;
    return operation == ADD || operation == SUBTRACT ? HL_X86_ADD : operation == AND ? HL_X86_AND : HL_X86_UNKNOWN;
}

static hl_x86_kind with_operand(decoder *d, unsigned opcode) {
    hl_x86 *out = &d->out;
    take_operand(d);
    int reg = out->reg;
    bool is_same = !out->is_memory && reg == out->base;
    switch (opcode) {
    case 0x31:
        return is_same ? HL_X86_CONSTANT : HL_X86_UNKNOWN;
    case 0x63:
    case 0x8a: /* Without a REX, registers 4 to 7 are the second bytes of others. */
        out->is_wide = false;
        return opcode == 0x8a && !d->rex && reg >= HL_RSP ? HL_X86_UNKNOWN : HL_X86_READ;
    case 0x85:
        return is_same ? HL_X86_TEST : HL_X86_UNKNOWN;
    case 0x88:
        return out->is_memory ? HL_X86_WRITE : HL_X86_UNKNOWN;
    case 0x89:
        if (out->is_memory)
            return HL_X86_WRITE;
        out->reg = out->base;
        out->base = reg;
        return HL_X86_READ;
    case 0x8b:
        return HL_X86_READ;
    case 0x8d:
        return out->is_memory ? HL_X86_ADDRESS : HL_X86_UNKNOWN;
    case 0xc7:
        out->immediate = take_number(d, 4);
        out->reg = out->is_memory ? HL_NO_REGISTER : out->base;
        return reg & 7 ? HL_X86_UNKNOWN : out->is_memory ? HL_X86_WRITE : HL_X86_CONSTANT;
    default:
        if (reg == 6 && out->is_memory)
            return HL_X86_PUSH_OPERAND;
        return out->base != HL_RIP ? HL_X86_UNKNOWN : reg == 2 ? HL_X86_CALL : reg == 4 ? HL_X86_JUMP : HL_X86_UNKNOWN;
    }
}

static hl_x86_kind with_register(decoder *d, hl_x86_kind kind, unsigned opcode) {
    d->out.reg = (int)((opcode & 7) | (d->rex & REX_B ? 8 : 0));
    const uint8_t *immediate = kind == HL_X86_CONSTANT ? hl_cursor_take(&d->in, d->out.is_wide ? 8 : 4) : NULL;
    if (immediate)
        memcpy(&d->out.immediate, immediate, d->out.is_wide ? 8 : 4);
    return kind;
}

static hl_x86_kind decode(decoder *d) {
    static const uint8_t WITH_OPERAND[] = {0x31, 0x63, 0x85, 0x88, 0x89, 0x8a, 0x8b, 0x8d, 0xc7, 0xff};
    unsigned opcode = hl_cursor_byte(&d->in), prefix = 0;
    if (opcode == 0xc5) { /* VEX in two bytes, whose second says nothing of the length. */
        hl_cursor_byte(&d->in);
        return vector_move(d, hl_cursor_byte(&d->in));
    }
    if (opcode == 0xc4) { /* In three, whose second has the bits of a REX inverted, and the opcode's table. */
        unsigned second = hl_cursor_byte(&d->in);
        d->rex = ~second >> 5 & 7;
        hl_cursor_byte(&d->in);
        return (second & 31) == 1 ? vector_move(d, hl_cursor_byte(&d->in)) : HL_X86_UNKNOWN;
    }
    if (opcode == 0x66 || opcode == 0xf2 || opcode == 0xf3) {
        prefix = opcode;
        opcode = hl_cursor_byte(&d->in);
    }
    if ((opcode & 0xf0) == 0x40) {
        d->rex = opcode;
        d->out.is_wide = opcode & REX_W;
        opcode = hl_cursor_byte(&d->in);
    }
    if (opcode == 0x0f)
        return two_bytes(d, prefix);
    if (prefix && !(prefix == 0xf2 && opcode == 0xff)) /* bnd jmp, which some linkers write. */
        return HL_X86_UNKNOWN;
    if ((opcode & 0xf0) == 0x50)
        return with_register(d, opcode & 8 ? HL_X86_POP : HL_X86_PUSH, opcode);
    if ((opcode & 0xf8) == 0xb8)
        return with_register(d, HL_X86_CONSTANT, opcode);
    if ((opcode & 0xf0) == 0x70)
        return relative(d, HL_X86_BRANCH, 1, opcode & 15);
    if (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb)
        return relative(d, opcode == 0xe8 ? HL_X86_CALL : HL_X86_JUMP, opcode == 0xeb ? 1 : 4, 0);
    if (opcode == 0x81 || opcode == 0x83)
        return with_immediate(d, opcode == 0x81 ? 4 : 1);
    if (memchr(WITH_OPERAND, (int)opcode, sizeof WITH_OPERAND))
        return with_operand(d, opcode);
    return opcode == 0x90 && !d->rex ? HL_X86_NOP : HL_X86_UNKNOWN;
}

hl_x86 hl_x86_decode(const uint8_t *bytes, size_t available) {
    decoder d = {hl_cursor_over(bytes, available), bytes, 0, {.reg = HL_NO_REGISTER, .base = HL_NO_REGISTER}};
    d.out.kind = decode(&d);
    d.out.size = (unsigned)(d.in.at - bytes);
    return d.in.bad || !d.out.kind ? (hl_x86){.reg = HL_NO_REGISTER, .base = HL_NO_REGISTER} : d.out;
}
