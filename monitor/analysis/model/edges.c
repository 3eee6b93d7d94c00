/* An edge goes from a loaded Func to the next one stored in the same scope or, failing that, to the one being produced.
 *
 * In a 28-byte file of a parallel run the threads' events are mixed and a load's scope is a guess. There a load votes
 * for the Func whose produce scope opened last, if the next store agrees. Most wrong votes come from another thread
 * being at another stage. They are refuted by a fact that needs no threads: if X feeds Y, then X is loaded while each
 * produce scope of Y is open. The first and the last scope of Y show this to be false for what lies after and
 * before. */
#include "monitor/analysis/model/inner.h"

/* Bounds on the work for one event. */
enum { MOST_SEARCHED = 256, MOST_GUESSES = 1024, SHORT_LIST = 32 };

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

void hl_edges_confirm(hl_model *model, hl_waiting *load, uint32_t to) {
    hl_edge *edge = hl_model_edge(model, load->func, to);
    edge->packet = model->packets - 1;
    edge->certain = true;
    *load = (hl_waiting){.func = load->func, .to = to + 1, .edge = (uint32_t)(edge - model->edges.items)};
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

void hl_edges_guess(hl_model *model, const hl_func *loaded, const hl_scope *scope) {
    hl_open *guesses = &model->open.items[HL_GUESSED_SCOPE];
    uint32_t producer = newest_producer(model, loaded, scope);
    for (size_t i = 0; i < guesses->waiting.count; i++)
        if (guesses->waiting.items[i].func == loaded->index && guesses->waiting.items[i].producer == producer)
            return;
    if (guesses->waiting.count < MOST_GUESSES)
        HL_PUSH(guesses->waiting,
                (hl_waiting){.func = loaded->index, .producer = producer, .packet = model->packets - 1});
}

/* Entries outlive their store, for the next round of the loop. Each store looks at all, so a long list is weeded. */
static void make_room(hl_model *model, hl_open *open) {
    if (open->waiting.count >= SHORT_LIST && open->waiting.count % SHORT_LIST == 0) {
        size_t kept = 0;
        for (size_t i = 0; i < open->waiting.count; i++)
            if (open->waiting.items[i].pending)
                open->waiting.items[kept++] = open->waiting.items[i];
        open->waiting.count = kept;
        model->generation++;
    }
    if (open->waiting.count == open->waiting.capacity) {
        HL_RESERVE(open->waiting, open->waiting.count + 1);
        model->generation++;
    }
}

static hl_waiting *entry_for(hl_model *model, hl_open *open, hl_func *func) {
    if (func->waiting_at < open->waiting.count && open->waiting.items[func->waiting_at].func == func->index)
        return &open->waiting.items[func->waiting_at];
    for (func->waiting_at = 0; func->waiting_at < open->waiting.count; func->waiting_at++)
        if (open->waiting.items[func->waiting_at].func == func->index)
            return &open->waiting.items[func->waiting_at];
    make_room(model, open);
    func->waiting_at = open->waiting.count++;
    open->waiting.items[func->waiting_at] = (hl_waiting){.func = func->index};
    return &open->waiting.items[func->waiting_at];
}

/* The reader can be sure and wrong, if threads were mixed before it had learnt the loop nest. With one thread, the
 * innermost produce scope is always the newest. */
static bool is_doubtful(const hl_model *model, const hl_func *func, const hl_scope *scope) {
    if (!model->inferring || !scope || !scope->produce || hl_place(scope->produce) == model->newest_produce)
        return false;
    const hl_func *produced = hl_model_scope_func(model, scope->produce);
    return produced && produced != func && produced->index + 1 != newest_producer(model, func, scope);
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

void hl_edges_settle(hl_model *model, const hl_func *stored, const hl_scope *scope) {
    const hl_open *produce = own_produce(model, stored, scope);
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

void hl_edges_prepare(hl_model *model, hl_access_cache *access_cache, const hl_event *event) {
    if (event->kind == HL_LOAD) {
        bool guessed = event->flags & HL_GUESSED || is_doubtful(model, access_cache->target.func, event->scope);
        access_cache->pending =
            guessed
                ? NULL
                : &entry_for(model, hl_model_open(model, hl_place(event->scope)), access_cache->target.func)->pending;
        return;
    }
    hl_open *produce = own_produce(model, access_cache->target.func, event->scope);
    if (produce)
        produce->is.stored = true;
    access_cache->open = hl_model_open(model, hl_place(event->scope));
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
        if (open->waiting.items[i].pending && open->waiting.items[i].func != producer->index)
            hl_edges_confirm(model, &open->waiting.items[i], producer->index);
    open->waiting.count = 0;
    if (!ended || scope->kind != HL_PRODUCE || open->is.serial != scope->serial)
        return;
    hl_func *func = model->funcs.items[open->is.func - 1];
    if (!func->figures.stores)
        settle_storeless(model, func);
    if (open->is.stored || !func->figures.stores || !(model->keeps & HL_KEEP_EDGES))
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
