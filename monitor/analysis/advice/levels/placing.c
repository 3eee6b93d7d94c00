#include "monitor/analysis/advice/levels/placing.h"

#include <stdlib.h>

enum { MOST_NAMED = 4, MOST_OFFERED = 4, FEW_TRIPS = 4 };

/* Windows that slide together warm up under branches, and index modulo their sizes. */
static const double CHAINED_WINDOW_COST = 0.04;

/* What memory will cost is the model's least sure part, so a level that needs it must promise this much. */
static const double WORTH_MEMORY = 0.2;

/* A Func at the root needs a parallel loop of its own, unless it is a table of a few times the first cache. */
static const double OWN_LOOP_COST = 0.05, SMALL_TABLE_CACHES = 4;
/* A task's buffers share the second cache with its inputs, and malloc returns large ones to the kernel each time. */
static const double FULL_CACHE_COST = 0.3;

typedef struct search {
    const hl_cost_model *model;
    const hl_schedule *schedule;
    const hl_func_group *group;
    int last;    /* The member that is nearest to the consumers. */
    double cost; /* Today's. */
    bool can_slide;
    hl_loop_ref sites[HL_MOST_SITES];
    int site_count;
    hl_level_choices found;
} search;

/* A loop by its Func's name and its Var; the root if zeroed. */
typedef struct named_level {
    const char *func, *var;
} named_level;

bool hl_group_has(const hl_func_group *group, int func) {
    for (size_t i = 0; i < group->count; i++)
        if (group->items[i] == func)
            return true;
    return false;
}

char *hl_group_names(const hl_schedule *schedule, const hl_func_group *group) {
    size_t named = group->count <= MOST_NAMED + 1 ? group->count : MOST_NAMED;
    char *text = hl_strdup("");
    for (size_t i = 0; i < named; i++)
        hl_append(&text, "%s%s",
                  !i                      ? ""
                  : i + 1 == group->count ? " and "
                                          : ", ",
                  schedule->funcs.items[group->items[i]].name);
    if (named < group->count)
        hl_append(&text, " and %zu more", group->count - named);
    return text;
}

static bool is_real_loop(const hl_sched_loop *loop) {
    return loop->type == HL_FOR_SERIAL || loop->type == HL_FOR_PARALLEL;
}

static void add_levels(const search *self, named_level compute, named_level store, hl_fix *fix) {
    for (size_t i = 0; i < self->group->count; i++) {
        const hl_sched_func *func = &self->schedule->funcs.items[self->group->items[i]];
        bool was_apart = func->store.kind != HL_LEVEL_INLINE &&
                         (func->store.kind != func->compute.kind ||
                          (func->store.kind == HL_LEVEL_AT && (func->store.func != func->compute.func ||
                                                               strcmp(func->store.var, func->compute.var) != 0)));
        if (store.var != compute.var || was_apart) {
            if (store.func)
                hl_fix_add(fix, func->name, 0, "store_at(%s, %s)", store.func, store.var);
            else
                hl_fix_add(fix, func->name, 0, "store_root()");
        }
        if (compute.func) {
            hl_fix_add(fix, func->name, 0, "compute_at(%s, %s)", compute.func, compute.var);
            hl_fix_serialize(self->schedule, self->group->items[i], fix);
        } else {
            hl_fix_add(fix, func->name, 0, "compute_root()");
        }
        if (func->memory == HL_MEMORY_REGISTER || (func->memory == HL_MEMORY_STACK && !compute.func))
            hl_fix_add(fix, func->name, 0, "store_in(Auto)");
    }
}

/* Puts them with the Func's other directives, so that they are printed as one chain. */
static void insert_after(hl_fix *fix, const char *func, const hl_fix *more) {
    size_t at = fix->count;
    while (at > 0 && strcmp(fix->items[at - 1].func, func) != 0)
        at--;
    hl_fix joined = {0};
    hl_fix_append(&joined, &(hl_fix){fix->items, at, at});
    hl_fix_append(&joined, more);
    hl_fix_append(&joined, &(hl_fix){fix->items + at, fix->count - at, fix->count - at});
    hl_fix_fini(fix);
    *fix = joined;
}

/* A Func that had no loops of its own needs vectors, and one that leaves a parallel loop needs its own. */
static void add_loops(const search *self, const hl_schedule *placed, hl_fix *fix) {
    const hl_evidence *evidence = self->model->evidence;
    for (size_t i = 0; i < self->group->count; i++) {
        int index = self->group->items[i];
        const hl_sched_func *func = &placed->funcs.items[index];
        for (int stage = 0; !func->is_extern && (size_t)stage < func->stages.count; stage++) {
            hl_fix more = {0};
            if (hl_is_root(func) && !hl_stage_has_loop(&func->stages.items[stage], HL_FOR_PARALLEL) &&
                hl_footprint_bytes(func) > SMALL_TABLE_CACHES * (double)hl_limit_caches(evidence->limits)->bytes[0])
                hl_fix_parallelize(evidence, placed, index, stage, &more);
            hl_schedule *parallel = more.count ? hl_schedule_apply(placed, &more, &(hl_error){0}) : NULL;
            if (!parallel)
                hl_fix_fini(&more);
            if (self->schedule->funcs.items[index].compute.kind == HL_LEVEL_INLINE)
                hl_fix_vectorize(evidence, parallel ? parallel : placed, index, stage, &more);
            if (more.count && hl_schedule_allows(placed, &more, NULL))
                insert_after(fix, func->name, &more);
            hl_schedule_free(parallel);
            hl_fix_fini(&more);
        }
    }
}

/* How much longer it takes than if its work were shared evenly. On average, half a task is left over. */
static double threads_factor(const search *self, const hl_schedule *placed) {
    double processors = self->model->evidence->processors, tasks = 1;
    hl_loop_ref around[HL_MOST_SITES];
    int count = hl_schedule_loops_around(placed, self->last, around, HL_MOST_SITES);
    for (int i = 0; i < HL_MIN(count, HL_MOST_SITES); i++)
        if (hl_loop_of(placed, around[i])->type == HL_FOR_PARALLEL)
            tasks *= (double)HL_MAX(hl_loop_of(placed, around[i])->extent, 1);
    return tasks < processors ? processors / tasks : 1 + (processors - 1) / (2 * tasks);
}

static void judge(const search *self, const hl_schedule *placed, bool slides, hl_level_choice *choice) {
    const uint64_t *caches = hl_limit_caches(self->model->evidence->limits)->bytes;
    double cost = hl_cost_of(self->model, placed), bytes = 0, factor;
    for (size_t i = 0; i < self->group->count; i++) {
        double own = hl_footprint_bytes(&placed->funcs.items[self->group->items[i]]);
        choice->leaves_cache |= own > 2 * (double)caches[1];
        bytes += own;
    }
    double fill = bytes / (double)caches[1];
    if (hl_is_root(&placed->funcs.items[self->last]))
        factor = 1 + (bytes > SMALL_TABLE_CACHES * (double)caches[0] ? OWN_LOOP_COST : 0);
    else
        factor = threads_factor(self, placed) * (1 + FULL_CACHE_COST * HL_MIN(HL_MAX(fill - 0.5, 0), 1));
    if (slides)
        factor *= 1 + CHAINED_WINDOW_COST * (double)(self->group->count - 1);
    choice->saving = self->cost - cost;
    choice->rank = cost * factor;
}

/* A whole dimension can be vectorized or unrolled only while its extent is a constant, as it is in a small tile. Gives
 * such vectors a factor, and returns whether there were any such loops. */
static bool free_extents(const search *self, hl_fix *fix) {
    size_t before = fix->count;
    for (size_t i = 0; i < self->group->count; i++) {
        const hl_sched_func *func = &self->schedule->funcs.items[self->group->items[i]];
        for (int stage = 0; (size_t)stage < func->stages.count; stage++) {
            for (size_t j = 0; j < func->stages.items[stage].loops.count; j++) {
                const hl_sched_loop *loop = &func->stages.items[stage].loops.items[j];
                if (is_real_loop(loop) || loop->factor || loop->kind != HL_VAR_PURE)
                    continue;
                hl_fix_add(fix, func->name, stage, "serial(%s)", loop->var);
                if (loop->type == HL_FOR_VECTORIZED)
                    hl_fix_add(fix, func->name, stage, "vectorize(%s, %d)", loop->var,
                               hl_evidence_lanes(self->model->evidence, func->bytes));
            }
        }
    }
    return fix->count > before;
}

/* `first` has the directives that make the loops, if they are new. It takes over `words`. */
static void try_levels(search *self, const hl_fix *first, named_level compute, named_level store, char *words) {
    hl_level_choice choice = {.words = words};
    hl_fix_append(&choice.fix, first);
    add_levels(self, compute, store, &choice.fix);
    hl_schedule *placed = hl_schedule_apply(self->schedule, &choice.fix, &(hl_error){0});
    if (!placed && free_extents(self, &choice.fix))
        placed = hl_schedule_apply(self->schedule, &choice.fix, &(hl_error){0});
    if (placed) {
        judge(self, placed, store.var != compute.var, &choice);
        HL_PUSH(self->found, choice);
    } else {
        hl_fix_fini(&choice.fix);
        free(words);
    }
    hl_schedule_free(placed);
}

static named_level level_at(const search *self, int site) {
    return (named_level){self->schedule->funcs.items[self->sites[site].func].name,
                         hl_loop_of(self->schedule, self->sites[site])->var};
}

static void try_site(search *self, int site) {
    const hl_sched_loop *loop = hl_loop_of(self->schedule, self->sites[site]);
    named_level here = level_at(self, site);
    try_levels(self, &(hl_fix){0}, here, here, hl_format("for each %s of %s", here.var, here.func));
    /* A window that slides along the vectors' own dimension breaks them up. */
    if (!self->can_slide || loop->type != HL_FOR_SERIAL || loop->dim == 0)
        return;
    named_level outer = site + 1 < self->site_count ? level_at(self, site + 1) : (named_level){0};
    try_levels(self, &(hl_fix){0}, here, outer,
               hl_format("in a window that slides along %s of %s", here.var, here.func));
}

/* Brings short loops, such as that over the channels, inside the loop of rows, since they may share their inputs. */
static void add_reorder(const hl_sched_func *host, hl_loop_ref rows, hl_fix *fix) {
    const hl_sched_stage *stage = &host->stages.items[rows.stage];
    for (size_t i = (size_t)rows.loop + 1; i < stage->loops.count; i++) {
        const hl_sched_loop *loop = &stage->loops.items[i];
        if (loop->extent > 1 && loop->extent <= FEW_TRIPS && loop->type != HL_FOR_PARALLEL)
            hl_fix_add(fix, host->name, rows.stage, "reorder(%s, %s)", loop->var, stage->loops.items[rows.loop].var);
    }
}

static bool is_in_parallel_loop(const search *self, int site) {
    while (++site < self->site_count)
        if (hl_loop_of(self->schedule, self->sites[site])->type == HL_FOR_PARALLEL)
            return true;
    return false;
}

static void try_strips(search *self, int site, int64_t trips, bool reorders) {
    hl_loop_ref ref = self->sites[site];
    const hl_sched_func *host = &self->schedule->funcs.items[ref.func];
    const hl_sched_loop *loop = hl_loop_of(self->schedule, ref);
    hl_fix fix = {0};
    if (reorders)
        add_reorder(host, ref, &fix);
    if (trips < 2 || 2 * trips > loop->extent || (reorders && !fix.count)) {
        hl_fix_fini(&fix);
        return;
    }
    char *outer = hl_schedule_new_var(self->schedule, ref.func, loop->var, "o");
    char *inner = hl_schedule_new_var(self->schedule, ref.func, loop->var, "i");
    if (loop->type == HL_FOR_PARALLEL)
        hl_fix_add(&fix, host->name, ref.stage, "serial(%s)", loop->var);
    hl_fix_add(&fix, host->name, ref.stage, "split(%s, %s, %s, %lld)", loop->var, outer, inner, (long long)trips);
    bool is_root = self->sites[self->site_count - 1].func == ref.func;
    if (loop->type == HL_FOR_PARALLEL ||
        (is_root && !is_in_parallel_loop(self, site) && self->model->evidence->processors > 1 &&
         !hl_stage_has_loop(&host->stages.items[ref.stage], HL_FOR_PARALLEL)))
        hl_fix_add(&fix, host->name, ref.stage, "parallel(%s)", outer);
    named_level strip = {host->name, outer}, row = {host->name, inner};
    try_levels(self, &fix, strip, strip, hl_format("for each strip of %s", host->name));
    if (self->can_slide)
        try_levels(self, &fix, row, strip, hl_format("in a window that slides within each strip of %s", host->name));
    hl_fix_fini(&fix);
    free(outer);
    free(inner);
}

/* A split cannot be undone, and makes a Func compute whole multiples of its factor. Returns the rows of a strip that,
 * with the stencil's margin, come to so many multiples; or 0. */
static int64_t rows_that_fit(const search *self, hl_loop_ref rows, int multiples) {
    const hl_sched_func *func = &self->schedule->funcs.items[self->last];
    const hl_sched_stage *consumer = &self->schedule->funcs.items[rows.func].stages.items[rows.stage];
    const hl_sched_call *call = hl_sched_find_call(&consumer->loads, self->last);
    for (size_t i = 0; call && func->stages.count && i < func->stages.items[0].loops.count; i++) {
        const hl_sched_loop *own = &func->stages.items[0].loops.items[i];
        if (own->factor > 1 && own->dim >= 0 && own->dim < call->dim_count &&
            call->index[own->dim].dim == hl_loop_of(self->schedule, rows)->dim)
            return multiples * own->factor - (call->index[own->dim].max - call->index[own->dim].min);
    }
    return 0;
}

static void try_all_strips(search *self, int site) {
    const hl_sched_loop *loop = hl_loop_of(self->schedule, self->sites[site]);
    bool is_outermost = site + 1 == self->site_count;
    if (loop->kind != HL_VAR_PURE || loop->factor || (loop->dim == 0 && !is_outermost))
        return;
    int64_t step = HL_MAX(loop->step, 1);
    for (int size = 1; size <= 4; size *= 2) {
        for (int reorders = 0; reorders < 2; reorders++) {
            try_strips(self, site, 32 * size / step, reorders);
            try_strips(self, site, rows_that_fit(self, self->sites[site], size) / step, reorders);
        }
    }
    try_strips(self, site, 8 / step, false);
}

static int lowest_rank_first(const void *left, const void *right) {
    const hl_level_choice *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->fix.count != b->fix.count ? (a->fix.count < b->fix.count ? -1 : 1) : strcmp(a->words, b->words);
}

/* The loops around the last member's uses, but for those of the group itself, which move with it. */
static void find_sites(search *self) {
    for (size_t i = 0; i < self->schedule->order.count; i++)
        if (hl_group_has(self->group, self->schedule->order.items[i]))
            self->last = self->schedule->order.items[i];
    hl_loop_ref sites[HL_MOST_SITES];
    int count = hl_schedule_compute_sites(self->schedule, self->last, sites, HL_MOST_SITES);
    for (int i = 0; i < HL_MIN(count, HL_MOST_SITES); i++) {
        const hl_sched_func *host = &self->schedule->funcs.items[sites[i].func];
        if (is_real_loop(hl_loop_of(self->schedule, sites[i])) && !hl_group_has(self->group, sites[i].func) &&
            host->origin != HL_MADE_REDUCTION)
            self->sites[self->site_count++] = sites[i];
    }
}

hl_level_choices hl_find_levels(const hl_cost_model *model, const hl_func_group *group) {
    const hl_schedule *schedule = model->evidence->schedule;
    search self = {model, schedule, group, .cost = hl_cost_of(model, schedule), .can_slide = true};
    for (size_t i = 0; i < group->count; i++)
        self.can_slide &= !schedule->funcs.items[group->items[i]].is_extern;
    find_sites(&self);
    for (int site = 0; site < self.site_count; site++) {
        try_site(&self, site);
        try_all_strips(&self, site);
    }
    try_levels(&self, &(hl_fix){0}, (named_level){0}, (named_level){0}, hl_strdup("at the root"));
    qsort(HL_RESERVE(self.found, 1), self.found.count, sizeof *self.found.items, lowest_rank_first);

    /* Only the best of each sort are worth their loops: tune varies the sizes itself. */
    hl_level_choices best = {0};
    for (size_t i = 0; i < self.found.count && best.count < MOST_OFFERED; i++) {
        hl_level_choice *choice = &self.found.items[i];
        bool is_new =
            choice->saving > (choice->leaves_cache ? WORTH_MEMORY : 0) && choice->rank <= 2 * self.found.items[0].rank;
        for (size_t j = 0; j < best.count; j++)
            is_new &= strcmp(best.items[j].words, choice->words) != 0;
        hl_schedule *placed = is_new ? hl_schedule_apply(schedule, &choice->fix, &(hl_error){0}) : NULL;
        if (placed) {
            add_loops(&self, placed, &choice->fix);
            HL_PUSH(best, *choice);
            *choice = (hl_level_choice){.rank = choice->rank};
        }
        hl_schedule_free(placed);
    }
    hl_level_choices_fini(&self.found);
    return best;
}

void hl_offer_levels(hl_advice_finding *finding, const hl_evidence *evidence, hl_level_choices *choices) {
    for (size_t i = 0; i < choices->count; i++)
        hl_finding_offer(finding, evidence, &choices->items[i].fix);
}

void hl_level_choices_fini(hl_level_choices *choices) {
    for (size_t i = 0; i < choices->count; i++) {
        hl_fix_fini(&choices->items[i].fix);
        free(choices->items[i].words);
    }
    free(choices->items);
    *choices = (hl_level_choices){0};
}
