#include "monitor/pipeline/workload/blocks.h"

#include "monitor/pipeline/workload/expr_parse.h"
#include "proto/base/strings.h"

#include <stdlib.h>

enum { MOST_DEPTH = 300, MOST_JOINED_LINES = 4096 };
/* After its function, a halide_parallel_task_t has a closure, a name, semaphores and their count, then the range. */
enum { TASK_MIN = 5, TASK_EXTENT };

typedef struct block_reader {
    hl_work_blocks *blocks;
    hl_stmt_names names;
    const hl_stmt_line *lines;
    int *first_inner, *next; /* By line, or -1. */
    int depth, ends_in_minus_one, open_bounds;
} block_reader;

static void read_block(block_reader *self, hl_work_block block, hl_token counter);

static hl_work_block *block_at(const block_reader *self, int index) {
    return &self->blocks->all.items[index];
}

static hl_work_block inside(const block_reader *self, int outer, int line) {
    return (hl_work_block){.line = line, .outer = outer, .level = block_at(self, outer)->level, .condition = -1};
}

/* With no arguments, a buffer's type is told by its check: "assert(src.type == (uint32)73730, ...". */
static void read_type_check(block_reader *self, hl_expr_parser *in) {
    static const char FIELD[] = ".type";
    hl_token name = hl_parse_name(in);
    size_t stem = name.length - HL_MIN(name.length, sizeof FIELD - 1);
    if (!hl_token_is((hl_token){name.text + stem, name.length - stem}, FIELD) || !hl_parse_accept(in, "== (uint32)"))
        return;
    unsigned long packed = strtoul(in->at, NULL, 10);
    int index = hl_find_buffer(&self->names, (hl_token){name.text, stem}, (hl_type){0});
    hl_work_buffer *buffer = &self->names.workload->buffers.items[index];
    buffer->is_float = (packed & 0xff) == HL_FLOAT;
    buffer->element_bytes = (int)HL_MIN(HL_MAX((packed >> 8 & 0xff) / 8, 1), 8);
}

/* With padding, an allocation's extents are in brackets: "float32 * (8 * 8 + 3)]". Only the stars between extents have
 * blanks round them, so one of those inside brackets tells. */
static bool has_padding(const char *extents) {
    const char *star = strstr(extents, " * ");
    int open = 0;
    for (const char *at = extents; star && at < star; at++)
        open += (*at == '(') - (*at == ')');
    return open > 0;
}

/* "f[float32 * 8 * (k + 7)]" */
static void read_allocation(block_reader *self, hl_expr_parser *in, int block, int line) {
    hl_token name = hl_parse_name(in);
    hl_type type = {0};
    int lanes = 1;
    if (!hl_parse_accept(in, "[") || !hl_parse_type(hl_parse_name(in), &type, &lanes))
        return;
    HL_ARRAY(int) extents = {0};
    while (hl_parse_accept(in, "*")) {
        if (!extents.count && has_padding(in->at))
            hl_parse_accept(in, "(");
        int extent = hl_parse_operand(in);
        HL_PUSH(extents, extent);
    }
    hl_exprs *exprs = &self->blocks->exprs;
    hl_expr node = {.op = HL_OP_BUFFER, .buffer = hl_add_buffer(&self->names, name, type, line)};
    int index = hl_expr_add(exprs, node, extents.items, (int)extents.count);
    exprs->nodes.items[index].buffer = node.buffer;
    HL_PUSH(block_at(self, block)->nodes, index);
    block_at(self, block)->steering |= exprs->nodes.items[index].counters;
    free(extents.items);
}

/* Returns the last of its lines: a value with lets has one for each. */
static int read_store(block_reader *self, hl_expr_parser *in, int line) {
    hl_token name = hl_parse_name(in);
    if (!hl_parse_accept(in, "["))
        return line;
    int store = hl_parse_access(in, HL_OP_STORE, name, (hl_type){0});
    if (!hl_parse_accept(in, "="))
        return line;
    self->blocks->exprs.nodes.items[store].is_predicated =
        line && !strncmp(self->lines[line - 1].text, "predicate (", 11);
    size_t scope = self->names.shadowed.count;
    bool is_split = !in->at[strspn(in->at, " ")];
    for (int count = 0; is_split && self->next[line] >= 0 && count < MOST_JOINED_LINES; count++) {
        in->at = self->lines[line = self->next[line]].text;
        if ((is_split = hl_ends_with(in->at, " in") && hl_parse_accept(in, "let "))) {
            hl_token bound = hl_parse_name(in);
            hl_parse_accept(in, "=");
            hl_bind(&self->names, bound, hl_parse_expr(in));
        }
    }
    hl_parse_expr(in);
    hl_unbind(&self->names, scope);
    return line;
}

/* The function has the loop's counter for its second parameter, or else a range for its second and third. */
static void read_task(block_reader *self, int block, int function, hl_task_mention task) {
    const hl_exprs *exprs = &self->blocks->exprs;
    hl_expr_parser heading = {.at = strchrnul(self->lines[function].text, ',')};
    hl_token parameters[4] = {0};
    for (size_t i = 0; i < HL_COUNT(parameters) && hl_parse_accept(&heading, ","); i++)
        parameters[i] = hl_parse_name(&heading);
    bool takes_range = parameters[3].length;
    int following = exprs->nodes.items[task.call].operand_count - task.position - 1;
    hl_work_block body = inside(self, block, function);
    if (takes_range && following >= TASK_EXTENT) {
        hl_bind(&self->names, parameters[0], hl_expr_operand(exprs, task.call, task.position + TASK_MIN));
        hl_bind(&self->names, parameters[1], hl_expr_operand(exprs, task.call, task.position + TASK_EXTENT));
    } else if (!takes_range && following >= 2) {
        body.kind = HL_RUNS_IN_LOOP;
        body.is_launched = true;
        body.min = hl_expr_operand(exprs, task.call, task.position + 1);
        body.extent = hl_expr_operand(exprs, task.call, task.position + 2);
    }
    read_block(self, body, parameters[0]);
}

static void read_tasks(block_reader *self, const hl_expr_parser *in, int block, int launcher) {
    for (int function = self->first_inner[launcher]; function >= 0; function = self->next[function]) {
        const char *name = hl_stmt_function_name(self->lines[function].text);
        for (size_t i = 0; name && i < in->tasks.count; i++) {
            hl_task_mention task = in->tasks.items[i];
            if (task.call >= 0 && strcspn(name, " (") == task.function.length &&
                !memcmp(name, task.function.text, task.function.length)) {
                read_task(self, block, function, task);
                break;
            }
        }
    }
}

/* Halide 22's "for (x, 0, n + -1)" is told from a loop over all but one element by being the usual thing. */
static void note_loop_bound(block_reader *self, int bound) {
    const hl_exprs *exprs = &self->blocks->exprs;
    if (exprs->nodes.items[bound].op == HL_OP_DIVIDE)
        bound = hl_expr_operand(exprs, bound, 0);
    const hl_expr *node = &exprs->nodes.items[bound];
    self->open_bounds += node->op != HL_OP_CONSTANT;
    self->ends_in_minus_one +=
        node->op == HL_OP_ADD && exprs->nodes.items[hl_expr_operand(exprs, bound, 1)].value == -1;
}

static void read_opening(block_reader *self, hl_expr_parser *in, int outer, int line) {
    hl_work_block block = inside(self, outer, line);
    hl_stmt_kind kind = self->lines[line].kind;
    hl_token counter = {0};
    if (kind == HL_STMT_LOOP || kind == HL_STMT_PARALLEL) {
        in->at = strchrnul(in->at, '(');
        hl_parse_accept(in, "(");
        counter = (hl_token){in->at, strcspn(in->at, ",")};
        in->at += counter.length;
        hl_parse_accept(in, ",");
        block.kind = HL_RUNS_IN_LOOP;
        block.min = hl_parse_expr(in);
        hl_parse_accept(in, ",");
        block.extent = hl_parse_expr(in);
        note_loop_bound(self, block.extent);
    } else if (hl_parse_accept(in, "} else")) {
        block.kind = HL_RUNS_ELSE;
        block.condition = hl_parse_accept(in, "if ") ? hl_parse_operand(in) : -1;
    } else if (hl_parse_accept(in, "if ")) {
        block.kind = HL_RUNS_IF;
        block.condition = hl_parse_operand(in);
    }
    read_block(self, block, counter);
}

static void read_let(block_reader *self, hl_expr_parser *in) {
    hl_token name = hl_parse_name(in);
    /* A task's function takes its launcher's variables out of a closure, under the same names. */
    if (!hl_parse_accept(in, "=") || strstr(in->at, "load_typed_struct_member("))
        return;
    hl_bind(&self->names, name, hl_parse_expr(in));
    if (hl_parse_accept(in, "in"))
        hl_parse_expr(in);
}

/* Returns the last line that it took. */
static int read_line(block_reader *self, int block, int line) {
    hl_exprs *exprs = &self->blocks->exprs;
    const hl_stmt_line *text = &self->lines[line];
    hl_expr_parser in = {.names = &self->names, .at = text->text};
    int first_node = (int)exprs->nodes.count, last = line;
    bool opens = hl_ends_with(text->text, "{");
    self->blocks->of_lines[exprs->line = line] = block;
    if (opens)
        read_opening(self, &in, block, line);
    else if (hl_parse_accept(&in, "let "))
        read_let(self, &in);
    else if (text->kind == HL_STMT_ALLOCATE && hl_parse_accept(&in, "allocate "))
        read_allocation(self, &in, block, line);
    else if (hl_parse_accept(&in, "assert("))
        read_type_check(self, &in);
    else if (text->kind == HL_STMT_STORE)
        last = read_store(self, &in, line);
    else if (self->first_inner[line] >= 0)
        hl_parse_expr(&in);
    for (int node = first_node; node < (int)exprs->nodes.count && exprs->nodes.items[node].line == line; node++)
        if (exprs->nodes.items[node].op == HL_OP_LOAD || exprs->nodes.items[node].op == HL_OP_STORE)
            HL_PUSH(block_at(self, block)->nodes, node);
    if (!opens)
        read_tasks(self, &in, block, line);
    free(in.tasks.items);
    return last;
}

static void steer_outer(block_reader *self, hl_work_block *block) {
    const hl_expr *nodes = self->blocks->exprs.nodes.items;
    hl_work_block *outer = block_at(self, block->outer);
    outer->steering |= block->steering | (block->condition < 0 ? 0 : nodes[block->condition].counters);
    if (block->kind == HL_RUNS_IN_LOOP) {
        outer->steering |= nodes[block->extent].counters;
        /* What its counter steers, the start of its range does too. */
        if (block->steering >> block->level & 1) {
            outer->steering |= nodes[block->min].counters;
            block->steered_depth++;
        }
    }
    outer->steering &= (UINT64_C(2) << outer->level) - 1;
    outer->steered_depth = HL_MAX(outer->steered_depth, block->steered_depth);
}

static void read_block(block_reader *self, hl_work_block block, hl_token counter) {
    if (self->depth >= MOST_DEPTH)
        return;
    hl_exprs *exprs = &self->blocks->exprs;
    int index = (int)self->blocks->all.count;
    size_t scope = self->names.shadowed.count;
    if (block.kind == HL_RUNS_IN_LOOP && block.level == HL_EXPR_MAX_LEVELS)
        block.kind = HL_RUNS_ONCE;
    if (block.kind == HL_RUNS_IN_LOOP)
        hl_bind(&self->names, counter,
                hl_expr_add(exprs, (hl_expr){.op = HL_OP_COUNTER, .level = ++block.level}, NULL, 0));
    HL_PUSH(self->blocks->all, block);
    self->blocks->of_lines[block.line] = block.outer;
    self->depth++;
    for (int line = self->first_inner[block.line]; line >= 0; line = self->next[line])
        line = read_line(self, index, line);
    self->depth--;
    hl_unbind(&self->names, scope);
    block_at(self, index)->end = (int)self->blocks->all.count;
    if (block.outer >= 0)
        steer_outer(self, block_at(self, index));
}

void hl_work_blocks_init(hl_work_blocks *blocks, hl_workload *workload, const hl_stmt *stmt, int root,
                         const hl_call_arguments *arguments) {
    size_t count = stmt->lines.count;
    *blocks = (hl_work_blocks){.of_lines = hl_alloc(count + 1, sizeof(int))};
    block_reader self = {.blocks = blocks,
                         .names = {.exprs = &blocks->exprs, .workload = workload},
                         .lines = stmt->lines.items,
                         .first_inner = hl_alloc(count + 1, sizeof(int)),
                         .next = hl_alloc(count + 1, sizeof(int))};
    for (size_t line = 0; line < count; line++)
        blocks->of_lines[line] = self.first_inner[line] = self.next[line] = -1;
    for (int line = (int)count; line-- > 0;) {
        int outer = self.lines[line].outer;
        if (outer >= 0) {
            self.next[line] = self.first_inner[outer];
            self.first_inner[outer] = line;
        }
    }
    if (root >= 0) {
        blocks->exprs.line = root;
        hl_bind_parameters(&self.names, self.lines[root].text, arguments);
        read_block(&self, (hl_work_block){.line = root, .outer = -1, .condition = -1}, (hl_token){0});
    }
    blocks->loops_give_max = 3 * self.ends_in_minus_one > 2 * self.open_bounds;
    hl_stmt_names_fini(&self.names);
    free(self.first_inner);
    free(self.next);
}

void hl_work_blocks_fini(hl_work_blocks *blocks) {
    for (size_t i = 0; i < blocks->all.count; i++)
        free(blocks->all.items[i].nodes.items);
    free(blocks->all.items);
    free(blocks->of_lines);
    hl_exprs_fini(&blocks->exprs);
}
