/* Gathers what can be had of a JIT pipeline, and of the runtime that it calls, and sends that to the watcher. */
#include "proto/os/clock.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit_funcs.h"
#include "shim/hook/jit_memory.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/jit_twin.h"
#include "shim/identity.h"
#include "shim/metadata.h"
#include "shim/probe.h"
#include "shim/send_code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BYTES_A_LINE = 4096, MAX_EXPORTS = 2048 };

static void print_symbol(void *file, uintptr_t address, size_t size, const char *name) {
    fprintf(file, "%" PRIxPTR " %zx %s\n", address, size, name);
}

static void print_bytes(void *file, uintptr_t address, size_t size, const char *name) {
    (void)name;
    static const char DIGITS[] = "0123456789abcdef";
    for (uintptr_t end = address + size; address < end;) {
        char line[2 * BYTES_A_LINE], *at = line;
        fprintf(file, "%" PRIxPTR " ", address);
        for (; address < end && at < line + sizeof line; address++) {
            *at++ = DIGITS[*(const uint8_t *)address >> 4];
            *at++ = DIGITS[*(const uint8_t *)address & 15];
        }
        fprintf(file, "%.*s\n", (int)(at - line), line);
    }
}

/* False if the code cannot be found. */
static bool print_machine_code(hl_code_draft *draft, const hl_jit_pipeline *pipeline) {
    hl_code_section_begin(draft, HL_CODE_MACHINE);
    fputs("x86-64", draft->file); /* Nowhere else are there thunks. */
    hl_code_section_begin(draft, HL_CODE_SYMBOLS);
    if (hl_jit_each_function(pipeline->function, print_symbol, draft->file)) {
        hl_code_section_begin(draft, HL_CODE_BYTES);
        return hl_jit_each_function(pipeline->function, print_bytes, draft->file);
    }
    uintptr_t start, end;
    if (!hl_jit_find_mapping(pipeline->function, &start, &end))
        return false;
    /* The parallel loops come first, with no symbols; then the function, and its wrapper. */
    if (pipeline->function < pipeline->argv && pipeline->argv < end) {
        print_symbol(draft->file, pipeline->function, pipeline->argv - pipeline->function, pipeline->name);
        fprintf(draft->file, "%" PRIxPTR " %zx %s_argv\n", pipeline->argv, end - pipeline->argv, pipeline->name);
    }
    hl_code_section_begin(draft, HL_CODE_BYTES);
    print_bytes(draft->file, start, end - start, NULL);
    return true;
}

typedef struct statement_job {
    hl_jit_pipeline *pipeline;
    hl_code_draft *draft;
    bool is_printed;
} statement_job;

static bool has_feature(const char *target, const char *feature, size_t length) {
    for (size_t own; *target; target += own + (target[own] == '-'))
        if ((own = strcspn(target, "-")) == length && memcmp(target, feature, length) == 0)
            return true;
    return false;
}

/* The code's target may have further features, which the statement's imply: Halide 19 adds them on some processors. */
static bool is_jit_target_of(const hl_metadata *metadata, const char *target, const char *end) {
    bool is_jit = false;
    for (const char *stop; target < end; target = stop + 1) {
        stop = memchr(target, '-', (size_t)(end - target));
        stop = stop ? stop : end;
        if (!has_feature(metadata->target, target, (size_t)(stop - target)))
            return false;
        is_jit |= has_feature("jit", target, (size_t)(stop - target));
    }
    return is_jit;
}

/* A Pipeline keeps only the Module that it lowered last, which may have been for a file. */
static bool is_statement_of(const hl_metadata *metadata, const char *text, size_t length) {
    char *heading;
    if (!metadata || asprintf(&heading, "module name=%s, target=", metadata->name) < 0)
        return true;
    const char *found = memmem(text, length, heading, strlen(heading)),
               *target = found ? found + strlen(heading) : NULL;
    free(heading);
    const char *end = target ? memchr(target, '\n', (size_t)(text + length - target)) : NULL;
    return end && is_jit_target_of(metadata, target, end);
}

static void take_statement(const char *text, size_t length, void *context) {
    static const char TRACE_CALL[] = "halide_trace_helper(";
    statement_job *job = context;
    hl_callee *callee = &job->pipeline->callee;
    if (!(job->is_printed = is_statement_of(callee->metadata, text, length)))
        return;
    callee->traces = memmem(text, length, TRACE_CALL, strlen(TRACE_CALL)) ? HL_TRACES_ITSELF : HL_TRACES_NOTHING;
    if (callee->traces == HL_TRACES_NOTHING && !hl_identity_has_name(callee->name))
        hl_identity_add_name(callee->name, hl_identity_of_statement(text, length));
    callee->identity = hl_identity_of(callee->name);
    hl_code_section_begin(job->draft, HL_CODE_STMT);
    /* The source of GPU kernels, at its top, ends in a NUL. */
    for (size_t at = 0; at < length; at++) {
        at += fwrite(text + at, 1, strnlen(text + at, length - at), job->draft->file);
        if (at < length)
            fputc(' ', job->draft->file);
    }
}

static void print_statement(void *context) {
    statement_job *job = context;
    hl_cxx_print(HL_JIT_CALL(job->pipeline->compiler, PRINT_MODULE, void *, void *, const void *),
                 &job->pipeline->lowered, take_statement, job);
}

/* False if there is a recipe that cannot be described. The monitor then makes what it can of the statement. */
static bool print_funcs(hl_code_draft *draft, const hl_jit_pipeline *pipeline) {
    const hl_jit_lowering *given = hl_jit_twin_lowering(pipeline->twin);
    char *text = given ? hl_jit_describe_funcs(pipeline->compiler, given->outputs) : NULL;
    if (!text)
        return !given;
    hl_code_section_begin(draft, HL_CODE_FUNCS);
    fputs(text, draft->file);
    free(text);
    return true;
}

static void print_lacks(hl_code_draft *draft, const hl_jit_pipeline *pipeline, bool has_bytes, bool has_statement,
                        bool has_funcs) {
    hl_code_section_begin(draft, HL_CODE_MISSING);
    if (!has_bytes)
        fputs("Its machine code was not found, since the program cannot read /proc/self. ", draft->file);
    if (!has_funcs && has_statement)
        fputs("Its Funcs' definitions could not be read from this Halide, so findings know no inlined Funcs. ",
              draft->file);
    if (!has_statement && !pipeline->compiler->symbols[HL_JIT_PRINT_MODULE])
        fputs("This Halide has a C++ library of its own, so hlive cannot print its statements.", draft->file);
    else if (!has_statement)
        fputs("It was compiled before hlive was loaded, and Halide has not kept its statement. For its loops, start "
              "the program under hlive.",
              draft->file);
    else if (pipeline->listing.lack)
        fprintf(draft->file, "It has no assembly listing: %s.", pipeline->listing.lack);
    else if (!pipeline->listing.text)
        fputs("Its assembly listing was not asked for, since HLIVE_CODE is 0.", draft->file);
}

static bool needs_listing(const hl_jit_pipeline *pipeline) {
    return pipeline->lowered && !pipeline->listing.text && !pipeline->listing.lack && hl_shim_wants(HL_WANT_CODE);
}

static bool send_pipeline(hl_jit_pipeline *pipeline) {
    hl_code_draft draft;
    if (!hl_code_draft_open(&draft))
        return false;
    bool has_bytes = print_machine_code(&draft, pipeline);
    statement_job statement = {pipeline, &draft, false};
    if (pipeline->lowered && pipeline->compiler->symbols[HL_JIT_PRINT_MODULE])
        hl_cxx_try(print_statement, &statement);
    if (statement.is_printed && needs_listing(pipeline))
        hl_jit_list_again(pipeline);
    if (pipeline->listing.text) {
        hl_code_section_begin(&draft, HL_CODE_LISTING);
        fputs(pipeline->listing.text, draft.file);
    }
    bool has_funcs = print_funcs(&draft, pipeline);
    print_lacks(&draft, pipeline, has_bytes, statement.is_printed, has_funcs);
    return hl_code_draft_send(&draft, HL_CODE_FILE_PIPELINE, pipeline->name, pipeline->callee.identity);
}

typedef struct export_list {
    uintptr_t start, end;
    size_t count;
    struct export {
        uintptr_t address;
        char name[96];
    }
    items[MAX_EXPORTS];
} export_list;

static void add_export(void *context, const char *name, uintptr_t address) {
    export_list *list = context;
    if (address < list->start || address >= list->end || list->count == MAX_EXPORTS)
        return;
    struct export *item = &list->items[list->count++];
    item->address = address;
    snprintf(item->name, sizeof item->name, "%s", name);
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = ((const struct export *)a)->address, second = ((const struct export *)b)->address;
    return (first > second) - (first < second);
}

/* The runtime exports nearly all its functions, so each is taken to reach to the next. */
static void print_runtime_mapping(FILE *file, const hl_compiler *compiler, uintptr_t within) {
    export_list *list = calloc(1, sizeof *list);
    if (list && hl_jit_find_mapping(within, &list->start, &list->end)) {
        hl_jit_each_runtime_export(compiler, add_export, list);
        qsort(list->items, list->count, sizeof *list->items, by_address);
        print_symbol(file, list->start, (list->count ? list->items[0].address : list->end) - list->start, "");
        for (size_t i = 0; i < list->count; i++) {
            const struct export *item = &list->items[i];
            print_symbol(file, item->address, (i + 1 < list->count ? item[1].address : list->end) - item->address,
                         item->name);
        }
    }
    free(list);
}

static void send_runtime(const hl_jit_pipeline *pipeline, uint64_t watcher) {
    static _Atomic uint64_t sent;
    uintptr_t allocator = hl_jit_export(pipeline->compiler, &pipeline->code, "halide_malloc");
    hl_code_draft draft;
    if (!allocator || sent == watcher + allocator || !hl_shim_wants(HL_WANT_PROBES) || !hl_code_draft_open(&draft))
        return;
    hl_code_section_begin(&draft, HL_CODE_SYMBOLS);
    if (!hl_jit_each_function(allocator, print_symbol, draft.file))
        print_runtime_mapping(draft.file, pipeline->compiler, allocator);
    if (hl_code_draft_send(&draft, HL_CODE_FILE_RUNTIME, "", 0))
        sent = watcher + allocator;
}

void hl_jit_send_code(hl_jit_pipeline *pipeline) {
    uint64_t watcher = hl_code_watcher();
    if (!watcher || watcher == pipeline->sent_to)
        return;
    int saved = errno;
    uint64_t start = hl_now();
    /* Other threads that call it wait, so that no run comes ahead of the code. */
    for (pid_t self = getpid(); atomic_exchange(&pipeline->sending, self) == self;)
        nanosleep(&(struct timespec){.tv_nsec = (long)HL_MILLISECOND}, NULL);
    const char *work = "sending code";
    if (watcher != pipeline->sent_to) {
        if (needs_listing(pipeline))
            hl_probe_emit(&(hl_probe){.kind = HL_INTERVAL_HLIVE}, work = HL_WORK_RECOMPILING);
        send_runtime(pipeline, watcher);
        if (send_pipeline(pipeline))
            pipeline->sent_to = watcher;
    }
    pipeline->sending = 0;
    hl_probe_emit(&(hl_probe){.kind = HL_INTERVAL_HLIVE, .duration = hl_now() - start}, work);
    errno = saved;
}
