/* One thread of another process, held by ptrace, on x86-64; elsewhere it is refused. Once let go it carries on as if
 * nothing had happened: with its registers, its signal mask and any signal that came, and back in the system call where
 * it was waiting. */
#pragma once

#include "proto/os/sample.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct hl_tracee {
    pid_t id;
    struct user_regs_struct registers; /* Its own, where it now stands. */
    int signal;                        /* That came for it, and is passed on when it is let go. */
    /* While it is borrowed. */
    uint64_t mask;
    size_t extended_size;
    _Alignas(64) uint8_t extended[16384];
} hl_tracee;

typedef enum hl_hold {
    HL_HOLD_OK,
    HL_HOLD_MISSED,  /* It was ending, or taking a signal. */
    HL_HOLD_REFUSED, /* errno says why. */
    HL_HOLD_STOPPED, /* The process is stopped, as by Ctrl-Z. */
} hl_hold;

/* Only after HL_HOLD_OK is the thread held. */
hl_hold hl_tracee_hold(hl_tracee *thread, pid_t id);
void hl_tracee_let_go(hl_tracee *thread);
/* Sets the kind, address and stack. */
void hl_tracee_locate(const hl_tracee *thread, hl_raw_sample *sample);
/* Whether it was asleep in a system call, to which it will return. */
bool hl_tracee_is_waiting(const hl_tracee *thread);
/* Runs one of its own instructions, which must be no system call. After false it can only be let go. */
bool hl_tracee_step(hl_tracee *thread);

/* Between these two it runs the caller's code, with its signals blocked. */
bool hl_tracee_borrow(hl_tracee *thread);
void hl_tracee_give_back(hl_tracee *thread);
/* Runs from `registers` until the system call that ends at `until` returns, and leaves the registers of that moment. */
bool hl_tracee_run(hl_tracee *thread, struct user_regs_struct *registers, uint64_t until, hl_error *error);
/* Also into memory that the process itself cannot write. Rounds `size` up to whole words, with zeros. */
bool hl_tracee_write(const hl_tracee *thread, uint64_t address, const void *bytes, size_t size);
