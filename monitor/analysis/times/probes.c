/* Samples, allocations and intervals: whose they are, and their sums. */
#include "monitor/analysis/times/inner.h"

#include <stdlib.h>

typedef struct context {
    hl_times *times;
    const hl_stream *stream;
    const hl_event *event;
    hl_probe probe;
    const hl_thread_state *thread;
    const hl_open_scope *run; /* Or NULL. */
    const hl_loaded_range *mapping;
} context;

/* The run's name tells namesakes apart. But code may also be called with no run of its own, inside another's. */
static int pipeline_of_code(const context *self) {
    hl_times *times = self->times;
    if (self->run) {
        uint32_t name = hl_times_stream_name(times, self->stream, self->event->scope->run->name);
        if (times->state->names.items[name].plain == times->state->names.items[self->mapping->name].plain)
            return self->run->pipeline;
    }
    return hl_times_resolve(times, self->mapping->name);
}

static hl_attribution locate(context *self, uint64_t address) {
    hl_attribution to = HL_NO_ATTRIBUTION;
    if (!(self->mapping = hl_times_find_mapping(self->thread->process, address)))
        return to;
    to.pipeline = pipeline_of_code(self);
    to.code = hl_times_code_index(self->times->pipelines.items[to.pipeline], self->mapping->compiled);
    const hl_timed_code *code = hl_times_open_code(self->times, to.pipeline, to.code);
    const hl_code_map *map = code->map;
    to.instruction = hl_code_map_find(map, address + self->mapping->offset);
    to.place = to.instruction < 0 ? -1 : map->instructions.items[to.instruction].place;
    /* By symbols alone, the pipeline's own function holds the serial loops of any Func. */
    if (to.place == 0 && map->detail < HL_KNOWS_LOOPS)
        to.place = -1;
    if (to.place >= 0 && map->places.items[to.place].func >= 0)
        to.func = code->funcs[map->places.items[to.place].func];
    return to;
}

/* By the call that led here, or else by the run. */
static hl_attribution locate_caller(context *self) {
    hl_attribution to = self->probe.caller ? locate(self, self->probe.caller - 1) : HL_NO_ATTRIBUTION;
    if (to.pipeline < 0 && self->run)
        to.pipeline = self->run->pipeline;
    return to;
}

static bool is_work(hl_probe_kind kind) {
    return kind != HL_SAMPLE_POOL && kind != HL_SAMPLE_HLIVE;
}

void hl_times_add_charge(hl_times *times, const hl_charge *charge) {
    hl_timed_pipeline *pipeline = times->pipelines.items[charge->to.pipeline];
    hl_attribution to = charge->to;
    hl_sampled_add(&pipeline->by_kind[charge->kind], charge->amount);
    if (!is_work(charge->kind))
        return;
    hl_timed_func *func = to.func < 0 ? NULL : &pipeline->funcs.items[to.func];
    hl_timed_code *code = to.code < 0 ? NULL : &pipeline->codes.items[to.code];
    hl_sampled *sums[] = {
        &times->work,
        to.place < 0 ? &times->unattributed : NULL,
        &pipeline->work,
        func           ? &func->own
        : to.place < 0 ? &pipeline->unattributed
                       : &pipeline->setup,
        func           ? &func->by_kind[charge->kind]
        : to.place < 0 ? NULL
                       : &pipeline->setup_by_kind[charge->kind],
        code ? &code->work : NULL,
        code && to.place >= 0 ? &code->places[to.place] : NULL,
        code && to.instruction >= 0 ? &code->instructions[to.instruction] : NULL,
        charge->call >= 0 ? &pipeline->calls.items[charge->call].own : NULL,
    };
    for (size_t i = 0; i < HL_COUNT(sums); i++)
        if (sums[i])
            hl_sampled_add(sums[i], charge->amount);
}

static void remember_charge(hl_pipeline_state *state, const hl_charge *charge) {
    const int parts[] = {charge->to.code, charge->to.instruction, (int)charge->kind, charge->call};
    uint64_t key = hl_hash(parts, sizeof parts), found = hl_map_get(&state->provisional_index, key);
    if (found) {
        hl_sampled_add(&state->provisional.items[found - 1].amount, charge->amount);
    } else {
        HL_PUSH(state->provisional, *charge);
        hl_map_set(&state->provisional_index, key, state->provisional.count);
    }
}

void hl_times_drop_provisional(hl_times *times, hl_timed_pipeline *pipeline) {
    hl_pipeline_state *state = pipeline->state;
    for (; state->provisional.count; state->provisional.count--) {
        hl_charge *charge = &state->provisional.items[state->provisional.count - 1];
        charge->amount = (hl_sampled){-charge->amount.samples, -charge->amount.time, -charge->amount.elapsed};
        hl_times_add_charge(times, charge);
    }
    hl_map_fini(&state->provisional_index);
}

static int call_index(const context *self, hl_timed_pipeline *pipeline, hl_probe_kind kind) {
    if (!self->event->name || (kind != HL_SAMPLE_LIBM && kind != HL_SAMPLE_OTHER))
        return -1;
    hl_map *index = &pipeline->state->call_index;
    if (!hl_map_get(index, self->event->name)) {
        HL_PUSH(pipeline->calls,
                (hl_timed_call){hl_strdup(hl_stream_name(self->stream, self->event->name)), kind, {0}});
        hl_map_set(index, self->event->name, pipeline->calls.count);
    }
    return (int)hl_map_get(index, self->event->name) - 1;
}

/* The cold run is slow in its own ways, and a traced one far more so. Their samples count until there are better. */
static void charge_pipeline(const context *self, const hl_open_scope *run, hl_charge charge) {
    hl_timed_pipeline *pipeline = self->times->pipelines.items[charge.to.pipeline];
    bool is_cold = run && run->role == HL_RUN_IS_COLD, is_traced = run && run->role == HL_RUN_IS_TRACED;
    if (is_cold && is_work(charge.kind))
        hl_sampled_add(&pipeline->cold_work, charge.amount);
    if ((is_cold && pipeline->cold_left_out) || (is_traced && pipeline->state->saw_untraced))
        return;
    charge.call = call_index(self, pipeline, charge.kind);
    hl_times_add_charge(self->times, &charge);
    uint64_t cold = pipeline->cold_work.samples;
    if (is_cold || is_traced) {
        remember_charge(pipeline->state, &charge);
    } else if (cold && !pipeline->cold_left_out && pipeline->work.samples - cold >= HL_MAX(cold, HL_ENOUGH_SAMPLES)) {
        hl_times_drop_provisional(self->times, pipeline);
        pipeline->cold_left_out = true;
    }
}

static hl_attribution put_sample(context *self) {
    hl_times *times = self->times;
    const hl_probe *probe = &self->probe;
    const hl_process_state *process = self->thread->process;
    hl_charge charge = {.to = HL_NO_ATTRIBUTION, .kind = probe->kind, .amount = {1, probe->duration, probe->duration}};
    if (probe->kind == HL_SAMPLE_PIPELINE || probe->kind == HL_SAMPLE_KERNEL)
        charge.to = locate(self, probe->address);
    /* A thread with nothing to do calls the kernel to sleep and to wake others. */
    bool is_idle = (self->run || self->thread->is_worker) && !self->thread->is_busy;
    if (charge.to.pipeline < 0 && is_idle && process->runs.count && probe->kind != HL_SAMPLE_PIPELINE &&
        probe->kind != HL_SAMPLE_HLIVE && probe->address)
        charge.kind = HL_SAMPLE_POOL;
    if (charge.to.pipeline < 0)
        charge.to = locate_caller(self);
    charge.to.waiting = charge.kind == HL_SAMPLE_POOL;

    const hl_open_scope *run = self->run;
    if (!run && !self->thread->is_busy && process->runs.count && (self->thread->is_worker || charge.to.waiting))
        run = &times->state->scopes.items[process->runs.items[process->runs.count - 1]];
    if (charge.to.pipeline < 0 && run)
        charge.to.pipeline = run->pipeline;
    bool is_lost = probe->kind == HL_SAMPLE_UNKNOWN && !probe->address;
    if (charge.to.pipeline < 0 && !is_lost && !self->thread->top && probe->kind != HL_SAMPLE_PIPELINE) {
        hl_sampled_add(&times->outside, charge.amount);
        return charge.to;
    }
    charge.amount.elapsed /= run && run->working ? run->working : 1;
    hl_sampled_add(&times->all, charge.amount);
    if (is_work(charge.kind))
        hl_sampled_add(&times->threads.items[self->event->thread].work, charge.amount);
    if (charge.to.pipeline >= 0) {
        charge_pipeline(self, run && run->pipeline == charge.to.pipeline ? run : NULL, charge);
    } else if (is_work(charge.kind)) {
        hl_sampled_add(&times->work, charge.amount);
        hl_sampled_add(&times->unattributed, charge.amount);
    }
    return charge.to;
}

/* `change` wraps round for a free. */
static void change_live_bytes(hl_times *times, hl_attribution owner, uint64_t change) {
    times->live_bytes += change;
    times->peak_bytes = HL_MAX(times->peak_bytes, times->live_bytes);
    if (owner.pipeline < 0)
        return;
    hl_timed_pipeline *pipeline = times->pipelines.items[owner.pipeline];
    pipeline->live_bytes += change;
    pipeline->peak_bytes = HL_MAX(pipeline->peak_bytes, pipeline->live_bytes);
    if (owner.func < 0)
        return;
    hl_timed_func *func = &pipeline->funcs.items[owner.func];
    func->live_bytes += change;
    func->peak_bytes = HL_MAX(func->peak_bytes, func->live_bytes);
}

static hl_attribution put_free(const context *self) {
    hl_process_state *process = self->thread->process;
    hl_attribution owner = HL_NO_ATTRIBUTION;
    uint64_t address = self->probe.address, bytes = hl_map_get(&process->block_bytes, address);
    if (!bytes)
        return owner;
    uint64_t packed = hl_map_get(&process->block_owners, address);
    owner.pipeline = (int)(packed >> 32) - 1;
    owner.func = (int)(uint32_t)packed - 1;
    change_live_bytes(self->times, owner, -bytes);
    hl_map_set(&process->block_bytes, address, 0);
    hl_map_set(&process->block_owners, address, 0);
    return owner;
}

static hl_attribution count_allocations(context *self, uint64_t count) {
    const hl_probe *probe = &self->probe;
    hl_attribution to = locate_caller(self);
    hl_timed_pipeline *pipeline = to.pipeline < 0 ? NULL : self->times->pipelines.items[to.pipeline];
    if (pipeline && to.code >= 0) {
        const hl_timed_code *code = &pipeline->codes.items[to.code];
        int func = hl_code_map_allocated(code->map, probe->caller + self->mapping->offset);
        to.func = func < 0 ? -1 : code->funcs[func];
    }
    if (pipeline && !(self->run && self->run->role == HL_RUN_IS_REPEAT)) {
        pipeline->allocations += count;
        pipeline->allocated_bytes += probe->bytes;
        if (to.func >= 0) {
            pipeline->funcs.items[to.func].allocations += count;
            pipeline->funcs.items[to.func].allocated_bytes += probe->bytes;
        }
    }
    return to;
}

static hl_attribution put_allocation(context *self) {
    put_free(self); /* If the address is in use, its free was lost. */
    const hl_probe *probe = &self->probe;
    hl_attribution to = count_allocations(self, 1);
    if (probe->address && probe->bytes) {
        hl_process_state *process = self->thread->process;
        hl_map_set(&process->block_bytes, probe->address, probe->bytes);
        hl_map_set(&process->block_owners, probe->address, (uint64_t)(to.pipeline + 1) << 32 | (uint32_t)(to.func + 1));
        change_live_bytes(self->times, to, probe->bytes);
    }
    return to;
}

static hl_attribution put_compilation(const context *self) {
    hl_attribution to = HL_NO_ATTRIBUTION;
    uint32_t index = hl_times_stream_name(self->times, self->stream, self->event->name);
    hl_run_name *name = &self->times->state->names.items[index];
    hl_process_state *process = self->thread->process;
    /* Its `bytes` are the time that the shim took inside it. */
    uint64_t time = HL_MAX(self->probe.duration - HL_MIN(self->probe.bytes, self->probe.duration), 1);
    if (process->namesake.compiled && process->namesake.name == index && !process->namesake.time) {
        process->namesake.time = time;
        return to;
    }
    if (name->compile_time)
        hl_times_resolve(self->times, index);
    name->compile_time = time;
    name->compiled_in_call = self->probe.caller;
    if (name->pipeline >= 0 || name->compiled)
        to.pipeline = hl_times_resolve(self->times, index);
    return to;
}

static void add_gpu(hl_timed_gpu *sum, const hl_probe *probe) {
    sum->count++;
    sum->bytes += probe->bytes;
    sum->time += probe->duration;
}

static void note_round_trip(const context *self, hl_timed_pipeline *pipeline) {
    enum { MOST_BUFFERS = 4096 };
    hl_probe trip = self->probe;
    hl_map *buffers = &self->thread->process->copied_to_host;
    hl_open_scope *run = hl_times_open_run(self->times, self->event->scope);
    if (trip.kind == HL_INTERVAL_TO_HOST && run) {
        run->to_host_time += HL_MAX(trip.duration, 1);
    } else if (trip.kind == HL_INTERVAL_TO_HOST) {
        if (buffers->count >= MOST_BUFFERS)
            hl_map_fini(buffers);
        hl_map_set(buffers, trip.address, HL_MAX(trip.duration, 1));
    } else if (trip.kind == HL_INTERVAL_TO_DEVICE) {
        uint64_t way_there = hl_map_get(buffers, trip.address) + (run ? run->to_host_time : 0);
        /* A copy to the host also waits for the kernels before it. */
        trip.duration += HL_MIN(way_there, 2 * trip.duration);
        if (way_there)
            add_gpu(run && run->role == HL_RUN_IS_COLD ? &pipeline->cold_round_trips : &pipeline->round_trips, &trip);
        hl_map_set(buffers, trip.address, 0);
        if (run)
            run->to_host_time = 0;
    }
}

static hl_attribution put_gpu(context *self) {
    hl_attribution to = locate_caller(self);
    /* A program copies its output back after the run. */
    if (to.pipeline < 0)
        to.pipeline = self->thread->process->latest_pipeline - 1;
    if (to.pipeline < 0) {
        add_gpu(&self->times->early_gpu, &self->probe);
        return to;
    }
    hl_timed_pipeline *pipeline = self->times->pipelines.items[to.pipeline];
    uint32_t name = self->probe.kind == HL_INTERVAL_KERNEL ? self->event->name : 0;
    uint64_t key = (uint64_t)self->probe.kind << 32 | name;
    if (!hl_map_get(&pipeline->state->gpu_index, key)) {
        HL_PUSH(pipeline->gpu,
                (hl_timed_gpu){.name = hl_strdup(hl_stream_name(self->stream, name)), .kind = self->probe.kind});
        hl_map_set(&pipeline->state->gpu_index, key, pipeline->gpu.count);
    }
    add_gpu(&pipeline->gpu.items[hl_map_get(&pipeline->state->gpu_index, key) - 1], &self->probe);
    note_round_trip(self, pipeline);
    return to;
}

/* A task's function may begin with code that was hoisted out of an inner loop. */
static bool move_to_parallel_loop(const hl_timed_code *code, hl_attribution *to) {
    for (int place = to->place; place >= 0; place = code->map->places.items[place].outer) {
        const hl_place *around = &code->map->places.items[place];
        if (around->kind == HL_STMT_PARALLEL) {
            to->place = place;
            to->func = around->func < 0 ? -1 : code->funcs[around->func];
            return true;
        }
    }
    return false;
}

static void put_denormal(context *self) {
    hl_times *times = self->times;
    hl_attribution to = locate_caller(self);
    if (!self->probe.caller && self->thread->ended_pipeline)
        times->pipelines.items[self->thread->ended_pipeline - 1]->denormal_runs++;
    if (to.place < 0)
        return;
    hl_timed_pipeline *pipeline = times->pipelines.items[to.pipeline];
    if (move_to_parallel_loop(&pipeline->codes.items[to.code], &to) && to.func >= 0)
        pipeline->funcs.items[to.func].denormal_tasks++;
}

static void put_tallied_allocations(context *self) {
    hl_attribution to = count_allocations(self, self->probe.address);
    if (to.pipeline >= 0)
        self->times->pipelines.items[to.pipeline]->tallied_allocations += self->probe.address;
}

static void put_tallied_loops(context *self) {
    hl_attribution to = locate_caller(self);
    if (to.pipeline < 0)
        return;
    hl_timed_pipeline *pipeline = self->times->pipelines.items[to.pipeline];
    hl_open_scope *run = hl_times_open_run(self->times, self->event->scope);
    pipeline->tallied_tasks += self->probe.bytes;
    if (run && run->pipeline == to.pipeline)
        run->tasks += self->probe.bytes;
    const hl_timed_code *code = to.code < 0 ? NULL : &pipeline->codes.items[to.code];
    if (code && move_to_parallel_loop(code, &to)) {
        code->tasks[to.place].tasks += self->probe.bytes;
        code->tasks[to.place].launches += self->probe.address;
    }
}

hl_attribution hl_times_put_probe(hl_times *times, const hl_stream *stream, const hl_event *event) {
    context self = {.times = times,
                    .stream = stream,
                    .event = event,
                    .probe = hl_probe_of(event),
                    .thread = hl_times_thread(times, stream, event->thread),
                    .run = hl_times_open_run(times, event->scope)};
    hl_probe_kind kind = self.probe.kind;
    if (hl_is_sample(kind))
        return put_sample(&self);
    if (kind == HL_PROBE_ALLOCATE)
        return put_allocation(&self);
    if (kind == HL_PROBE_FREE)
        return put_free(&self);
    if (kind == HL_INTERVAL_COMPILE)
        return put_compilation(&self);
    if (kind == HL_PROBE_ARGUMENT)
        hl_times_put_argument(times, stream, event);
    else if (kind == HL_PROBE_DENORMAL)
        put_denormal(&self);
    else if (kind == HL_PROBE_TALLIED_LOOPS)
        put_tallied_loops(&self);
    else if (kind == HL_PROBE_TALLIED_ALLOCATIONS)
        put_tallied_allocations(&self);
    else if (kind == HL_INTERVAL_HLIVE)
        times->hlive_time += self.probe.duration;
    else if (hl_is_interval(kind))
        return put_gpu(&self);
    return HL_NO_ATTRIBUTION;
}

hl_attribution hl_times_locate_task(hl_times *times, const hl_stream *stream, const hl_event *begin, int pipeline) {
    context self = {.times = times,
                    .stream = stream,
                    .event = begin,
                    .thread = hl_times_thread(times, stream, begin->thread),
                    .run = hl_times_open_run(times, begin->scope)};
    hl_attribution to = locate(&self, (uint64_t)(uint32_t)begin->coords[3] << 32 | (uint32_t)begin->coords[2]);
    to.instruction = -1;
    const hl_timed_code *code = to.code < 0 ? NULL : &times->pipelines.items[to.pipeline]->codes.items[to.code];
    if (code && move_to_parallel_loop(code, &to)) {
        code->tasks[to.place].tasks++;
        /* A task's `count` is its index plus one. */
        code->tasks[to.place].launches += !begin->coords[1] || begin->count == (uint32_t)begin->coords[0] + 1ULL;
    }
    to.pipeline = to.pipeline < 0 ? pipeline : to.pipeline;
    return to;
}
