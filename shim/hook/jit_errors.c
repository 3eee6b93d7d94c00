/* Keeps the errors and warnings of the shim's own compilations from the program. Catching Halide's exception would not
 * do: Halide first calls the program's CompileTimeErrorReporter, which may exit, and aborts if it was built without
 * exceptions. So the shim stands in for the functions that report, and ends a failed compilation by itself. */
#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"

#include <string.h>
#include <ucontext.h>

typedef struct attempt {
    ucontext_t way_out; /* Not a jmp_buf, since Halide compiles on a stack of its own. */
    volatile bool failed;
    hl_error *error;
} attempt;

static _Thread_local attempt *current __attribute__((tls_model("initial-exec")));

/* A Halide::Error, or the std::ostringstream that an ErrorReport starts with. */
typedef struct object {
    const struct {
        void (*destroy)(struct object *), (*delete)(struct object *);
        const char *(*what)(const struct object *);
    } * methods;
} object;

static void note_failure(const char *text, size_t length) {
    enum { MAX_SHOWN = 300 };
    while (length && text[length - 1] == '\n')
        length--;
    hl_fail(current->error, "%.*s", (int)(length < MAX_SHOWN ? length : MAX_SHOWN), text);
    current->failed = true;
}

/* The jump loses the memory that the compilation held. */
static void leave(const hl_compiler *compiler) {
    if (compiler->symbols[HL_JIT_HAS_EXCEPTIONS] && HL_JIT_CALL(compiler, HAS_EXCEPTIONS, bool, void)())
        hl_cxx_throw();
    setcontext(&current->way_out);
}

static bool starts_with(const char *text, size_t length, const char *start) {
    return length >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

static void report(const hl_compiler *compiler, hl_jit_symbol how, object *what) {
    if (!current) {
        ((void (*)(object *))compiler->symbols[how])(what);
    } else if (how == HL_JIT_END_REPORT) {
        size_t length;
        const char *text = hl_cxx_stream_text(what, &length);
        /* A second error comes from a destructor that the first has set off. */
        bool fails =
            !current->failed && !starts_with(text, length, "Warning") && !starts_with(text, length, "Internal Warning");
        if (fails)
            note_failure(text, length);
        what->methods->destroy(what);
        if (fails)
            leave(compiler);
    } else if (how != HL_JIT_WARN) {
        note_failure(what->methods->what(what), strlen(what->methods->what(what)));
        leave(compiler);
    }
}

#define EACH_WAY(X, n) X(n, END_REPORT) X(n, WARN) X(n, THROW_INTERNAL) X(n, THROW_COMPILE) X(n, THROW_RUNTIME)
#define EACH(X) EACH_WAY(X, 0) EACH_WAY(X, 1) EACH_WAY(X, 2) EACH_WAY(X, 3)
#define DEFINE_STAND_IN(n, how)                                                                                        \
    static void report_##n##_##how(object *what) {                                                                     \
        report(&hl_compilers[n], HL_JIT_##how, what);                                                                  \
    }
EACH(DEFINE_STAND_IN)

static bool stand_in(const hl_compiler *compiler) {
#define ROW(n, how) {&hl_compilers[n], HL_JIT_##how, report_##n##_##how},
    static const struct {
        const hl_compiler *compiler;
        hl_jit_symbol how;
        void (*function)(object *);
    } STAND_INS[] = {EACH(ROW)};
    bool has_all = compiler->symbols[HL_JIT_END_REPORT] || hl_jit_has(compiler, HL_JIT_WARN, HL_JIT_THROW_RUNTIME);
    hl_jit_lock();
    for (size_t i = 0; has_all && i < sizeof STAND_INS / sizeof *STAND_INS; i++)
        if (STAND_INS[i].compiler == compiler && compiler->symbols[STAND_INS[i].how])
            has_all = hl_module_redirect(&compiler->module, compiler->names[STAND_INS[i].how],
                                         (uintptr_t)STAND_INS[i].function);
    hl_jit_unlock();
    return has_all;
}

bool hl_jit_attempt(const hl_compiler *compiler, void (*work)(void *context), void *context, hl_error *error) {
    if (!stand_in(compiler))
        return hl_fail(error, "hlive could not keep an error of this Halide's from the program");
    attempt own = {.error = error};
    current = &own;
    getcontext(&own.way_out);
    if (!own.failed && !hl_cxx_try(work, context) && !own.failed)
        own.failed = !hl_fail(error, "there was a C++ exception, such as for lack of memory");
    current = NULL;
    return !own.failed;
}
