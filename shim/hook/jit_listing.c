/* Makes the assembly listing of a JIT pipeline, from the very LLVM module that Halide is about to turn into its code.
 * That repeats only LLVM's back end. For a pipeline that was compiled while nobody watched, the JITModule's constructor
 * runs again as far as that point. */
#include "proto/os/clock.h"
#include "proto/os/linux.h"
#include "proto/ring/capture.h"
#include "proto/ring/rundir.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/probe.h"
#include "shim/send_code.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Halide::Internal::LoweredFunc, with libstdc++'s present strings. */
typedef struct lowered_function {
    hl_cxx_new_string name;
    void *arguments[3], *body;
    int linkage;
} lowered_function;
enum { EXTERNAL_PLUS_METADATA = 1 };

typedef struct codegen {
    const hl_jit_module *code; /* The one that this thread is constructing, or NULL. */
    const lowered_function *function;
    bool is_again, is_listing;
    uint32_t names_given;
    uint64_t listing_time;
    hl_jit_listing listing;
} codegen;

static _Thread_local codegen current __attribute__((tls_model("initial-exec")));

typedef struct listing_job {
    const hl_compiler *compiler;
    void *llvm_module;
    char path[32];
    struct raw_ostream {
        const struct { void (*destroy)(struct raw_ostream *), (*destroy_and_free)(struct raw_ostream *); } * methods;
    } * stream;
} listing_job;

static void write_listing(void *context) {
    listing_job *job = context;
    hl_cxx_string path;
    hl_cxx_string_init(&path, job->path, strlen(job->path));
    HL_JIT_CALL(job->compiler, MAKE_STREAM, void *, void *, const void *)(&job->stream, &path);
    HL_JIT_CALL(job->compiler, WRITE_ASSEMBLY, void, void *, void *)(job->llvm_module, job->stream);
}

static hl_jit_listing read_listing(int file) {
    struct stat status;
    if (fstat(file, &status) || status.st_size > HL_CODE_MAX_SECTION)
        return (hl_jit_listing){.lack = "it is too large"};
    char *text = calloc((size_t)status.st_size + 1, 1);
    if (text && pread(file, text, (size_t)status.st_size, 0) == status.st_size)
        return (hl_jit_listing){.text = text};
    free(text);
    return (hl_jit_listing){.lack = "there was no memory for it"};
}

/* Halide writes only to a path, and LLVM ends the process if a write fails. So the file lies in memory. */
static hl_jit_listing make_listing(const hl_compiler *compiler, void *llvm_module) {
    listing_job job = {.compiler = compiler, .llvm_module = llvm_module};
    int file = hl_memory_file();
    snprintf(job.path, sizeof job.path, "/proc/self/fd/%d", file);
    int trial = file < 0 ? -1 : open(job.path, O_WRONLY | O_CLOEXEC);
    hl_jit_listing listing = {.lack = "the program has no /proc, or no descriptor left"};
    if (trial >= 0) {
        close(trial);
        current.is_listing = true;
        bool is_written = hl_cxx_try(write_listing, &job);
        current.is_listing = false;
        if (job.stream)
            job.stream->methods->destroy_and_free(job.stream);
        listing = is_written ? read_listing(file) : (hl_jit_listing){.lack = "Halide failed to write it"};
    }
    if (file >= 0)
        close(file);
    return listing;
}

/* Why none can be made, or NULL. */
static const char *obstacle(const hl_compiler *compiler) {
    if (!compiler->sees_llvm_module || !hl_jit_has(compiler, HL_JIT_MAKE_STREAM, HL_JIT_WRITE_ASSEMBLY))
        return "hlive does not know this Halide's compiler well enough";
    if (hl_environment("HL_DEBUG_CODEGEN"))
        return "HL_DEBUG_CODEGEN would print its making among the program's output";
    return hl_file_size_is_allowed(HL_CODE_MAX_SECTION) ? NULL : "'ulimit -f' may be too low for it";
}

static void list_on_the_way(const hl_compiler *compiler, void *llvm_module) {
    int saved = errno;
    uint64_t start = hl_now();
    if (!(current.listing.lack = obstacle(compiler)))
        current.listing = make_listing(compiler, llvm_module);
    current.listing_time = hl_now() - start;
    hl_probe_emit(&(hl_probe){.kind = HL_INTERVAL_HLIVE, .duration = current.listing_time}, "writing assembly");
    errno = saved;
}

/* A fork of the program that makes the listing while the program makes the code. */
typedef struct lister {
    pid_t pid; /* Not positive if there is none. */
    int file;
    uint64_t began;
} lister;

static lister start_lister(const hl_compiler *compiler, void *llvm_module) {
    if (!hl_environment(HL_FORKS_VARIABLE) || obstacle(compiler))
        return (lister){0};
    int saved = errno;
    lister started = {.file = hl_memory_file(), .began = hl_now()};
    /* The program's handlers must not run in the fork. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    started.pid = started.file < 0 ? -1 : fork();
    if (started.pid == 0) {
        const char *text = make_listing(compiler, llvm_module).text;
        _exit(!text || write(started.file, text, strlen(text)) != (ssize_t)strlen(text));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started.pid < 0 && started.file >= 0)
        close(started.file);
    errno = saved;
    return started;
}

/* Its work is the same as the program's. One that takes far longer waits for a lock that some other thread held. */
static void finish_lister(lister started) {
    int saved = errno, status = 0;
    uint64_t start = hl_now(), deadline = start + 4 * (start - started.began) + 5 * HL_SECOND;
    while (waitpid(started.pid, &status, WNOHANG) == 0) {
        if (hl_now() > deadline)
            kill(started.pid, SIGKILL);
        usleep(1000);
    }
    current.listing =
        status ? (hl_jit_listing){.lack = "the fork that was to write it failed"} : read_listing(started.file);
    close(started.file);
    current.listing_time = hl_now() - start;
    hl_probe_emit(&(hl_probe){.kind = HL_INTERVAL_HLIVE, .duration = current.listing_time}, "writing assembly");
    errno = saved;
}

#define COMPILE_PARAMETERS                                                                                             \
    hl_jit_module *code, void **llvm_module, const void *name, const void *target, const void *dependencies,           \
        const void *exports
#define COMPILE_ARGUMENTS code, llvm_module, name, target, dependencies, exports

/* The shared runtime comes this way too, from within the constructor of the first pipeline. */
static void compile_module(const hl_compiler *compiler, COMPILE_PARAMETERS) {
    bool is_ours = code == current.code && name == &current.function->name;
    if (is_ours && current.is_again) {
        current.listing = make_listing(compiler, *llvm_module);
        return;
    }
    bool is_wanted = is_ours && hl_shim_wants(HL_WANT_CODE);
    lister forked = is_wanted ? start_lister(compiler, *llvm_module) : (lister){0};
    if (is_wanted && forked.pid <= 0)
        list_on_the_way(compiler, *llvm_module);
    char text[strlen(hl_cxx_string_text(name)) + sizeof "_metadata"];
    hl_cxx_new_string wanted = {.text = text, .length = sizeof text - 1};
    const hl_cxx_new_string *vector[] = {&wanted, &wanted + 1, &wanted + 1};
    snprintf(text, sizeof text, "%s_metadata", hl_cxx_string_text(name));
    if (is_ours && current.function->linkage == EXTERNAL_PLUS_METADATA)
        exports = vector;
    HL_JIT_CALL(compiler, COMPILE_MODULE, void, COMPILE_PARAMETERS)(COMPILE_ARGUMENTS);
    if (forked.pid > 0)
        finish_lister(forked);
}

void hl_jit_codegen_begin(const hl_jit_module *code, const void *function) {
    free(current.listing.text); /* Left by a compilation that ended in an exception. */
    current = (codegen){.code = code, .function = function};
}

uint64_t hl_jit_codegen_end(hl_jit_listing *listing) {
    uint64_t time = current.listing_time;
    *listing = current.listing;
    current = (codegen){0};
    return time;
}

/* Halide asks for position-independent code in the small model, but LLVM's JIT makes static code in the large one, with
 * other instructions and spills. Halide offers no way to ask for that, so it is set in the llvm::TargetMachine. There
 * the relocation model and the code model come just before the optimization level, or since LLVM 18 before a threshold
 * of 0 and then that. If they are not found, the listing is only less like the code. */
static void *make_machine(const hl_compiler *compiler, void **machine, const void *llvm_module) {
    enum { STATIC = 0, PIC = 1, SMALL = 1, LARGE = 4, AGGRESSIVE = 3, FIRST_WORD = 96, LAST_WORD = 256 };
    HL_JIT_CALL(compiler, MAKE_MACHINE, void *, void *, const void *)(machine, llvm_module);
    uint32_t *words = current.is_listing ? *machine : NULL;
    for (uint32_t *at = words + FIRST_WORD; words && at < words + LAST_WORD; at += 2) {
        if (at[0] == PIC && at[1] == SMALL && (at[2] == AGGRESSIVE || (!at[2] && !at[3] && at[4] == AGGRESSIVE))) {
            at[0] = STATIC;
            at[1] = LARGE;
            break;
        }
    }
    return machine;
}

/* Generating code again must not use up Halide's unique names, or the program's later Funcs would be named otherwise.
 * These are of a form that Halide's own counters do not reach, and short enough to lie within the string. */
static void *name_of_our_own(hl_cxx_new_string *name, char prefix) {
    name->text = name->room;
    name->length = (size_t)snprintf(name->room, sizeof name->room, "%c$0%u", prefix, current.names_given++);
    return name;
}

static void *name_from_text(const hl_compiler *compiler, void *name, const void *prefix) {
    if (current.is_again)
        return name_of_our_own(name, 't');
    return HL_JIT_CALL(compiler, NAME_FROM_TEXT, void *, void *, const void *)(name, prefix);
}

static void *name_from_letter(const hl_compiler *compiler, void *name, char prefix) {
    if (current.is_again)
        return name_of_our_own(name, prefix);
    return HL_JIT_CALL(compiler, NAME_FROM_LETTER, void *, void *, char)(name, prefix);
}

static void generate_again(void *context) {
    const hl_jit_pipeline *pipeline = context;
    const void *no_dependencies[3] = {0};
    hl_jit_module code;
    /* The constructor takes only its name from the function. */
    lowered_function function = {.name = {.text = pipeline->name, .length = strlen(pipeline->name)}};
    current = (codegen){.code = &code, .function = &function, .is_again = true};
    HL_JIT_CALL(pipeline->compiler, MAKE_MODULE, void, void *, const void *, const void *, const void *)
    (&code, &pipeline->lowered, &function, no_dependencies);
    HL_JIT_CALL(pipeline->compiler, DESTROY, void, void *)(code.contents);
}

void hl_jit_list_again(hl_jit_pipeline *pipeline) {
    if ((pipeline->listing.lack = obstacle(pipeline->compiler)))
        return;
    hl_jit_codegen_begin(NULL, NULL);
    hl_cxx_try(generate_again, pipeline);
    hl_jit_codegen_end(&pipeline->listing);
    if (!pipeline->listing.text && !pipeline->listing.lack)
        pipeline->listing.lack = "Halide failed to generate it again";
}

#define DEFINE_STAND_INS(n)                                                                                            \
    static void compile_module_##n(COMPILE_PARAMETERS) {                                                               \
        compile_module(&hl_compilers[n], COMPILE_ARGUMENTS);                                                           \
    }                                                                                                                  \
    static void *make_machine_##n(void **machine, const void *llvm_module) {                                           \
        return make_machine(&hl_compilers[n], machine, llvm_module);                                                   \
    }                                                                                                                  \
    static void *name_from_text_##n(void *name, const void *prefix) {                                                  \
        return name_from_text(&hl_compilers[n], name, prefix);                                                         \
    }                                                                                                                  \
    static void *name_from_letter_##n(void *name, char prefix) {                                                       \
        return name_from_letter(&hl_compilers[n], name, prefix);                                                       \
    }
HL_EACH_COMPILER(DEFINE_STAND_INS)

bool hl_jit_stand_in_for_listings(const hl_compiler *compiler) {
#define ROW(n)                                                                                                         \
    {(uintptr_t)compile_module_##n, (uintptr_t)make_machine_##n, (uintptr_t)name_from_text_##n,                        \
     (uintptr_t)name_from_letter_##n},
    static const struct stand_ins {
        uintptr_t compile_module, make_machine, name_from_text, name_from_letter;
    } STAND_INS[HL_MAX_COMPILERS] = {HL_EACH_COMPILER(ROW)};
    const struct stand_ins *ours = &STAND_INS[compiler - hl_compilers];
    hl_jit_redirect(compiler, HL_JIT_MAKE_MACHINE, ours->make_machine);
    hl_jit_redirect(compiler, HL_JIT_NAME_FROM_TEXT, ours->name_from_text);
    hl_jit_redirect(compiler, HL_JIT_NAME_FROM_LETTER, ours->name_from_letter);
    return hl_jit_redirect(compiler, HL_JIT_COMPILE_MODULE, ours->compile_module);
}
