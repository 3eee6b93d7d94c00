/* Trying schedules for `hlive tune`, as the program's side sees it. proto/ring/trial.h has the messages.
 *
 * offer.c runs in the program, and forks a server at a call. The rest runs only in that server (server.c) and its
 * forks, the workers (worker.c). They are no longer guests: they may take descriptors and signals, and they end with
 * _exit. What needs Halide's C++ is in hlive-trial.so, which the command builds for the program's Halide. */
#pragma once

#include "proto/ring/trial.h"
#include "shim/call.h"
#include "shim/metadata.h"

/* A pipeline that can be compiled again, with another schedule. */
typedef struct hl_trial_subject {
    const hl_metadata *metadata;
    const void *outputs; /* A std::vector of Halide's Functions, which a worker may change. */
    const void *target;  /* A Halide::Target. */
    const char *library; /* The path of its libHalide. */
    bool has_old_strings;
    bool is_pure; /* A call does nothing but write its outputs. */
    /* Compiles the outputs as they now are. A call of `*seen` passes through the shim's hooks; one of the result does
     * not. Halide's errors go to its CompileTimeErrorReporter. */
    hl_argv_function *(*compile)(const struct hl_trial_subject *subject, hl_argv_function **seen);
    const void *context; /* For that. */
} hl_trial_subject;

/* Maps the table that the environment names, if any. A Python program may name one after another. */
void hl_trial_look_for_table(void);
/* The command's table, if this process is to offer its pipelines; else NULL. */
hl_trial_table *hl_trial_table_of_process(void);
/* The slot of the pipeline that has this key, or NULL if the table is full. */
hl_trial_slot *hl_trial_slot_for(hl_trial_table *table, uint64_t key, const char *name);
/* Whether this call is the pipeline's first, or so much larger than the one on offer that it should take its place.
 * If so, the caller must offer it, or fill in the slot's refusal. */
bool hl_trial_claim_call(hl_trial_slot *slot, const hl_metadata *metadata, void *const *arguments);
/* Forks a server. It returns as soon as that has all that it needs of the program. */
void hl_trial_offer(const hl_trial_table *table, hl_trial_slot *slot, const hl_trial_subject *subject,
                    void **arguments);
/* Around each step of a compilation. A fork in the middle of another thread's would copy locks that are held. */
void hl_trial_note_compiling(bool is_compiling);

/* Reads the arguments that hlive-runner.cpp has saved. */
void **hl_trial_load_call(const char *path, const hl_metadata *metadata, hl_error *error);
void hl_trial_free_call(void **arguments, const hl_metadata *metadata);
