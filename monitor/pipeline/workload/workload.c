#include "monitor/pipeline/workload/blocks.h"

#include <math.h>
#include <stdlib.h>

/* The module's first line has its target, such as "x86-64-linux-avx-avx2-sse41". */
static void read_target(hl_workload *workload, const hl_stmt *stmt) {
    const char *target = "";
    for (size_t i = 0; i < stmt->lines.count; i++)
        if (!strncmp(stmt->lines.items[i].text, "module name=", 12) && strstr(stmt->lines.items[i].text, "target="))
            target = strstr(stmt->lines.items[i].text, "target=");
    bool has_avx512 = strstr(target, "-avx512") || strstr(target, "-avx10");
    workload->vector_bytes = has_avx512 ? 64 : strstr(target, "-avx") ? 32 : 16;
    workload->vector_registers = has_avx512 || strstr(target, "=arm-64") ? 32 : 16;
}

/* The line of the loop at that level around a block, or -1. */
static int loop_at(const hl_work_blocks *blocks, int index, int level) {
    for (; index >= 0; index = blocks->all.items[index].outer)
        if (blocks->all.items[index].kind == HL_RUNS_IN_LOOP && blocks->all.items[index].level == level)
            return blocks->all.items[index].line;
    return -1;
}

static void count_selection(hl_workload *workload, const hl_work_blocks *blocks, int block, int condition) {
    const hl_expr *node = &blocks->exprs.nodes.items[condition];
    int loop =
        node->uses_data || node->counters != UINT64_C(1) << node->level ? -1 : loop_at(blocks, block, node->level);
    if (loop >= 0)
        workload->lines.items[loop].selections += blocks->all.items[block].executions;
}

static void describe_lines(hl_workload *workload, const hl_work_blocks *blocks, const hl_stmt *stmt) {
    hl_work_line *lines = workload->lines.items;
    int *productions = hl_alloc(blocks->all.count + 1, sizeof *productions);
    for (size_t i = 0; i < blocks->all.count; i++) {
        const hl_work_block *block = &blocks->all.items[i];
        bool produces = stmt->lines.items[block->line].kind == HL_STMT_PRODUCE;
        productions[i] = produces ? block->line : block->outer < 0 ? -1 : productions[block->outer];
        lines[block->line].is_guessed = block->is_guessed;
        if (block->kind == HL_RUNS_IN_LOOP) {
            lines[block->line].trips = block->executions;
            lines[block->line].has_constant_extent = blocks->exprs.nodes.items[block->extent].op == HL_OP_CONSTANT;
        }
        if (block->condition >= 0)
            count_selection(workload, blocks, block->outer, block->condition);
    }
    for (size_t line = 0; line < stmt->lines.count; line++) {
        int index = blocks->of_lines[line];
        const hl_work_block *block = index < 0 ? NULL : &blocks->all.items[index];
        lines[line].executions = block ? block->executions : 0;
        lines[line].is_guessed |= block && block->is_guessed;
        lines[line].loop = block ? loop_at(blocks, index, block->level) : -1;
        lines[line].production = block ? productions[index] : -1;
    }
    free(productions);
}

static void count_operation(hl_workload *workload, const hl_exprs *exprs, int index) {
    const hl_expr *node = &exprs->nodes.items[index];
    const hl_expr *last = &exprs->nodes.items[hl_expr_operand(exprs, index, node->operand_count - 1)];
    /* A comparison works at its operands' width, and a cast or a reduction at the wider of the two. */
    bool is_float = node->type.code == HL_FLOAT || last->type.code == HL_FLOAT;
    if (!node->uses_data && !is_float)
        return;
    bool is_shuffle = node->op == HL_OP_SHUFFLE;
    double lanes = HL_MAX(node->lanes, last->lanes);
    double size = (double)HL_MAX(hl_type_bytes(node->type), is_shuffle ? 0 : hl_type_bytes(last->type));
    hl_work_line *line = &workload->lines.items[node->line];
    double times = line->executions * (node->op == HL_OP_INTRINSIC ? node->value : 1);
    double instructions = times * ceil(lanes * size / workload->vector_bytes);
    line->ops.count += is_shuffle ? 0 : times * lanes;
    line->ops.bytes += is_shuffle ? 0 : times * lanes * size;
    line->ops.instructions += instructions;
    line->ops.floats += is_float && !is_shuffle ? instructions : 0;
    line->ops.calls += node->op == HL_OP_LIBM ? times * lanes : 0;
}

void hl_workload_init(hl_workload *workload, const hl_stmt *stmt, int root, const hl_call_arguments *arguments) {
    *workload = (hl_workload){0};
    HL_RESERVE(workload->lines, stmt->lines.count + 1);
    workload->lines.count = stmt->lines.count;
    read_target(workload, stmt);
    hl_work_blocks blocks;
    hl_work_blocks_init(&blocks, workload, stmt, root, arguments);
    hl_work_blocks_walk(&blocks, workload);
    describe_lines(workload, &blocks, stmt);
    for (int i = 0; (size_t)i < blocks.exprs.nodes.count; i++) {
        const hl_expr *node = &blocks.exprs.nodes.items[i];
        if (node->op >= HL_OP_SHUFFLE && node->operand_count)
            count_operation(workload, &blocks.exprs, i);
        if ((node->op == HL_OP_SELECT || node->op == HL_OP_MUX) && blocks.of_lines[node->line] >= 0)
            count_selection(workload, &blocks, blocks.of_lines[node->line], hl_expr_operand(&blocks.exprs, i, 0));
    }
    hl_work_blocks_fini(&blocks);
}

void hl_workload_fini(hl_workload *workload) {
    for (size_t i = 0; i < workload->buffers.count; i++)
        free(workload->buffers.items[i].name);
    free(workload->buffers.items);
    free(workload->lines.items);
    free(workload->accesses.items);
}
