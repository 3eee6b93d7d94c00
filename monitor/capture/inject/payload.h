/* The code that is put into the other process, and the block of memory through which it is told and answers. */
#pragma once

#include <limits.h>
#include <stdint.h>

enum { HL_PAYLOAD_RUNNING, HL_PAYLOAD_DONE, HL_PAYLOAD_FAILED };

typedef struct hl_payload_block {
    uint64_t errno_location, pthread_create, pthread_detach, dlopen, dlsym, dlerror;
    uint64_t thread;
    uint64_t state;    /* HL_PAYLOAD_* */
    char entry[16];    /* The function to call once the library is loaded. */
    char message[512]; /* dlerror's, after a failure. */
    char path[PATH_MAX];
} hl_payload_block;

/* Starts at hl_payload, with the block in rbx and an aligned stack. It starts the thread that loads the library, puts
 * errno back, and makes a system call that ends at hl_payload_launched, with pthread_create's result in r14. */
extern const char hl_payload[], hl_payload_launched[], hl_payload_end[];
