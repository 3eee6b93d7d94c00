/* Which code lies at an address. A program that compiles one pipeline again and again gets the same instructions at
 * other addresses, so only the first is kept, and the rest are offsets to it. */
#include "monitor/analysis/times/inner.h"
#include "monitor/analysis/times/shape.h"

#include <stdlib.h>

static const char *next_line(const char *at) {
    const char *end = strchrnul(at, '\n');
    return end + (*end != 0);
}

static void add_range(hl_compiled *compiled, uint64_t start, uint64_t size) {
    hl_address_range *last = compiled->ranges.count ? &compiled->ranges.items[compiled->ranges.count - 1] : NULL;
    if (!size || start + size < start)
        return;
    if (last && last->end == start)
        last->end += size;
    else
        HL_PUSH(compiled->ranges, (hl_address_range){start, start + size});
}

/* Finds the code's ranges. Returns a hash of their sizes and those of its functions. */
static uint64_t read_layout(hl_compiled *compiled) {
    const char *bytes = compiled->code->sections[HL_CODE_BYTES], *symbols = compiled->code->sections[HL_CODE_SYMBOLS];
    uint64_t layout = 0;
    char *rest;
    for (const char *at = bytes; at && *at; at = next_line(rest)) {
        uint64_t start = strtoull(at, &rest, 16);
        if (*rest == ' ')
            add_range(compiled, start, strcspn(rest + 1, "\n") / 2);
    }
    for (const char *at = symbols; at && *at; at = next_line(rest)) {
        uint64_t start = strtoull(at, &rest, 16), size = strtoull(rest, &rest, 16);
        layout = hl_mix(layout + size);
        /* With no statement, the names are all that tells its loops. */
        if (!compiled->code->sections[HL_CODE_STMT])
            layout += hl_hash(rest, strcspn(rest, "\n"));
        if (!bytes)
            add_range(compiled, start, size);
    }
    for (size_t i = 0; i < compiled->ranges.count; i++)
        layout = hl_mix(layout + compiled->ranges.items[i].end - compiled->ranges.items[i].start);
    /* Code may be sent again with more, such as its listing. */
    for (size_t i = 0; i < HL_CODE_SECTION_COUNT; i++)
        layout = 2 * layout + (compiled->code->sections[i] != NULL);
    return layout;
}

void hl_compiled_free(hl_compiled *compiled) {
    if (compiled->map)
        hl_code_map_free(compiled->map);
    hl_code_free(compiled->code);
    free(compiled->ranges.items);
    free(compiled);
}

/* The index of the first that ends after the address. */
static size_t first_after(const hl_process_state *process, uint64_t address) {
    size_t low = 0, high = process->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const hl_loaded_range *hl_times_find_mapping(const hl_process_state *process, uint64_t address) {
    size_t at = first_after(process, address);
    bool found = at < process->mappings.count && process->mappings.items[at].start <= address;
    return found ? &process->mappings.items[at] : NULL;
}

/* Whatever it overlaps has been unloaded. */
static void add_mapping(hl_process_state *process, hl_loaded_range mapping) {
    size_t first = first_after(process, mapping.start), after = first, count = process->mappings.count;
    hl_loaded_range *all = HL_RESERVE(process->mappings, count + 1);
    while (after < count && all[after].start < mapping.end)
        after++;
    memmove(all + first + 1, all + after, (count - after) * sizeof *all);
    all[first] = mapping;
    process->mappings.count = first + 1 + count - after;
}

int hl_times_code_index(hl_timed_pipeline *pipeline, hl_compiled *compiled) {
    for (size_t i = pipeline->codes.count; i-- > 0;)
        if (pipeline->codes.items[i].compiled == compiled)
            return (int)i;
    int index = (int)pipeline->codes.count;
    HL_PUSH(pipeline->codes, (hl_timed_code){.like = index, .compiled = compiled});
    return index;
}

/* An AOT module has pipelines that never run, so its code waits for a run or a sample. */
static void give_to_pipeline(hl_times *times, hl_process_state *process, uint32_t index, hl_compiled *compiled,
                             bool is_jit) {
    hl_run_name *name = &times->state->names.items[index];
    if (is_jit && name->shape && name->shape != compiled->shape && name->process != process) {
        hl_times_settle_namesake(times, process, process->namesake.name);
        process->namesake.compiled = compiled;
        process->namesake.name = index;
        return;
    }
    name->compiled = compiled;
    name->shape = is_jit ? compiled->shape : 0;
    name->process = process;
    if (is_jit || (name->pipeline >= 0 && !times->pipelines.items[name->pipeline]->codes.count)) {
        int pipeline = hl_times_resolve(times, index);
        hl_times_code_index(times->pipelines.items[pipeline], compiled);
    }
}

void hl_times_add_code(hl_times *times, hl_process_state *process, hl_code *code) {
    hl_times_state *state = times->state;
    const char *text = code->sections[HL_CODE_PIPELINE];
    uint32_t index = hl_times_name(times, text ? text : "");
    hl_compiled *fresh = hl_alloc(1, sizeof *fresh);
    *fresh = (hl_compiled){.code = code, .shape = hl_code_shape(code)};
    uint64_t key = hl_mix(read_layout(fresh)) + fresh->shape, found = hl_map_get(&state->compiled_index, key);
    hl_compiled *kept = found ? state->compiled.items[found - 1] : fresh;
    if (kept->ranges.count != fresh->ranges.count)
        kept = fresh;
    for (size_t i = 0; i < fresh->ranges.count; i++) {
        hl_address_range range = fresh->ranges.items[i];
        add_mapping(process,
                    (hl_loaded_range){range.start, range.end, kept->ranges.items[i].start - range.start, kept, index});
    }
    bool is_jit = hl_code_is_jit(code);
    if (kept == fresh) {
        HL_PUSH(state->compiled, fresh);
        hl_map_set(&state->compiled_index, key, state->compiled.count);
    } else {
        hl_compiled_free(fresh);
    }
    give_to_pipeline(times, process, index, kept, is_jit);
}

static int func_index(hl_timed_pipeline *pipeline, const char *name) {
    uint64_t key = hl_hash(name, strlen(name));
    if (!hl_map_get(&pipeline->state->func_index, key)) {
        HL_PUSH(pipeline->funcs, (hl_timed_func){.name = hl_strdup(name)});
        hl_map_set(&pipeline->state->func_index, key, pipeline->funcs.count);
    }
    return (int)hl_map_get(&pipeline->state->func_index, key) - 1;
}

static bool is_like(const hl_timed_code *a, const hl_timed_code *b) {
    return a->map && a->compiled->shape == b->compiled->shape && a->map->detail == b->map->detail &&
           a->map->places.count == b->map->places.count && a->map->funcs.count == b->map->funcs.count;
}

hl_timed_code *hl_times_open_code(hl_times *times, int pipeline_index, int code_index) {
    hl_timed_pipeline *pipeline = times->pipelines.items[pipeline_index];
    hl_timed_code *codes = pipeline->codes.items, *code = &codes[code_index];
    hl_compiled *compiled = code->compiled;
    if (code->map)
        return code;
    if (!compiled->map) {
        compiled->map = hl_code_map_new(compiled->code);
        compiled->code = NULL;
    }
    const hl_code_map *map = code->map = compiled->map;
    code->places = hl_alloc(map->places.count, sizeof *code->places);
    code->instructions = hl_alloc(map->instructions.count + 1, sizeof *code->instructions);
    code->tasks = hl_alloc(map->places.count, sizeof *code->tasks);
    code->funcs = hl_alloc(map->funcs.count + 1, sizeof *code->funcs);
    for (int i = 0; (size_t)i < pipeline->codes.count && code->like == code_index; i++)
        if (i != code_index && is_like(&codes[i], code))
            code->like = codes[i].like;
    /* The same Func has another name in each compilation. */
    for (size_t i = 0; i < map->funcs.count; i++)
        code->funcs[i] =
            code->like == code_index ? func_index(pipeline, map->funcs.items[i].name) : codes[code->like].funcs[i];
    return code;
}
