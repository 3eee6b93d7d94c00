/* The evidence that depends on the code and the arguments alone: the workload, and the schedule with its real extents.
 */
#include "monitor/analysis/advice/evidence_cache.h"

#include "proto/base/map.h"

#include <math.h>
#include <stdlib.h>

static void tell_buffer_extents(hl_cached_evidence *entry) {
    for (size_t i = 0; i < entry->workload.buffers.count; i++) {
        const hl_work_buffer *buffer = &entry->workload.buffers.items[i];
        if (buffer->line >= 0)
            continue;
        char *name = hl_format("%.*s", (int)hl_stmt_buffer_func(buffer->name, strlen(buffer->name)), buffer->name);
        int func = hl_schedule_find(entry->schedule, name);
        for (int d = 0; func >= 0 && d < buffer->dim_count; d++)
            if ((size_t)d < entry->schedule->funcs.items[func].dims.count && buffer->extents[d] > 0)
                hl_schedule_set_extent(entry->schedule, func, d, buffer->extents[d]);
        free(name);
    }
}

/* Over all the copies that lowering made of the loop; 0 if it left none, or their trips are guesses. */
static double mean_trips(const hl_cached_evidence *entry, hl_loop_ref loop) {
    double trips = 0, entries = 0;
    for (int place = -1; (place = hl_schedule_place_of(entry->schedule, entry->map, loop, place)) >= 0;) {
        int line = entry->map->places.items[place].line;
        if (line < 0 || entry->workload.lines.items[line].is_guessed)
            return 0;
        trips += entry->workload.lines.items[line].trips;
        entries += entry->workload.lines.items[line].executions;
    }
    return entries > 0 ? trips / entries : 0;
}

static void tell_rvar_extents(hl_cached_evidence *entry, int func, int stage) {
    for (int r = 0; (size_t)r < entry->schedule->funcs.items[func].stages.items[stage].rvars.count; r++) {
        const hl_sched_stage *of = &entry->schedule->funcs.items[func].stages.items[stage];
        double extent = 1;
        for (int i = 0; !of->rvars.items[r].constant_extent && (size_t)i < of->loops.count; i++) {
            const hl_sched_loop *loop = &of->loops.items[i];
            if (!strcmp(loop->origin, of->rvars.items[r].name))
                extent *= loop->factor ? (double)loop->factor : mean_trips(entry, (hl_loop_ref){func, stage, i});
        }
        if (extent > 1 && extent < INT32_MAX)
            hl_schedule_set_rvar_extent(entry->schedule, func, stage, r, llround(extent));
    }
}

static void work_out(hl_cached_evidence *entry, const hl_call_arguments *arguments) {
    const hl_code_map *map = entry->map;
    hl_workload_init(&entry->workload, &map->stmt, map->places.items[0].line, arguments);
    entry->schedule = hl_schedule_new(map);
    tell_buffer_extents(entry);
    for (int func = 0; (size_t)func < entry->schedule->funcs.count; func++)
        for (int stage = 1; (size_t)stage < entry->schedule->funcs.items[func].stages.count; stage++)
            tell_rvar_extents(entry, func, stage);
}

static void forget(hl_cached_evidence *entry) {
    hl_workload_fini(&entry->workload);
    hl_schedule_free(entry->schedule);
}

const hl_cached_evidence *hl_evidence_cached(hl_evidence_cache *cache, const hl_code_map *map,
                                             const hl_call_arguments *arguments) {
    uint64_t hash = 0;
    for (size_t i = 0; i < arguments->count; i++)
        hash =
            hl_mix(hash + arguments->items[i].varies) + hl_hash(&arguments->items[i].given, sizeof(hl_argument_probe));
    hl_cached_evidence *entry = NULL;
    for (size_t i = 0; i < cache->entries.count; i++)
        if (cache->entries.items[i]->map == map)
            entry = cache->entries.items[i];
    if (entry && entry->arguments_hash == hash)
        return entry;
    if (entry)
        forget(entry);
    else
        HL_PUSH(cache->entries, entry = hl_alloc(1, sizeof *entry));
    *entry = (hl_cached_evidence){.map = map, .arguments_hash = hash};
    work_out(entry, arguments);
    return entry;
}

void hl_evidence_cache_fini(hl_evidence_cache *cache) {
    for (size_t i = 0; i < cache->entries.count; i++) {
        forget(cache->entries.items[i]);
        free(cache->entries.items[i]);
    }
    free((void *)cache->entries.items);
    *cache = (hl_evidence_cache){.limits = cache->limits};
}
