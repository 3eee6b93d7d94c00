#include "proto/binary/pipelines.h"

#include "proto/base/alloc.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FUNCTION_ALIGNMENT = 16, MAX_ARGUMENTS = 1 << 16 };

/* Where halide_filter_metadata_t and halide_filter_argument_t have their members. */
enum { ARGUMENTS_AT = 8, TARGET_AT = 16, NAME_AT = 24, ARGUMENT_SIZE = 64 };

typedef struct search {
    const hl_image *image;
    uint64_t error_slot;
    hl_found_pipeline *found;
    size_t count;
} search;

static const char *string_at(const hl_image *image, uint64_t pointer) {
    return hl_image_string(image, hl_image_pointer(image, pointer));
}

/* How many arguments it tells of; 0 if it is no metadata. */
static uint32_t argument_count(const hl_image *image, uint64_t metadata) {
    uint32_t head[2];
    if (metadata % 8 || !hl_image_read(image, metadata, head, sizeof head) || head[0] != 1 || head[1] > MAX_ARGUMENTS)
        return 0;
    const char *target = string_at(image, metadata + TARGET_AT);
    return target && strstr(target, "-64-") && string_at(image, metadata + NAME_AT) ? head[1] : 0;
}

/* What the function returns, if it is a NAME_metadata. */
static uint64_t metadata_returned(const hl_image *image, uint64_t function) {
    hl_x86 in = hl_image_instruction(image, function);
    uint64_t metadata = in.kind == HL_X86_ADDRESS && in.base == HL_RIP ? hl_x86_target(&in, function)
                        : in.kind == HL_X86_CONSTANT                   ? (uint64_t)in.immediate
                                                                       : 0;
    return metadata && in.reg == HL_RAX && argument_count(image, metadata) ? metadata : 0;
}

/* Whether the metadata has the buffers that were checked. The linker may have dropped the pipeline's own. */
static bool describes(const hl_image *image, uint64_t metadata, const hl_checks *checks) {
    uint32_t count = checks->count ? argument_count(image, metadata) : 0, buffers = 0, kind;
    uint64_t argument = hl_image_pointer(image, metadata + ARGUMENTS_AT);
    bool has_name = false;
    for (; count && hl_image_read(image, argument + 8, &kind, sizeof kind); count--, argument += ARGUMENT_SIZE) {
        const char *name = string_at(image, argument);
        has_name |= name && strcmp(name, checks->last_name) == 0;
        buffers += kind != 0;
    }
    return !count && has_name && buffers >= checks->count;
}

static void set_name(hl_found_pipeline *pipeline, const char *name, size_t length) {
    snprintf(pipeline->name, sizeof pipeline->name, "%.*s", (int)HL_MIN(length, sizeof pipeline->name), name);
}

/* What the function at `at` calls, if it is a NAME_argv that ends by `end`: it only loads arguments from its array. */
static uint64_t called_by_argv(const hl_image *image, uint64_t at, uint64_t end, uint32_t argument_count) {
    uint32_t arrays = 1 << HL_RDI, loads = 0; /* A bit for each register that has the array. */
    for (hl_x86 in; at < end && (in = hl_image_instruction(image, at)).kind; at += in.size) {
        bool of_array = in.base < HL_X86_REGISTERS && arrays >> in.base & 1;
        if (in.kind == HL_X86_CALL || in.kind == HL_X86_JUMP) /* One load of a vector may fetch up to eight. */
            return !in.is_memory && loads && 8 * loads >= argument_count ? hl_x86_target(&in, at) : 0;
        if (in.kind == HL_X86_BRANCH || in.kind == HL_X86_POP || in.kind == HL_X86_ADDRESS ||
            (of_array && in.is_memory && (in.offset % 8 || (uint32_t)in.offset / 8 >= argument_count)))
            break;
        loads += of_array && in.is_memory;
        if (in.kind == HL_X86_READ)
            arrays = (arrays & ~(1U << in.reg)) | (uint32_t)(of_array && !in.is_memory) << in.reg;
    }
    return 0;
}

/* Finds a pipeline that has no checks, from its NAME_metadata. */
static void add_by_argv(search *s, uint64_t getter, uint64_t metadata) {
    enum { BYTES_AN_ARGUMENT = 24 };
    uint32_t count = argument_count(s->image, metadata);
    uint64_t lowest = s->count ? s->found[s->count - 1].entry + 1 : 1;
    for (uint64_t back = FUNCTION_ALIGNMENT;
         back <= FUNCTION_ALIGNMENT + BYTES_AN_ARGUMENT * HL_MIN(count, HL_MAX_SLOTS) && back < getter &&
         s->count < HL_MAX_PIPELINES;
         back += FUNCTION_ALIGNMENT) {
        uint64_t argv = getter - back, entry = called_by_argv(s->image, argv, getter, count);
        /* A jump to another jump goes through the PLT, and so to a symbol. */
        if (entry < lowest || entry >= argv || entry % FUNCTION_ALIGNMENT ||
            hl_image_instruction(s->image, entry + (hl_image_instruction(s->image, entry).kind == HL_X86_NOP ? 4 : 0))
                    .kind == HL_X86_JUMP)
            continue;
        const char *name = string_at(s->image, metadata + NAME_AT);
        if (s->count)
            s->found[s->count - 1].limit = HL_MIN(s->found[s->count - 1].limit, entry);
        hl_found_pipeline *pipeline = &s->found[s->count++];
        *pipeline = (hl_found_pipeline){.entry = entry, .limit = argv, .getter = getter, .is_named = true};
        set_name(pipeline, name, strlen(name));
        return;
    }
}

/* Halide writes a pipeline's tasks, the pipeline, NAME_argv and NAME_metadata, in that order. Returns the last address
 * that is known to be in the function at `at`. */
static uint64_t try_function(search *s, uint64_t at, uint64_t end, bool is_function) {
    hl_found_pipeline *last = s->count ? &s->found[s->count - 1] : NULL;
    hl_checks checks = hl_read_checks(s->image, at, s->error_slot);
    bool is_pipeline = checks.count && checks.reach < end && s->count < HL_MAX_PIPELINES;
    uint64_t metadata = metadata_returned(s->image, at);
    if (last && (is_pipeline || metadata))
        last->limit = HL_MIN(last->limit, at);
    if (is_pipeline) {
        last = &s->found[s->count++];
        *last = (hl_found_pipeline){.entry = at, .size = is_function ? end - at : 0, .limit = end, .checks = checks};
        set_name(last, checks.last_name, strlen(checks.last_name));
    }
    size_t count = s->count;
    if (metadata)
        add_by_argv(s, at, metadata);
    if (metadata && s->count == count && last && !last->getter && describes(s->image, metadata, &last->checks)) {
        const char *name = string_at(s->image, metadata + NAME_AT);
        last->getter = at;
        last->is_named = true;
        set_name(last, name, strlen(name));
    }
    return is_pipeline ? HL_MAX(at, checks.reach) : at;
}

static void search_code(void *context, uint64_t start, uint64_t end, bool is_function) {
    const uint64_t mask = FUNCTION_ALIGNMENT - 1;
    if (is_function)
        try_function(context, start, end, true);
    for (uint64_t at = (start + mask) & ~mask; !is_function && at >= start && at < end;)
        at = (try_function(context, at, end, false) | mask) + 1;
}

void hl_name_of_symbol(const char *symbol, char name[HL_PIPELINE_NAME_BYTES]) {
    snprintf(name, HL_PIPELINE_NAME_BYTES, "%s", symbol);
    if (strncmp(symbol, "_Z", 2) != 0)
        return;
    bool is_nested = symbol[2] == 'N';
    for (const char *at = symbol + 2 + (is_nested || symbol[2] == 'L'); isdigit((unsigned char)*at);) {
        char *part;
        size_t length = strtoul(at, &part, 10);
        length = strnlen(part, HL_MIN(length, HL_PIPELINE_NAME_BYTES - 1));
        snprintf(name, HL_PIPELINE_NAME_BYTES, "%.*s", (int)length, part);
        at = is_nested ? part + length : "";
    }
}

static void take_symbol(hl_found_pipeline *pipeline, const char *symbol, uint64_t size) {
    pipeline->size = size;
    pipeline->limit = pipeline->entry + size;
    pipeline->is_named = true;
    hl_name_of_symbol(symbol, pipeline->name);
}

static int compare_entry(const void *address, const void *pipeline) {
    uint64_t a = *(const uint64_t *)address, b = ((const hl_found_pipeline *)pipeline)->entry;
    return (a > b) - (a < b);
}

static void find_symbols(search *s) {
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; s->count && hl_image_symbol(s->image, i, &symbol, &name); i++) {
        hl_found_pipeline *pipeline =
            hl_is_function(&symbol) ? bsearch(&symbol.st_value, s->found, s->count, sizeof *s->found, compare_entry)
                                    : NULL;
        if (pipeline && (!pipeline->size || !pipeline->is_named))
            take_symbol(pipeline, name, symbol.st_size);
    }
}

/* The pipeline whose symbol is the start of `name`, which is added if it is not known; or NULL. */
static hl_found_pipeline *add_by_name(search *s, const char *name, size_t length) {
    for (hl_found_pipeline *known = s->found; known < s->found + s->count; known++)
        if (strncmp(known->name, name, length) == 0 && length < sizeof known->name && !known->name[length])
            return known;
    uint64_t size, entry = hl_image_find(s->image, name, length, &size);
    for (hl_found_pipeline *known = s->found; known < s->found + s->count; known++)
        if (known->entry == entry)
            return known;
    if (!entry || s->count == HL_MAX_PIPELINES)
        return NULL;
    hl_found_pipeline *pipeline = &s->found[s->count++];
    *pipeline = (hl_found_pipeline){entry, size, entry + size, .is_named = true};
    set_name(pipeline, name, length);
    return pipeline;
}

/* The metadata cannot be read if it is the C back end's, which makes it at run time, or for another processor. */
static bool has_argv(const hl_image *image, const char *name, size_t length) {
    char argv[HL_PIPELINE_NAME_BYTES];
    uint64_t size;
    snprintf(argv, sizeof argv, "%.*s_argv", (int)length, name);
    return hl_image_find(image, argv, strlen(argv), &size);
}

static void search_metadata_symbols(search *s) {
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; hl_image_symbol(s->image, i, &symbol, &name); i++) {
        const char *suffix = hl_is_function(&symbol) && strncmp(name, "_Z", 2) != 0 ? strrchr(name, '_') : NULL;
        if (!suffix || strcmp(suffix, "_metadata") != 0)
            continue;
        size_t length = (size_t)(suffix - name);
        bool is_halides = metadata_returned(s->image, symbol.st_value) || has_argv(s->image, name, length);
        hl_found_pipeline *pipeline = is_halides ? add_by_name(s, name, length) : NULL;
        if (pipeline)
            pipeline->getter = symbol.st_value;
    }
}

/* A loop's name has its stage in it, as in blur_par_for_f_s0_y. */
static void search_task_symbols(search *s) {
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; hl_image_symbol(s->image, i, &symbol, &name); i++) {
        const char *loop = hl_is_function(&symbol) && *name != '_' ? strstr(name, "_par_for_") : NULL, *stage = loop;
        while (stage && (stage = strstr(stage + 1, "_s")) && !(isdigit((unsigned char)stage[2]) && stage[3] == '_')) {
        }
        if (stage)
            add_by_name(s, name, (size_t)(loop - name));
    }
}

/* A pipeline for several targets is a function that only chooses among those whose names end in each target. */
static bool only_chooses(const search *s, const hl_found_pipeline *pipeline) {
    size_t length = strlen(pipeline->name);
    for (const hl_found_pipeline *other = s->found; !pipeline->checks.count && other < s->found + s->count; other++)
        if (strncmp(other->name, pipeline->name, length) == 0 &&
            (strncmp(other->name + length, "-x86-64-", 8) == 0 || strncmp(other->name + length, "_x86_64_", 8) == 0))
            return true;
    return false;
}

size_t hl_find_pipelines(const hl_image *image, hl_found_pipeline *found) {
    search s = {image, hl_image_slot(image, HL_NULL_BUFFER_ERROR), found, 0};
    if (image->header.e_machine == EM_X86_64)
        hl_image_walk_code(image, search_code, &s);
    find_symbols(&s);
    search_metadata_symbols(&s);
    search_task_symbols(&s);
    for (size_t i = s.count; i-- > 0;)
        if (only_chooses(&s, &found[i]))
            found[i] = found[--s.count];
    return s.count;
}

bool hl_uses_runtime(const hl_image *image) {
    hl_image dynamic = *image;
    dynamic.symbols = image->dynamic_symbols;
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; hl_image_symbol(&dynamic, i, &symbol, &name); i++)
        if (strncmp(name, "halide_", strlen("halide_")) == 0)
            return true;
    return false;
}

static void found_note(void *found, uint32_t type, const char *bytes, size_t size) {
    (void)type, (void)bytes, (void)size;
    *(bool *)found = true;
}

bool hl_carries_texts(const hl_image *image) {
    bool found = false;
    hl_image_notes(image, HL_TEXT_NOTE_OWNER, found_note, &found);
    return found;
}

bool hl_is_task_of(const char *function, const char *pipeline) {
    static const char *const KINDS[] = {"_par_for_", "_fork", "_for_"};
    size_t length = strlen(pipeline);
    for (size_t i = 0; i < HL_COUNT(KINDS) && strncmp(function, pipeline, length) == 0; i++)
        if (strncmp(function + length, KINDS[i], strlen(KINDS[i])) == 0)
            return true;
    return false;
}

hl_tracing hl_pipeline_tracing(const hl_image *image, const hl_found_pipeline *pipeline, hl_callable helper) {
    enum { CALL = 0xe8, CALL_THROUGH_MEMORY = 0xff };
    if (!helper.address && !helper.slot)
        return HL_TRACING_OFF;
    size_t available;
    const uint8_t *bytes = hl_image_bytes(image, pipeline->entry, &available);
    size_t size = HL_MIN(available, pipeline->limit - pipeline->entry);
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] != CALL && bytes[at] != CALL_THROUGH_MEMORY)
            continue;
        hl_x86 in = hl_x86_decode(bytes + at, size - at);
        if (hl_goes_to(image, &in, pipeline->entry + at, helper))
            return pipeline->size || pipeline->getter || pipeline->entry + at < pipeline->checks.reach
                       ? HL_TRACING_ON
                       : HL_TRACING_UNKNOWN;
    }
    return HL_TRACING_OFF;
}
