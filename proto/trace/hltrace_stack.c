#include "proto/trace/hltrace_stack.h"

#include <stdlib.h>
#include <string.h>

/* Bounds on the work for one packet. */
enum { MAX_TIPS = 256, MAX_CLIMB = 64 };

enum { STALE = 1, DOUBTFUL = 2 };

struct hl_stacks {
    HL_ARRAY(const hl_scope *) tips; /* The last was heard from last. */
    hl_map outer_shapes;             /* A scope's shape to that of its outer scope, as first seen. */
    hl_map readers;                  /* The pairs of a loaded and a produced Func that are sure. */
    hl_map marks;                    /* By serial. STALE: a consume that a sliding window left open. */
    size_t doubts;                   /* Open scopes whose place is a guess. */
    bool threaded;
    bool exact; /* The parents are the call stack already, as in a file made from the 24-byte layout. */
};

hl_stacks *hl_stacks_new(void) {
    return hl_alloc(1, sizeof(hl_stacks));
}

void hl_stacks_free(hl_stacks *stacks) {
    if (!stacks)
        return;
    free(stacks->tips.items);
    hl_map_fini(&stacks->outer_shapes);
    hl_map_fini(&stacks->readers);
    hl_map_fini(&stacks->marks);
    free(stacks);
}

/* What the scopes of one place in the loop nest have in common. Never 0. */
static uint64_t shape(unsigned kind, uint32_t name) {
    return (uint64_t)kind << 32 | name;
}

static uint64_t shape_of(const hl_scope *scope) {
    return shape(scope->kind, scope->name);
}

static bool is_inside(const hl_scope *scope, const hl_scope *around) {
    if (around == scope->run)
        return true;
    while (scope->depth > around->depth)
        scope = scope->outer;
    return scope == around;
}

static const hl_scope *climb_to(const hl_scope *scope, uint64_t wanted) {
    for (int i = 0; scope && i < MAX_CLIMB; i++, scope = scope->outer)
        if (shape_of(scope) == wanted)
            return scope;
    return NULL;
}

static uint32_t produced(const hl_scope *scope) {
    return scope->produce ? scope->produce->name : 0;
}

static const hl_scope *latest_tip(const hl_stacks *stacks) {
    return stacks->tips.items[stacks->tips.count - 1];
}

static void drop_tip(hl_stacks *stacks, const hl_scope *tip) {
    for (size_t i = stacks->tips.count; i--;) {
        if (stacks->tips.items[i] == tip) {
            memmove(stacks->tips.items + i, stacks->tips.items + i + 1, (--stacks->tips.count - i) * sizeof tip);
            return;
        }
    }
}

static void raise_tip(hl_stacks *stacks, const hl_scope *tip) {
    drop_tip(stacks, tip);
    if (stacks->tips.count == MAX_TIPS)
        drop_tip(stacks, stacks->tips.items[0]);
    HL_PUSH(stacks->tips, tip);
}

static bool is_marked(const hl_stacks *stacks, const hl_scope *scope, uint64_t mark) {
    return hl_map_get(&stacks->marks, scope->serial) & mark;
}

/* compute_with stores one Func inside the produce scope of another, which is directly inside its own. */
static bool may_store(const hl_scope *tip, const hl_scope *produce) {
    const hl_scope *at = tip->produce;
    while (at && at != produce && at->outer && at->outer->kind == HL_PRODUCE && at->outer->depth >= produce->depth)
        at = at->outer;
    return at == produce;
}

/* How well a tip fits an access with that parent: 0 for not at all. */
static int fit(const hl_stacks *stacks, const hl_scope *tip, const hl_event *access) {
    const hl_scope *parent = access->scope;
    if (parent->kind == HL_PRODUCE)
        return tip->produce == parent ? 2 : may_store(tip, parent);
    bool inside = is_inside(tip, parent);
    if (!inside && !(stacks->doubts && climb_to(tip, shape_of(parent))))
        return 0;
    return 1 + inside + 2 * (int)hl_map_get(&stacks->readers, (uint64_t)access->name << 32 | produced(tip));
}

static bool place_among_threads(hl_stacks *stacks, hl_event *access) {
    const hl_scope *best = NULL;
    int best_fit = 0;
    bool sure = true;
    for (size_t i = stacks->tips.count; i--;) {
        const hl_scope *tip = stacks->tips.items[i];
        int tip_fit = fit(stacks, tip, access);
        if (tip_fit && best && produced(tip) != produced(best) && access->scope->kind != HL_PRODUCE)
            sure = false;
        if (tip_fit > best_fit) {
            best = tip;
            best_fit = tip_fit;
        }
    }
    if (!sure || (!best && access->scope->kind != HL_PRODUCE))
        access->flags |= HL_GUESSED;
    else if (best && access->kind == HL_LOAD)
        hl_map_set(&stacks->readers, (uint64_t)access->name << 32 | produced(best), 1);
    access->scope = best ? best : access->scope;
    if (!sure || access->scope == latest_tip(stacks))
        return false;
    raise_tip(stacks, access->scope);
    return true;
}

/* Halide's parent is a scope of the packet's own Func, or the run. */
static bool shows_exact(uint32_t name, const hl_scope *parent) {
    return parent != parent->run && parent->name != name;
}

bool hl_stacks_are_settled(const hl_stacks *stacks, uint32_t name, const hl_scope *parent) {
    return stacks->exact || !(stacks->threaded || shows_exact(name, parent) || is_marked(stacks, parent, STALE));
}

bool hl_stacks_place_access(hl_stacks *stacks, hl_event *access) {
    const hl_scope *parent = access->scope;
    if (stacks->exact)
        return false;
    if (shows_exact(access->name, parent))
        return stacks->exact = true;
    if (stacks->marks.count && is_marked(stacks, parent, STALE)) {
        hl_map_set(&stacks->marks, parent->serial, hl_map_get(&stacks->marks, parent->serial) & ~(uint64_t)STALE);
        stacks->threaded = true;
        raise_tip(stacks, parent);
        place_among_threads(stacks, access);
        return true;
    }
    if (stacks->threaded)
        return place_among_threads(stacks, access);
    access->scope = latest_tip(stacks);
    return false;
}

/* The latest tip inside the begin's parent that has the shape, or any shape if that is 0. */
static const hl_scope *tip_of_shape(const hl_stacks *stacks, uint64_t wanted, hl_event *begin) {
    const hl_scope *found = NULL;
    for (size_t i = stacks->tips.count; i--;) {
        const hl_scope *tip = stacks->tips.items[i];
        if ((wanted && shape_of(tip) != wanted) || !is_inside(tip, begin->scope))
            continue;
        if (found)
            begin->flags |= HL_GUESSED;
        else
            found = tip;
    }
    return found;
}

/* A scope begins in `outer` although `tip` is deeper. Either those scopes were left open, or this is another thread. */
static void branch_off(hl_stacks *stacks, const hl_scope *tip, const hl_scope *outer) {
    for (const hl_scope *at = tip; at != outer; at = at->outer) {
        if (at->kind != HL_CONSUME) {
            stacks->threaded = true;
            return;
        }
    }
    for (const hl_scope *at = tip; at != outer; at = at->outer)
        hl_map_set(&stacks->marks, at->serial, hl_map_get(&stacks->marks, at->serial) | STALE);
    drop_tip(stacks, tip);
}

static const hl_scope *above_tips(hl_stacks *stacks, uint64_t wanted, const hl_scope *parent) {
    for (size_t i = stacks->tips.count; i--;) {
        const hl_scope *tip = stacks->tips.items[i], *outer = climb_to(tip, wanted);
        if (outer && is_inside(outer, parent)) {
            branch_off(stacks, tip, outer);
            return outer;
        }
    }
    return NULL;
}

static const hl_scope *place_anew(hl_stacks *stacks, hl_event *begin) {
    const hl_scope *tip = tip_of_shape(stacks, 0, begin);
    if (!tip) {
        stacks->threaded = true;
        return begin->scope;
    }
    /* A Func is never consumed within its own production: this is async(). */
    if (!tip->produce || tip->produce->name != begin->name || !tip->produce->outer)
        return tip;
    stacks->threaded = true;
    return tip->produce->outer;
}

void hl_stacks_place_begin(hl_stacks *stacks, hl_event *begin) {
    const hl_scope *parent = begin->scope;
    stacks->exact |= shows_exact(begin->name, parent);
    if (stacks->exact)
        return;
    uint64_t wanted = hl_map_get(&stacks->outer_shapes, shape(begin->kind, begin->name));
    const hl_scope *outer = wanted ? tip_of_shape(stacks, wanted, begin) : NULL;
    if (!outer && wanted)
        outer = above_tips(stacks, wanted, parent);
    if (!outer) {
        outer = place_anew(stacks, begin);
        hl_map_set(&stacks->outer_shapes, shape(begin->kind, begin->name), shape_of(outer));
    }
    begin->scope = outer;
}

void hl_stacks_opened(hl_stacks *stacks, const hl_event *begin) {
    const hl_scope *scope = begin->scope;
    drop_tip(stacks, scope->outer);
    raise_tip(stacks, scope);
    if (begin->flags & HL_GUESSED) {
        hl_map_set(&stacks->marks, scope->serial, DOUBTFUL);
        stacks->doubts++;
    }
    if (begin->flags & HL_IMPLIED)
        stacks->threaded = true;
}

bool hl_stacks_may_outlive(const hl_stacks *stacks, const hl_scope *scope, const hl_scope *ended) {
    if (stacks->exact || scope->run != ended->run || is_marked(stacks, scope, STALE))
        return false;
    /* Whether it, or a scope between, names the one that ended as its parent, or never had an end to wait for. */
    bool proven = stacks->threaded;
    int climbed = 0;
    for (const hl_scope *at = scope; at != ended; at = at->outer) {
        if (++climbed > MAX_CLIMB || (at == scope && at->parent == ended->id))
            return false;
        proven |= at->kind == HL_PRODUCE && at->outer == ended;
    }
    return proven;
}

void hl_stacks_closed(hl_stacks *stacks, const hl_stream *stream, const hl_scope *ended) {
    for (size_t i = 0; i < stream->closed.count; i++) {
        const hl_scope *scope = stream->closed.items[i];
        drop_tip(stacks, scope);
        if (stacks->marks.count) {
            stacks->doubts -= is_marked(stacks, scope, DOUBTFUL);
            hl_map_set(&stacks->marks, scope->serial, 0);
        }
    }
    raise_tip(stacks, ended->outer);
    /* Once the threads have joined, answers are sure again. */
    if (stacks->tips.count == 1 && !ended->outer->newest_inner && !stacks->doubts)
        stacks->threaded = false;
    else if (stacks->tips.count > 1)
        stacks->threaded = true;
}
