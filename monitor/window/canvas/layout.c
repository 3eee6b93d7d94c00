#include "monitor/window/canvas/layout.h"

#include "proto/base/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A column a stage reads better than a folded graph, and is worth pictures this much smaller. */
#define LAYERED_WORTH 0.68

typedef struct vertex {
    HL_ARRAY(uint32_t) sources;
    size_t next_source;
    bool reached, feeds;
    size_t position; /* In dataflow order. */
    int to_end;      /* The most links from here to an output. */
} vertex;

typedef struct block {
    int columns, rows;
} block;

static double cell_size(block size, double shape) {
    return fmin(shape / size.columns, 1.0 / size.rows);
}

/* Depth first from each output, so that a Func comes just before the first that needs it. Cycles are cut. */
static void sort_by_flow(vertex *vertices, size_t count, uint32_t *order) {
    uint32_t *stack = hl_alloc(count, sizeof *stack);
    size_t done = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        vertex *root = &vertices[i % count];
        if (root->reached || (i < count && root->feeds))
            continue;
        root->reached = true;
        stack[0] = (uint32_t)(i % count);
        for (size_t depth = 1; depth;) {
            vertex *top = &vertices[stack[depth - 1]];
            if (top->next_source == top->sources.count) {
                top->position = done;
                order[done++] = stack[--depth];
                continue;
            }
            uint32_t source = top->sources.items[top->next_source++];
            if (!vertices[source].reached)
                stack[depth++] = source;
            vertices[source].reached = true;
        }
    }
    free(stack);
}

static uint64_t key_of(int column, int row) {
    return (uint64_t)column << 32 | (uint32_t)row;
}

/* Each node goes as far right as its consumers allow, and level with the nearest of them if that place is free. */
static block layer(vertex *vertices, size_t count, const uint32_t *order, hl_slot *places) {
    block size = {1, 1};
    for (size_t i = count; i--;) {
        const vertex *consumer = &vertices[order[i]];
        size.columns = HL_MAX(size.columns, consumer->to_end + 1);
        for (size_t s = 0; s < consumer->sources.count; s++) {
            vertex *source = &vertices[consumer->sources.items[s]];
            if (source->position < i)
                source->to_end = HL_MAX(source->to_end, consumer->to_end + 1);
        }
    }
    int *next_row = hl_alloc((size_t)size.columns, sizeof *next_row);
    for (size_t i = 0; i < count; i++) {
        vertex *node = &vertices[order[i]];
        int column = size.columns - 1 - node->to_end, wanted = node->sources.count ? INT32_MAX : 0;
        for (size_t s = 0; s < node->sources.count; s++)
            if (vertices[node->sources.items[s]].position < i)
                wanted = HL_MIN(wanted, places[node->sources.items[s]].row);
        int row = HL_MAX(next_row[column], wanted == INT32_MAX ? 0 : wanted);
        places[order[i]] = (hl_slot){column, row};
        next_row[column] = row + 1;
        size.rows = HL_MAX(size.rows, row + 1);
    }
    free(next_row);
    return size;
}

static block best_fold(size_t count, double shape) {
    block best = {(int)count, 1};
    for (int rows = 2; rows <= (int)count; rows++) {
        block size = {((int)count + rows - 1) / rows, rows};
        if (cell_size(size, shape) > cell_size(best, shape))
            best = size;
    }
    return best;
}

static block arrange(size_t count, const hl_arc *links, size_t link_count, double shape, double ample,
                     hl_slot *places) {
    vertex *vertices = hl_alloc(count, sizeof *vertices);
    uint32_t *order = hl_alloc(count, sizeof *order);
    for (size_t i = 0; i < (link_count ? link_count : count - 1); i++) {
        hl_arc link = link_count ? links[i] : (hl_arc){(uint32_t)i, (uint32_t)i + 1};
        HL_PUSH(vertices[link.to].sources, link.from);
        vertices[link.from].feeds |= link.from != link.to;
    }
    sort_by_flow(vertices, count, order);
    block size = layer(vertices, count, order, places), folded = best_fold(count, shape);
    if (cell_size(size, shape) < LAYERED_WORTH * fmin(cell_size(folded, shape), ample > 0 ? ample : 1)) {
        size = folded;
        for (int i = 0; i < (int)count; i++)
            places[order[i]] = (hl_slot){i / size.rows, i % size.rows};
    }
    for (size_t i = 0; i < count; i++)
        free(vertices[i].sources.items);
    free(vertices);
    free(order);
    return size;
}

static bool is_free(const hl_layout *layout, hl_slot corner, block size) {
    for (int column = 0; column < size.columns; column++)
        for (int row = 0; row < size.rows; row++)
            if (hl_map_get(&layout->taken, key_of(corner.column + column, corner.row + row)))
                return false;
    return true;
}

/* The first free place among those that shrink the whole least. */
static hl_slot find_room(const hl_layout *layout, block size, double shape, int least_column) {
    hl_slot best = {layout->columns, 0};
    double best_size = 0;
    for (int column = least_column; column <= layout->columns; column++) {
        for (int row = 0; row <= layout->rows; row++) {
            block whole = {HL_MAX(layout->columns, column + size.columns), HL_MAX(layout->rows, row + size.rows)};
            if (cell_size(whole, shape) > best_size && is_free(layout, (hl_slot){column, row}, size)) {
                best = (hl_slot){column, row};
                best_size = cell_size(whole, shape);
            }
        }
    }
    return best;
}

void hl_layout_add(hl_layout *layout, size_t count, const hl_arc *links, size_t link_count, double shape,
                   int least_column, hl_slot *places) {
    if (!count)
        return;
    block size = arrange(count, links, link_count, shape, layout->ample, places);
    hl_slot corner = find_room(layout, size, shape, least_column);
    for (size_t i = 0; i < count; i++) {
        places[i].column += corner.column;
        places[i].row += corner.row;
        hl_map_set(&layout->taken, key_of(places[i].column, places[i].row), 1);
    }
    layout->columns = HL_MAX(layout->columns, corner.column + size.columns);
    layout->rows = HL_MAX(layout->rows, corner.row + size.rows);
}

void hl_layout_fini(hl_layout *layout) {
    hl_map_fini(&layout->taken);
    layout->columns = layout->rows = 0;
}
