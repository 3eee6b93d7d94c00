/* The run directory, where traced processes and relays find each other: $XDG_RUNTIME_DIR/hlive, or failing that
 * /dev/shm/hlive-UID. It is private to the user. In it are
 *
 *     PID-TOKEN.ring   a process's segment (ring.h)
 *     ID.session       a relay's session; ID is 16 hex digits, and other ID.* files, such as sockets, go with it
 *
 * The maker of a segment or session holds a flock on it through its mapping, not a descriptor, so the lock lasts until
 * the process ends or execs, whatever it closes. A file that nobody holds is stale. Needs libc alone. */
#pragma once

#include "proto/base/error.h"
#include "proto/ring/ring.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Holds the path of a session's file. A program that has it in its environment is recorded from its first event. */
#define HL_SESSION_VARIABLE "HLIVE_SESSION"
/* Holds a secret in hex, with which a process that cannot open that file may still say so. It allows nothing else. */
#define HL_KEY_VARIABLE "HLIVE_SESSION_KEY"
/* Holds that session's HL_WANT_*, as a number. */
#define HL_WANTS_VARIABLE "HLIVE_SESSION_WANTS"

enum { HL_DIR_BYTES = 960, HL_PATH_BYTES = 1280 };

typedef struct hl_rundir {
    char path[HL_DIR_BYTES];
    uid_t owner;
} hl_rundir;

typedef enum hl_process_state { HL_PROCESS_IDLE, HL_PROCESS_WATCHED, HL_PROCESS_PAUSED } hl_process_state;

typedef struct hl_process {
    int32_t pid;
    uint32_t version;       /* If it is not HL_RING_VERSION, the rest is empty. */
    hl_process_state state; /* Paused: by hlive_pause, while watched. */
    uint64_t session;       /* That of the living relay that serves it, or 0. Viewers connect to that relay. */
    char command[HL_NOTE_BYTES], mechanism[HL_NOTE_BYTES], missing[HL_NOTE_BYTES];
    char segment[HL_PATH_BYTES];
} hl_process;

/* Makes the directory if need be, and checks its owner and mode. */
bool hl_rundir_open(hl_rundir *dir, hl_error *error);
/* The same for the directory that holds `path`, which must exist. */
bool hl_rundir_open_around(hl_rundir *dir, const char *path, hl_error *error);
/* Removes stale files. */
void hl_rundir_sweep(const hl_rundir *dir);

/* Calls `visit` for each living process with a segment, in no order. */
void hl_rundir_list(const hl_rundir *dir, void (*visit)(void *context, const hl_process *process), void *context);
/* Finds one process and its directory, which is another than ours if its environment is. Fails if it has no shim, or
 * one that has not met Halide yet. */
bool hl_rundir_find(int32_t pid, hl_rundir *dir, hl_process *process, hl_error *error);

/* DIR/ID.`ending` */
void hl_session_path(const hl_rundir *dir, uint64_t session, const char *ending, char path[HL_PATH_BYTES]);
bool hl_session_is_alive(const hl_rundir *dir, uint64_t session);

/* For the shim and the merge. */

/* Of the socket that takes an hl_failure_report. It is abstract, so no permission or removed folder is in the way.
 * Returns its length. */
socklen_t hl_session_address(const char *session_path, struct sockaddr_un *address);
/* Never 0. */
uint64_t hl_rundir_token(void);
/* Makes, locks and maps a file of `size` bytes, of which the first `backed` have storage. Release with munmap. */
void *hl_rundir_create(const char *path, size_t size, size_t backed, hl_error *error);
/* Maps a whole file of at least `*size` bytes, and gives its size. */
void *hl_rundir_map(const char *path, size_t *size, hl_error *error);
bool hl_rundir_is_held(const char *path);
/* Calls `visit` with the path of each file whose name has that ending. */
void hl_rundir_walk(const hl_rundir *dir, const char *ending, void (*visit)(void *context, const char *path),
                    void *context);
/* The value of an environment variable, or NULL. It does not call getenv, which the shim may have redirected. */
const char *hl_environment(const char *name);
