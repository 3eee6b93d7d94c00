#include "shim/hook/aot.h"

#include "proto/base/alloc.h"
#include "proto/binary/pipelines.h"
#include "proto/os/linux.h"
#include "shim/call.h"
#include "shim/hook/detour.h"
#include "shim/hook/report.h"
#include "shim/identity.h"
#include "shim/metadata.h"

#include <stdatomic.h>
#include <string.h>

typedef struct hooked {
    hl_detour detour; /* First, so that its address is this one's. */
    hl_callee callee;
    _Atomic uintptr_t function; /* 0 if the place is free. */
    hl_checks checks;
    bool is_loaded; /* For the sweep. */
    char name[HL_PIPELINE_NAME_BYTES];
} hooked;

static hooked all[HL_MAX_PIPELINES];
static atomic_size_t used;

static const hooked *hooked_of(const hl_callee *callee) {
    return (const hooked *)((const char *)callee - offsetof(hooked, callee));
}

/* Hands out the registers and the stack's words, as the calling convention does. */
typedef struct places {
    hl_arguments *call;
    uint64_t *stack;
    size_t integers, floats, stack_words;
} places;

static uint64_t *next_place(places *p, const hl_argument *argument) {
    bool is_float = argument->kind == HL_ARGUMENT_SCALAR && argument->type.code == HL_FLOAT;
    if (is_float && p->floats < HL_FLOAT_REGISTERS)
        return &p->call->floats[p->floats++];
    if (!is_float && p->integers < HL_INTEGER_REGISTERS)
        return &p->call->integers[p->integers++];
    return &p->stack[p->stack_words++];
}

/* Compilers widen a narrow integer before a call, and some code relies on that. */
static uint64_t scalar_word(hl_type type, const void *value) {
    uint64_t word = 0;
    memcpy(&word, value, (type.bits + 7U) / 8);
    uint64_t sign = type.code == HL_INT ? UINT64_C(1) << (type.bits - 1) : 0;
    return (word ^ sign) - sign;
}

static int invoke_with_argv(const hl_callee *callee, void **arguments) {
    const hl_metadata *metadata = callee->metadata;
    uint64_t stack[metadata->argument_count];
    hl_arguments call = {.stack = stack};
    places p = {.call = &call, .stack = stack};
    for (int32_t i = 0; i < metadata->argument_count; i++) {
        const hl_argument *argument = &metadata->arguments[i];
        *next_place(&p, argument) =
            argument->kind == HL_ARGUMENT_SCALAR ? scalar_word(argument->type, arguments[i]) : (uintptr_t)arguments[i];
    }
    return (int)hl_detour_call(&hooked_of(callee)->detour, &call, p.stack_words);
}

static uint64_t handle_with_argv(hl_detour *detour, hl_arguments *call) {
    hl_callee *callee = &((hooked *)detour)->callee;
    const hl_metadata *metadata = callee->metadata;
    void *arguments[metadata->argument_count];
    places p = {.call = call, .stack = (uint64_t *)call->stack};
    for (int32_t i = 0; i < metadata->argument_count; i++) {
        uint64_t *place = next_place(&p, &metadata->arguments[i]);
        arguments[i] = metadata->arguments[i].kind == HL_ARGUMENT_SCALAR ? (void *)place : (void *)*place;
    }
    return (uint32_t)hl_call_pipeline(callee, arguments);
}

static bool is_pure(const hl_callee *callee, void *const *arguments, hl_error *why_not) {
    (void)arguments;
    return hl_aot_is_pure(hooked_of(callee)->function, callee->name, why_not);
}

/* Nothing tells how many arguments are on the stack, so this passes on a page's worth, or all that the stack has. */
static int invoke_as_called(const hl_callee *callee, void **arguments) {
    enum { PAGE = 4096 };
    const hl_arguments *call = (const hl_arguments *)arguments;
    uintptr_t start = (uintptr_t)call->stack, next_page = (start + PAGE - 1) & -(uintptr_t)PAGE;
    int saved = errno;
    size_t size = hl_is_readable((const void *)next_page) ? PAGE : next_page - start;
    errno = saved;
    return (int)hl_detour_call(&hooked_of(callee)->detour, call, size / sizeof *call->stack);
}

static uint64_t handle_as_called(hl_detour *detour, hl_arguments *call) {
    hooked *self = (hooked *)detour;
    for (unsigned slot = 0; slot <= self->checks.last_slot; slot++) {
        if (!hl_checks_has(&self->checks, slot))
            continue;
        const hl_buffer *buffer =
            (const void *)(slot < HL_REGISTER_SLOTS ? call->integers[slot] : call->stack[slot - HL_REGISTER_SLOTS]);
        if (buffer && !buffer->host && !buffer->device) /* A bounds query. */
            return (uint32_t)invoke_as_called(&self->callee, (void **)call);
    }
    return (uint32_t)hl_call_pipeline(&self->callee, (void **)call);
}

/* NULL if it does not tell where the arguments are. Where a float of 16 bits goes depends on the version of LLVM. */
static const hl_metadata *usable_metadata(const hl_module *module, const hl_found_pipeline *found) {
    const hl_metadata *metadata =
        found->getter ? ((const hl_metadata *(*)(void))(module->base + found->getter))() : NULL;
    if (!metadata || metadata->version != HL_METADATA_VERSION || metadata->argument_count < 1)
        return NULL;
    for (const hl_argument *at = metadata->arguments; at < metadata->arguments + metadata->argument_count; at++)
        if (at->kind == HL_ARGUMENT_SCALAR && at->type.bits == 16 && at->type.code != HL_INT &&
            at->type.code != HL_UINT)
            return NULL;
    return metadata;
}

/* A library that is closed and opened again tends to land at its old address, where its old stubs serve again. */
static hooked *place_for(uintptr_t function) {
    hooked *unused = NULL;
    for (hooked *old = all; old < all + used; old++) {
        if (old->function == function)
            return old;
        unused = unused || old->function ? unused : old;
    }
    return unused || used == HL_MAX_PIPELINES ? unused : &all[used++];
}

static bool hook_pipeline(const hl_module *module, const hl_found_pipeline *found, hl_tracing tracing,
                          bool is_running) {
    uintptr_t function = module->base + found->entry;
    hooked *hook = hl_module_segment(module, function, 1, PF_X) ? place_for(function) : NULL;
    if (!hook || (hook->function && hl_detour_is_installed(&hook->detour)))
        return hook;
    const hl_metadata *metadata = usable_metadata(module, found);
    if (!metadata && !found->checks.count)
        hl_report(HL_LACKS_QUERIES);
    memcpy(hook->name, found->name, sizeof hook->name);
    hook->checks = found->checks;
    hook->callee = (hl_callee){.name = hook->name,
                               .identity = hl_identity_of((const char *)function),
                               .metadata = metadata,
                               .traces = tracing == HL_TRACING_OFF ? HL_TRACES_NOTHING : HL_TRACES_UNKNOWN,
                               .invoke = metadata ? invoke_with_argv : invoke_as_called,
                               .is_pure = is_pure};
    hook->detour.handler = metadata ? handle_with_argv : handle_as_called;
    hook->function = hl_detour_install(&hook->detour, function, is_running) ? function : 0;
    return hook->function;
}

void hl_aot_hook(const hl_module *module, uintptr_t trace_helper, bool is_running) {
    const size_t size = HL_MAX_PIPELINES * sizeof(hl_found_pipeline);
    hl_image image;
    hl_found_pipeline *found = hl_image_init(&image, module->file, module->file_size)
                                   ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                   : MAP_FAILED;
    if (found == MAP_FAILED) {
        hl_report(HL_LACKS_CALLS);
        return;
    }
    hl_callable helper = {trace_helper ? trace_helper - module->base : 0, hl_image_slot(&image, "halide_trace_helper")};
    for (size_t i = 0, count = hl_find_pipelines(&image, found); i < count; i++) {
        hl_tracing tracing = hl_pipeline_tracing(&image, &found[i], helper);
        if (tracing != HL_TRACING_ON && !hook_pipeline(module, &found[i], tracing, is_running))
            hl_report(HL_LACKS_CALLS);
    }
    munmap(found, size);
}

static int mark_loaded(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    hl_module module = hl_module_outline(info);
    for (hooked *old = all; old < all + used; old++)
        old->is_loaded |= hl_module_segment(&module, old->detour.jump, sizeof old->detour.jump_bytes, PF_R | PF_X) &&
                          hl_detour_is_installed(&old->detour);
    return 0;
}

void hl_aot_sweep(void) {
    dl_iterate_phdr(mark_loaded, NULL);
    for (hooked *old = all; old < all + used; old++) {
        old->function = old->is_loaded ? old->function : 0;
        old->is_loaded = false;
    }
}

bool hl_aot_is_hooked(uintptr_t function) {
    for (const hooked *old = all, *end = all + used; old < end; old++)
        if (old->function == function)
            return true;
    return false;
}
