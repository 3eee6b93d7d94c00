/* What the shim keeps of a compiled JIT pipeline, for as long as Halide keeps its code.
 *
 * A JITModule holds the addresses of its function and of the wrapper that takes an array of arguments. The shim puts
 * thunks in their place, and so sees each call (call.h): by realize, by a Callable, or as another pipeline's extern
 * stage. Ahead of the first call that a watcher sees, it sends the code (jit_code.c). */
#pragma once

#include "shim/call.h"
#include "shim/hook/jit_recipe.h"

#include <sys/types.h>

/* Halide's `assembly` output, or why there is none. With neither, it has not been tried. */
typedef struct hl_jit_listing {
    char *text;
    const char *lack;
} hl_jit_listing;

typedef struct hl_jit_pipeline {
    hl_callee callee;
    struct hl_jit_pipeline *next;
    const hl_compiler *compiler;
    hl_jit_module code; /* Not counted as a reference, so it is good only during a call. */
    /* An empty JITModule on which `code` depends. When the shim's reference to it is the last, `code` is gone. */
    hl_jit_module canary;
    void *lowered;            /* A reference to the contents of its Halide::Module, or NULL. */
    uintptr_t function, argv; /* Halide's, */
    uintptr_t thunks[2];      /* and what stands in for them. */
    _Atomic uint64_t sent_to; /* An hl_code_watcher. */
    _Atomic pid_t sending;    /* The lock of what follows, as in hl_jit_lock. */
    hl_jit_listing listing;
    struct hl_jit_twin *twin;   /* Or NULL. */
    _Atomic uint64_t trial_key; /* By which `hlive tune` knows it; 0 until it is needed. */
    char name[];
} hl_jit_pipeline;

/* jit_pipeline.c */
/* Begins to see the calls of `code`. `module` is its Halide::Module, or NULL. Returns NULL if they cannot be seen, or
 * are seen already. */
hl_jit_pipeline *hl_jit_pipeline_add(const hl_compiler *compiler, const hl_jit_module *code, const void *module);
/* Lets go of the pipelines that Halide has freed. */
void hl_jit_pipelines_sweep(void);

/* jit_code.c */
/* Sends the code, unless the watcher has it or there is none. Keeps errno. */
void hl_jit_send_code(hl_jit_pipeline *pipeline);

/* jit_listing.c. These two enclose the construction of a JITModule. It is made to export its metadata and, if code is
 * wanted, to leave its listing. The second returns how many nanoseconds that took. */
void hl_jit_codegen_begin(const hl_jit_module *code, const void *function);
uint64_t hl_jit_codegen_end(hl_jit_listing *listing);
/* Makes the listing of a pipeline that was compiled earlier. */
void hl_jit_list_again(hl_jit_pipeline *pipeline);
/* Returns whether the shim now sees each LLVM module on its way to the JIT. */
bool hl_jit_stand_in_for_listings(const hl_compiler *compiler);

/* jit_compile.c: lowers and compiles as if the program had. The code is never freed. NULL if its calls cannot be seen.
 */
hl_jit_pipeline *hl_jit_compile(const hl_compiler *compiler, const hl_jit_lowering *given,
                                const hl_cxx_vector *dependencies);

/* jit_trial.c. Unless `hlive tune` asks for offers, the first is just hl_call_pipeline, and the second does nothing. */
int hl_jit_call_and_offer(hl_jit_pipeline *pipeline, void **arguments);
/* After a generator has lowered its pipeline. */
void hl_jit_offer_generated(const hl_compiler *compiler, const hl_jit_lowering *given);

/* jit_adopt.c: from now on, finds the pipelines that were compiled before the shim was loaded, as they are called. */
void hl_jit_adopt_pipelines(const hl_compiler *compiler);
