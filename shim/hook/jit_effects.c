/* Rules out that a JIT pipeline does more than write its outputs: from its statement, and from the handlers of a call.
 */
#include "shim/hook/effects.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/jit_twin.h"
#include "shim/metadata.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == ':' || c == '.';
}

/* A statement writes Halide's operators as it writes calls. A call is of a name that the process has, since that is
 * where Halide looks for it; or of a C++ function. */
static bool check_call(const char *name, hl_error *error) {
    if (hl_is_runtime_function(name))
        return hl_check_runtime_call(name, error);
    if (strcmp(name, "select") == 0 || strcmp(name, "abs") == 0)
        return true;
    bool is_call = strstr(name, "::") || dlsym(RTLD_DEFAULT, name);
    dlerror();
    return !is_call || hl_check_foreign_call(name, error);
}

static const char *past_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

static bool check_statement(const char *text, size_t length, hl_error *error) {
    for (const char *at = text, *end = text + length; at < end;) {
        const char *start = at;
        while (at < end && is_in_name(*at))
            at++;
        char name[256];
        size_t size = (size_t)(at - start) < sizeof name ? (size_t)(at - start) : sizeof name - 1;
        if (size && at < end && *at == '(') {
            *(char *)mempcpy(name, start, size) = 0;
            if (!check_call(name, error))
                return false;
        }
        if (!size)
            at = *at == '"' ? past_string(at, end) : at + 1;
    }
    return true;
}

/* Halide's own handlers are JIT code, which is in no module. */
static bool is_programs(uintptr_t handler) {
    Dl_info place;
    return dladdr((void *)handler, &place);
}

/* The other handlers are called only by a pipeline that prints, traces or fails. */
static bool check_handlers(const hl_jit_context *context, hl_error *error) {
    const hl_jit_handlers *handlers = &context->handlers;
    if (is_programs(handlers->allocate) || is_programs(handlers->release))
        return hl_fail(error, "it would call the program's own allocator");
    if (is_programs(handlers->task) || is_programs(handlers->par_for))
        return hl_fail(error, "it would call the program's own thread pool");
    return true;
}

static const hl_jit_context *find_context(const hl_metadata *metadata, void *const *arguments) {
    for (int32_t i = 0; i < metadata->argument_count; i++)
        if (strcmp(metadata->arguments[i].name, "__user_context") == 0)
            return *(const hl_jit_context *const *)arguments[i];
    return NULL;
}

typedef struct verdict {
    bool is_pure;
    hl_error *why_not;
} verdict;

static void judge(const char *text, size_t length, void *context) {
    verdict *result = context;
    result->is_pure = check_statement(text, length, result->why_not);
}

bool hl_jit_is_pure(const hl_callee *callee, void *const *arguments, hl_error *why_not) {
    const hl_jit_pipeline *pipeline = (const hl_jit_pipeline *)callee;
    const hl_compiler *compiler = pipeline->compiler;
    verdict result = {false, why_not};
    if (!pipeline->lowered || !compiler->symbols[HL_JIT_PRINT_MODULE] ||
        !hl_cxx_print(HL_JIT_CALL(compiler, PRINT_MODULE, void *, void *, const void *), &pipeline->lowered, judge,
                      &result))
        return hl_fail(why_not, "hlive cannot tell what it calls");
    if (result.is_pure && hl_jit_twin_has_externs(pipeline->twin))
        return hl_fail(why_not, "it calls an extern function, which may have effects");
    const hl_jit_context *context = find_context(callee->metadata, arguments);
    return result.is_pure && (!context || check_handlers(context, why_not));
}
