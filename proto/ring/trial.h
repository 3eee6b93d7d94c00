/* What `hlive tune` and the shim share in order to try schedules. monitor/tune/trial/trial.h has the design.
 *
 * The command makes a table as ID.session in the run directory, and listens at ID.sock beside it. The program enters
 * its pipelines in the table, and each one's server connects to that socket. Needs libc alone. */
#pragma once

#include "proto/base/error.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Holds the table's path. */
#define HL_TRIALS_VARIABLE "HLIVE_TRIALS"

enum { HL_TRIAL_MAGIC = 0x31525448, HL_TRIAL_SLOTS = 32, HL_TRIAL_PATH_BYTES = 4096 };

/* A pipeline. Its recompilations, and those of other processes, have the same slot. */
typedef struct hl_trial_slot {
    _Atomic uint64_t key;  /* Never 0 once the slot is taken. */
    _Atomic uint64_t size; /* Of the call that its latest server has, in elements. */
    _Atomic uint64_t calls, total_ns;
    char name[256];
    hl_error refusal; /* Why it got no server. */
} hl_trial_slot;

typedef struct hl_trial_table {
    uint32_t magic;                  /* Changes with this file. */
    _Atomic bool is_full, is_closed; /* The second: the command takes no more offers. */
    char socket[108];
    /* For a generator, which never calls its pipeline: the file of arguments that hlive-runner.cpp has saved. */
    char saved_call[HL_TRIAL_PATH_BYTES];
    hl_trial_slot slots[HL_TRIAL_SLOTS];
} hl_trial_table;

/* Any request may be answered by HL_MESSAGE_FAILED instead, after which the process ends. */
typedef enum hl_trial_message_kind {
    /* From a server, unasked. Its slot, the size of its call, and whether its libHalide has libstdc++'s old strings.
     * The bytes are that library's path. */
    HL_MESSAGE_OFFER,
    /* To a server. */
    HL_MESSAGE_PREPARE, /* The bytes are the path of hlive-trial.so. Answered by DONE. */
    HL_MESSAGE_FORK,    /* Carries a socket, on which the new worker sends DONE with its pid. */
    /* To a worker. The first two are answered by DONE, with the processor time and whether the code uses floats. */
    HL_MESSAGE_COMPILE,      /* Whether to clear the schedule first; and the directives. */
    HL_MESSAGE_AUTOSCHEDULE, /* The number of threads; and the name, a newline, and the plugin's path. */
    /* These start with whether to restore the outputs before each run. */
    HL_MESSAGE_CHECK,  /* One run. Answered by DONE with its time; an OUTPUT for each buffer; and DONE. */
    HL_MESSAGE_TIME,   /* Runs for so long, after so many to warm up. Answered by DONE, with the least time. */
    HL_MESSAGE_SAMPLE, /* Runs for so long, for a relay that has attached. Answered by DONE. */
    /* Answers. */
    HL_MESSAGE_DONE,
    HL_MESSAGE_FAILED, /* An hl_trial_failure, and the reason. */
    HL_MESSAGE_SOURCE, /* Of an autoscheduler: the C++ that it wrote, */
    HL_MESSAGE_LINES,  /* and that as directives, with whether they need a cleared schedule. */
    HL_MESSAGE_OUTPUT, /* The type's code and bits; and the elements, packed. */
} hl_trial_message_kind;

typedef enum hl_trial_failure { HL_FAILED_TO_COMPILE, HL_FAILED_TO_RUN, HL_FAILED_BY_CRASH } hl_trial_failure;

/* The bytes follow it. */
typedef struct hl_trial_message {
    uint64_t kind, numbers[3], size;
} hl_trial_message;

/* These may be called from a signal handler, and raise no SIGPIPE. A descriptor goes with the message unless it is -1.
 */
bool hl_trial_send(int socket, hl_trial_message message, const void *bytes, int descriptor);
bool hl_trial_send_text(int socket, hl_trial_message message, const char *text);
/* Waits for a whole message. The caller frees `*bytes`, which end in a further NUL. `descriptor` may be NULL. */
bool hl_trial_receive(int socket, hl_trial_message *message, char **bytes, int *descriptor);
