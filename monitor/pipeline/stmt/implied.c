#include "monitor/pipeline/stmt/implied.h"

#include <pthread.h>
#include <stdlib.h>

struct hl_implied_nest {
    pthread_mutex_t lock; /* Held by the feeder to add to `all`, and by the reader. */
    hl_stmt all;
    HL_ARRAY(uint32_t) names; /* Of each line. */
    hl_map lines;             /* From key_of to a line plus one. */
    HL_ARRAY(int) by_slot;    /* The line of each open scope, plus one. */
};

hl_implied_nest *hl_implied_nest_new(void) {
    hl_implied_nest *nest = hl_alloc(1, sizeof *nest);
    pthread_mutex_init(&nest->lock, NULL);
    return nest;
}

void hl_implied_nest_free(hl_implied_nest *nest) {
    pthread_mutex_destroy(&nest->lock);
    hl_stmt_fini(&nest->all);
    hl_map_fini(&nest->lines);
    free(nest->names.items);
    free(nest->by_slot.items);
    free(nest);
}

hl_stmt_kind hl_stmt_kind_of(unsigned begin) {
    switch (begin) {
    case HL_BEGIN_PIPELINE:
        return HL_STMT_PIPELINE;
    case HL_PRODUCE:
        return HL_STMT_PRODUCE;
    case HL_CONSUME:
        return HL_STMT_CONSUME;
    case HL_BEGIN_TASK:
        return HL_STMT_PARALLEL;
    default:
        return HL_STMT_ALLOCATE;
    }
}

static uint64_t key_of(int outer, hl_stmt_kind kind, uint32_t name) {
    return (uint64_t)(outer + 1) << 40 | (uint64_t)kind << 32 | name;
}

static bool is_step(hl_stmt_kind kind) {
    return kind == HL_STMT_PRODUCE || kind == HL_STMT_CONSUME;
}

/* Sliding windows leave scopes open, so that the next iteration's seem to lie inside them. No Func is really produced
 * or consumed inside its own production or consumption: such a scope belongs beside that one. */
static int true_outer(const hl_implied_nest *nest, int outer, hl_stmt_kind kind, uint32_t name) {
    const hl_stmt_line *lines = nest->all.lines.items;
    for (int up = outer; up >= 0 && kind != HL_STMT_PARALLEL; up = lines[up].outer) {
        if (nest->names.items[up] == name && (lines[up].kind == kind || (is_step(kind) && is_step(lines[up].kind))))
            return lines[up].outer;
        if (lines[up].kind == HL_STMT_PIPELINE)
            break;
    }
    return outer;
}

static int line_for(hl_implied_nest *nest, int outer, hl_stmt_kind kind, uint32_t name, const char *text) {
    uint64_t seen_as = key_of(outer, kind, name), found = hl_map_get(&nest->lines, seen_as);
    if (found)
        return (int)found - 1;
    if (nest->lines.count >= HL_MAX_IMPLIED_LINES)
        return outer;
    outer = true_outer(nest, outer, kind, name);
    found = hl_map_get(&nest->lines, key_of(outer, kind, name));
    if (!found) {
        pthread_mutex_lock(&nest->lock);
        found = (uint64_t)hl_stmt_add(&nest->all, outer, kind, text) + 1;
        pthread_mutex_unlock(&nest->lock);
        HL_PUSH(nest->names, name);
        hl_map_set(&nest->lines, key_of(outer, kind, name), found);
    }
    hl_map_set(&nest->lines, seen_as, found);
    return (int)found - 1;
}

void hl_implied_nest_put(hl_implied_nest *nest, const hl_stream *stream, const hl_scope *scope) {
    HL_RESERVE(nest->by_slot, stream->slots.count);
    int outer = scope->outer ? nest->by_slot.items[scope->outer->slot] - 1 : -1;
    nest->by_slot.items[scope->slot] =
        line_for(nest, outer, hl_stmt_kind_of(scope->kind), scope->name, hl_stream_name(stream, scope->name)) + 1;
}

void hl_implied_nest_read(hl_implied_nest *nest, hl_stmt *stmt) {
    size_t before = stmt->lines.count;
    pthread_mutex_lock(&nest->lock);
    for (size_t i = before; i < nest->all.lines.count; i++) {
        const hl_stmt_line *line = &nest->all.lines.items[i];
        hl_stmt_add(stmt, line->outer, line->kind, line->name);
    }
    pthread_mutex_unlock(&nest->lock);
    if (stmt->lines.count > before)
        hl_stmt_make_outline(stmt);
}
