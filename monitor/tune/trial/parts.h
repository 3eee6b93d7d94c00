/* Between the files of this folder. */
#pragma once

#include "monitor/tune/trial/agree.h"
#include "monitor/tune/trial/trial.h"
#include "proto/ring/rundir.h"
#include "proto/ring/trial.h"

/* The command's end of a pipeline's server. */
typedef struct hl_trial_server {
    hl_trials *trials;
    int socket;    /* Or -1. */
    uint64_t size; /* Of the call that it has. */
    char *library; /* The program's libHalide, */
    bool has_old_strings;
    const char *cxx_part;     /* and hlive-trial.so for that, which belongs to the build cache. */
    HL_ARRAY(char *) plugins; /* The paths of the pipeline's autoschedulers. */
    bool is_prepared;
    char *failure; /* Why no more workers can be had; or NULL. */

    bool has_reference;
    hl_trial_outputs reference;
    bool restores; /* A run reads what the last one left in the outputs. */
} hl_trial_server;

struct hl_trials {
    hl_rundir dir;
    char table_path[HL_PATH_BYTES];
    hl_trial_table *table;
    int listener;
    hl_build_cache cache;
    hl_trial_server servers[HL_TRIAL_SLOTS]; /* As the table's slots. */
    HL_ARRAY(hl_trial_pipeline) pipelines;
    HL_ARRAY(hl_trial *) live;
    unsigned recordings;
};

struct hl_trial {
    hl_trial_server *server;
    hl_trial_outcome outcome;
    int socket; /* -1 once the worker has ended. */
    pid_t pid;
    bool is_reference;
    hl_leeway leeway;
    uint64_t asked_at, first_run_ns;
    HL_ARRAY(double) times; /* Of its turns. */
    char *recording;
};

/* link.c */
typedef enum hl_heard { HL_HEARD_MESSAGE, HL_HEARD_NOTHING, HL_HEARD_END } hl_heard;
/* The caller frees `*bytes`, which is NULL without a message. */
hl_heard hl_trial_hear(int socket, uint64_t deadline, hl_trial_message *message, char **bytes);
/* For poll: up to the deadline, but never so long that an interruption would go unheeded. */
int hl_trial_wait_slice(uint64_t deadline);
/* One line on why a process has failed, from its HL_MESSAGE_FAILED or, with no bytes, its silent end. */
char *hl_trial_failure_text(const hl_trial_message *message, const char *bytes);
/* Ends the worker, and takes over `failure`. Returns false. */
bool hl_trial_end(hl_trial *trial, hl_trial_state state, char *failure);
/* A failure to send shows when the answer is awaited. `text` may be NULL. */
void hl_trial_ask(hl_trial *trial, hl_trial_message request, const char *text);
/* Waits for the worker's next message, and ends the trial if that is a failure or never comes. `bytes` may be NULL. */
bool hl_trial_await(hl_trial *trial, uint64_t deadline, hl_trial_message *answer, char **bytes);
/* The same, but Ctrl-C does not end the wait, which would cost the caller a trial that it has kept. */
bool hl_trial_await_fully(hl_trial *trial, uint64_t deadline, hl_trial_message *answer);
/* Stops the trials that are compiling, or lets them go on. */
void hl_trials_pause(hl_trials *trials, bool pause);

/* cxx_part.c: builds the server's, and finds the pipeline's autoschedulers. */
bool hl_trial_build_cxx_part(hl_trial_pipeline *pipeline, hl_error *error);

/* measure.c: a time after which a run of a checked trial is taken to hang. */
uint64_t hl_trial_patience(const hl_trial *trial);
