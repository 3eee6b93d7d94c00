#include "monitor/pipeline/code/listing.h"

#include "monitor/pipeline/code/names.h"
#include "monitor/text/lines.h"

#include <ctype.h>
#include <stdlib.h>

static const char BLANKS[] = " \t";
enum { MAX_LOOP_DEPTH = 200 };

typedef struct loop_comment {
    uint64_t header, outer; /* Hashes of labels, or 0. */
} loop_comment;

typedef struct reader {
    hl_listing *listing;
    const hl_isa *isa;
    const char *announced; /* The name in the last ".type NAME,@function". */
    const char *weak;      /* The last that was declared so, as the runtime's functions are. */
    hl_listed_function function;
    bool is_runtime;
    hl_map labels;                /* From the hash of "BB3_7" to its block plus 1. */
    hl_map held;                  /* From the hash of a register or stack slot to the symbol whose address it holds. */
    HL_ARRAY(loop_comment) loops; /* Of the function's blocks. */
} reader;

static char *after(char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static uint64_t hash_of_label(const char *label) {
    return hl_hash(label, strcspn(label, " \t:"));
}

static int block_of(const reader *in, uint64_t label) {
    return (int)hl_map_get(&in->labels, label) - 1;
}

/* In place. A name with odd characters is in quotes, and has "\XX" for some. */
static char *unquote(char *name) {
    if (*name != '"')
        return name;
    char *out = name;
    for (const char *at = name + 1; *at && *at != '"'; at++) {
        if (*at == '\\' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *out++ = (char)strtol((const char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        } else {
            *out++ = *at;
        }
    }
    *out = 0;
    return name;
}

static void add_block(reader *in, const char *label) {
    hl_listing *listing = in->listing;
    int first = (int)listing->instructions.count;
    HL_PUSH(listing->blocks, (hl_listing_block){"", label, first, first, .loop = -1, .outer_loop = -1, .place = -1});
    HL_PUSH(in->loops, (loop_comment){0});
    if (*label)
        hl_map_set(&in->labels, hash_of_label(label + 2), listing->blocks.count);
}

/* Whatever the comments say, each block's chain of loops ends, and soon. */
static void link_loops(reader *in) {
    hl_listing_block *blocks = in->listing->blocks.items;
    int first = in->function.first_block, end = in->function.end_block;
    for (int b = first; b < end; b++) {
        const loop_comment *comment = &in->loops.items[b - first];
        int header = blocks[b].loop == b ? block_of(in, comment->outer) : block_of(in, comment->header);
        if (header >= 0 && blocks[header].loop == header)
            *(blocks[b].loop == b ? &blocks[b].outer_loop : &blocks[b].loop) = header;
    }
    for (int b = first; b < end; b++) {
        int depth = 0;
        for (int up = blocks[b].outer_loop; up >= 0 && depth <= MAX_LOOP_DEPTH; up = blocks[up].outer_loop)
            depth++;
        if (depth > MAX_LOOP_DEPTH)
            blocks[b].outer_loop = -1;
    }
}

static void end_function(reader *in) {
    hl_listing *listing = in->listing;
    hl_listed_function *function = &in->function;
    if (!function->name)
        return;
    function->end_block = (int)listing->blocks.count;
    function->end = (int)listing->instructions.count;
    for (int i = function->first; i < function->end; i++) {
        hl_listed_instruction *instruction = &listing->instructions.items[i];
        const char *label = instruction->flow == HL_FLOW_NEXT ? NULL : strstr(instruction->operands, ".LBB");
        instruction->target = label ? block_of(in, hash_of_label(label + 2)) : -1;
    }
    link_loops(in);
    if (function->end > function->first && (function->has_halide_names || !in->is_runtime)) {
        HL_PUSH(listing->functions, *function);
    } else {
        listing->blocks.count = (size_t)function->first_block;
        listing->instructions.count = (size_t)function->first;
    }
    *function = (hl_listed_function){0};
    in->loops.count = 0;
    hl_map_fini(&in->labels);
    hl_map_fini(&in->held);
}

static void read_comment(reader *in, char *comment) {
    hl_listing *listing = in->listing;
    char *rest;
    if (after(comment, "%bb."))
        add_block(in, "");
    if (!in->loops.count)
        return;
    hl_listing_block *block = &listing->blocks.items[listing->blocks.count - 1];
    loop_comment *loop = &in->loops.items[in->loops.count - 1];
    if (block->end > block->first)
        return;
    if (after(comment, "%bb.")) {
        comment = strstr(comment, in->isa->comment);
        if (!comment)
            return;
        comment += strlen(in->isa->comment);
        comment += strspn(comment, BLANKS);
    }
    if (*comment == '%') {
        block->name = unquote(comment + 1);
        in->function.has_halide_names |= hl_block_name_read(block->name).kind != HL_BLOCK_PLAIN;
    } else if ((rest = after(comment, "in Loop: Header="))) {
        loop->header = hash_of_label(rest);
    } else if ((rest = after(comment, "Parent Loop "))) {
        loop->outer = hash_of_label(rest); /* The innermost comes last. */
    } else if (after(comment, "=>")) {
        block->loop = (int)listing->blocks.count - 1;
    }
}

/* Of "halide_malloc@PLT", "$f@GOTOFF, %rax", "f(%rip), %rsi" and the like; NULL for a constant's label. */
static char *symbol_in(char *operands) {
    char *name = operands + strspn(operands, "*$");
    bool is_symbol = (isalpha((unsigned char)*name) || *name == '_') && !after(name, "_GLOBAL_OFFSET_TABLE_");
    return is_symbol ? name : NULL;
}

/* What any register in an operand holds, or the stack slot that it is. */
static const char *held_in(const reader *in, const char *operand, size_t length) {
    uint64_t symbol = hl_map_get(&in->held, hl_hash(operand, length));
    for (size_t at = length; !symbol && at-- > 0;)
        if (operand[at] == '%')
            symbol = hl_map_get(&in->held, hl_hash(operand + at, strcspn(operand + at, ",)")));
    return (const char *)symbol;
}

/* The large code model calls through registers, so the addresses of symbols are followed through moves. */
static void follow_symbols(reader *in, hl_listed_instruction *instruction, char *operands) {
    instruction->symbol = symbol_in(operands);
    if (instruction->token == HL_TOKEN_CALL && !instruction->symbol) {
        instruction->symbol = *operands == '*' ? held_in(in, operands + 1, strlen(operands + 1)) : NULL;
    } else if (instruction->token == HL_TOKEN_MOVE) {
        const char *comma = strstr(operands, ", ");
        if (comma && (instruction->symbol || in->held.count)) {
            const char *symbol =
                instruction->symbol ? instruction->symbol : held_in(in, operands, (size_t)(comma - operands));
            hl_map_set(&in->held, hl_hash(comma + 2, strlen(comma + 2)), (uint64_t)symbol);
        }
    } else if (instruction->token != HL_TOKEN_CALL) {
        instruction->symbol = NULL;
    }
}

/* Ends the first word, and gives what follows it. */
static char *split_word(char *text) {
    char *rest = text + strcspn(text, BLANKS);
    if (*rest)
        *rest++ = 0;
    return rest + strspn(rest, BLANKS);
}

static void read_instruction(reader *in, char *mnemonic, const char *comment) {
    hl_listing *listing = in->listing;
    char *operands = split_word(mnemonic);
    /* A prefix is part of the instruction that follows. */
    if (strcmp(mnemonic, "lock") == 0 || *mnemonic == '{') {
        mnemonic = operands;
        operands = split_word(mnemonic);
        if (!*mnemonic)
            return;
    }
    hl_operation operation = in->isa->read(mnemonic, operands);
    if (operation.flow == HL_FLOW_PADDING)
        return;
    if (!in->loops.count)
        add_block(in, "");
    hl_listed_instruction instruction = {mnemonic,
                                         operands,
                                         .block = (int)listing->blocks.count - 1,
                                         .token = operation.token,
                                         .flow = operation.flow,
                                         .on_stack = operation.on_stack,
                                         .is_simd = operation.is_simd,
                                         .line = -1};
    if (isdigit((unsigned char)*comment))
        instruction.traits = (strstr(comment, " Spill") ? HL_INSTRUCTION_SPILL : 0) |
                             (strstr(comment, " Reload") ? HL_INSTRUCTION_RELOAD : 0);
    follow_symbols(in, &instruction, operands);
    HL_PUSH(listing->instructions, instruction);
    listing->blocks.items[instruction.block].end++;
}

static void read_label(reader *in, char *label) {
    label = unquote(label);
    if (in->announced && strcmp(label, in->announced) == 0) {
        end_function(in);
        in->function = (hl_listed_function){label, .first_block = (int)in->listing->blocks.count,
                                            .first = (int)in->listing->instructions.count};
        in->is_runtime = hl_is_runtime_symbol(label) || (in->weak && strcmp(label, in->weak) == 0);
    } else if (after(label, ".Lfunc_end")) {
        end_function(in);
    } else if (in->function.name && after(label, ".LBB")) {
        add_block(in, label);
    }
}

static void read_line(reader *in, char *line) {
    line += strspn(line, BLANKS);
    char *rest = after(line, ".type");
    if (rest) {
        char *comma = strrchr(rest, ',');
        if (comma && strstr(comma, "function")) {
            *comma = 0;
            in->announced = unquote(rest + strspn(rest, BLANKS));
        }
        return;
    }
    if ((rest = after(line, ".weak"))) {
        rest += strspn(rest, BLANKS);
        split_word(rest);
        in->weak = rest;
    }
    if (*line == '.' && line[1] != 'L')
        return;
    char *comment = strstr(line, in->isa->comment), *end = comment ? comment : line + strlen(line);
    comment = comment ? comment + strlen(in->isa->comment) : end;
    comment += strspn(comment, BLANKS);
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    *end = 0;
    if (end > line && end[-1] == ':') {
        end[-1] = 0;
        read_label(in, line);
    } else if (end > line) {
        if (in->function.name && *line != '.')
            read_instruction(in, line, comment);
        return;
    }
    if (in->function.name)
        read_comment(in, comment);
}

void hl_listing_read(hl_listing *listing, const char *text, const hl_isa *isa) {
    *listing = (hl_listing){.text = hl_strdup(text)};
    reader in = {listing, isa, .announced = NULL};
    char *rest = listing->text;
    for (char *line; (line = hl_next_line(&rest));)
        read_line(&in, line);
    end_function(&in);
    free(in.loops.items);
}

void hl_listing_fini(hl_listing *listing) {
    free(listing->text);
    free(listing->functions.items);
    free(listing->blocks.items);
    free(listing->instructions.items);
    *listing = (hl_listing){0};
}
