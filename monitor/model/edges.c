/* An edge goes from a loaded Func to the next one stored in the same scope or, failing that, to the one being produced.
 *
 * In a 28-byte file of a parallel run the threads' events are mixed and a load's scope is a guess. There a load votes
 * for the Func whose produce scope opened last, if the next store agrees. Most wrong votes come from another thread
 * being at another stage. They are refuted by a fact that needs no threads: if X feeds Y, then X is loaded while each
 * produce scope of Y is open. The first and the last scope of Y show this to be false for what lies after and before.
 */
#include "monitor/model/inner.h"

enum { MOST_SEARCHED = 256 }; /* Bounds the work for one event. */

hl_edge *hl_model_edge(hl_model *model, uint32_t from, uint32_t to) {
    hl_func *source = model->funcs.items[from];
    if (source->latest_edge && model->edges.items[source->latest_edge - 1].to == to)
        return &model->edges.items[source->latest_edge - 1];
    uint64_t key = (uint64_t)from << 32 | to;
    source->latest_edge = (uint32_t)hl_map_get(&model->edge_index, key);
    if (!source->latest_edge) {
        HL_PUSH(source->edges_out, (uint32_t)model->edges.count);
        HL_PUSH(model->funcs.items[to]->edges_in, (uint32_t)model->edges.count);
        HL_PUSH(model->edges, (hl_edge){.from = from, .to = to});
        source->latest_edge = (uint32_t)model->edges.count;
        hl_map_set(&model->edge_index, key, source->latest_edge);
    }
    return &model->edges.items[source->latest_edge - 1];
}

static void confirm(hl_model *model, uint32_t from, uint32_t to) {
    if (from == to)
        return;
    hl_edge *edge = hl_model_edge(model, from, to);
    edge->packet = model->packets - 1;
    edge->certain++;
}

/* A vote is weak if the scope of another Func, `behind` - 1, was newer than that of `to`. */
static void vote(hl_model *model, uint32_t from, uint32_t to, uint32_t behind) {
    if (from == to)
        return;
    hl_edge *edge = hl_model_edge(model, from, to);
    edge->packet = model->packets - 1;
    uint64_t produced = model->funcs.items[to]->figures.first_produced;
    edge->refuted |= produced && produced < model->funcs.items[from]->figures.first_load;
    if (!behind) {
        edge->votes++;
        return;
    }
    edge->weak_votes++;
    if (!edge->behind || model->funcs.items[behind - 1]->figures.produces == model->funcs.items[to]->figures.produces)
        edge->behind = behind;
}

/* Index + 1 of the Func, other than the loaded one, whose produce scope opened last in the load's run; or 0. */
static uint32_t newest_producer(const hl_model *model, const hl_func *loaded, const hl_scope *scope) {
    uint64_t run = scope && scope->run ? scope->run->serial : 0;
    uint32_t place = model->newest_produce;
    for (unsigned tries = 0; place && tries < MOST_SEARCHED; tries++, place = model->open.items[place].is.older)
        if (model->open.items[place].is.func != loaded->index + 1 && model->open.items[place].is.run == run)
            return model->open.items[place].is.func;
    return 0;
}

static void wait_in(hl_model *model, hl_open *open, hl_func *func, uint32_t producer) {
    if (!open->is.epoch)
        open->is.epoch = ++model->epoch;
    func->waiting_in = open->is.epoch;
    for (size_t i = 0; i < open->waiting.count; i++)
        if (open->waiting.items[i].func == func->index && open->waiting.items[i].producer == producer)
            return;
    if (HL_UNLIKELY(open->waiting.count == open->waiting.capacity))
        HL_RESERVE(open->waiting, open->waiting.count + 1);
    open->waiting.items[open->waiting.count++] = (hl_waiting){func->index, producer, model->packets - 1};
}

static void forget_waiting(hl_open *open) {
    open->waiting.count = 0;
    open->is.epoch = 0;
}

/* The reader can be sure and wrong, if threads were mixed before it had learnt the loop nest. With one thread, the
 * innermost produce scope is always the newest. */
static bool is_doubtful(const hl_model *model, const hl_func *func, const hl_scope *scope) {
    if (!model->inferring || !scope || !scope->produce || hl_place(scope->produce) == model->newest_produce)
        return false;
    const hl_func *produced = hl_model_scope_func(model, scope->produce);
    return produced && produced != func && produced->index + 1 != newest_producer(model, func, scope);
}

void hl_edges_load(hl_model *model, hl_func *func, const hl_event *event) {
    hl_open *open = hl_model_open(model, hl_place(event->scope));
    bool guessed = event->flags & HL_GUESSED;
    if (!guessed && open->is.epoch && func->waiting_in == open->is.epoch)
        return;
    if (HL_UNLIKELY(guessed || is_doubtful(model, func, event->scope)))
        wait_in(model, &model->open.items[HL_GUESSED_SCOPE], func, newest_producer(model, func, event->scope));
    else
        wait_in(model, open, func, 0);
}

/* The innermost produce scope of the Func around a store; with compute_with, others may lie within it. */
static hl_open *own_produce(hl_model *model, const hl_func *func, const hl_scope *scope) {
    const hl_scope *produce = scope ? scope->produce : NULL;
    for (unsigned tries = 0; produce && tries < MOST_SEARCHED; tries++) {
        if (produce->name == func->name_id)
            return hl_model_open(model, hl_place(produce));
        produce = produce->outer ? produce->outer->produce : NULL;
    }
    return NULL;
}

static void settle_guesses(hl_model *model, const hl_func *stored, const hl_open *produce) {
    hl_open *guesses = &model->open.items[HL_GUESSED_SCOPE];
    size_t kept = 0;
    for (size_t i = 0; i < guesses->waiting.count; i++) {
        hl_waiting load = guesses->waiting.items[i];
        if (model->funcs.items[load.func]->pipeline_id != stored->pipeline_id)
            guesses->waiting.items[kept++] = load;
        else if (!load.producer || load.producer == stored->index + 1)
            vote(model, load.func, stored->index, 0);
        else if (produce && produce->is.packet > load.packet) /* Hoisted out of the loop that this store is in. */
            vote(model, load.func, load.producer - 1, 0);
        else
            vote(model, load.func, stored->index, load.producer);
    }
    guesses->waiting.count = kept < MOST_SEARCHED ? kept : 0;
}

void hl_edges_store(hl_model *model, hl_func *func, const hl_event *event) {
    hl_open *open = hl_model_open(model, hl_place(event->scope));
    for (size_t i = 0; i < open->waiting.count; i++)
        confirm(model, open->waiting.items[i].func, func->index);
    forget_waiting(open);
    hl_open *produce = own_produce(model, func, event->scope);
    if (produce)
        produce->is.stored = true;
    if (HL_UNLIKELY(model->open.items[HL_GUESSED_SCOPE].waiting.count))
        settle_guesses(model, func, produce);
}

/* Where a Func's stores are not traced, the guessed loads in its scope have no store to wait for. */
static void settle_storeless(hl_model *model, const hl_func *func) {
    hl_open *guesses = &model->open.items[HL_GUESSED_SCOPE];
    size_t kept = 0;
    for (size_t i = 0; i < guesses->waiting.count; i++) {
        if (guesses->waiting.items[i].producer == func->index + 1)
            vote(model, guesses->waiting.items[i].func, func->index, 0);
        else
            guesses->waiting.items[kept++] = guesses->waiting.items[i];
    }
    guesses->waiting.count = kept;
}

static void refute_by(hl_model *model, hl_func *func, const hl_open *produce) {
    if (!func->figures.first_produced)
        func->figures.first_produced = model->packets - 1;
    for (size_t i = 0; i < HL_MIN(func->edges_in.count, MOST_SEARCHED); i++) {
        hl_edge *edge = &model->edges.items[func->edges_in.items[i]];
        if (edge->votes || edge->weak_votes)
            edge->refuted |= model->funcs.items[edge->from]->figures.last_load < produce->is.packet;
    }
}

void hl_edges_close(hl_model *model, const hl_scope *scope, bool ended) {
    hl_open *open = hl_model_open(model, hl_place(scope));
    const hl_func *producer = open->waiting.count ? hl_model_scope_func(model, scope->produce) : NULL;
    for (size_t i = 0; producer && i < open->waiting.count; i++)
        confirm(model, open->waiting.items[i].func, producer->index);
    forget_waiting(open);
    if (!ended || scope->kind != HL_PRODUCE || open->is.serial != scope->serial)
        return;
    hl_func *func = model->funcs.items[open->is.func - 1];
    if (!func->figures.stores)
        settle_storeless(model, func);
    if (open->is.stored || !func->figures.stores)
        refute_by(model, func, open);
}

/* Weak votes count between Funcs that are produced equally often: those of compute_with, or of one loop level. */
static bool stands(const hl_model *model, const hl_edge *edge) {
    if (edge->certain)
        return true;
    if (edge->refuted || edge->votes)
        return !edge->refuted;
    return edge->weak_votes &&
           model->funcs.items[edge->behind - 1]->figures.produces == model->funcs.items[edge->to]->figures.produces;
}

hl_edge_state hl_edge_status(const hl_model *model, const hl_edge *edge) {
    if (stands(model, edge))
        return edge->certain ? HL_EDGE_SURE : HL_EDGE_GUESSED;
    /* A Func that is loaded feeds something. If its loads are conditional, all its edges may be refuted. */
    const hl_func *source = model->funcs.items[edge->from];
    const hl_edge *best = NULL;
    for (size_t i = 0; i < source->edges_out.count; i++) {
        const hl_edge *other = &model->edges.items[source->edges_out.items[i]];
        if (stands(model, other))
            return HL_EDGE_NONE;
        if (other->votes + other->weak_votes > (best ? best->votes + best->weak_votes : 0))
            best = other;
    }
    return best && best->to == edge->to ? HL_EDGE_GUESSED : HL_EDGE_NONE;
}
