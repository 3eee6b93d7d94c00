#include "monitor/capture/inject/turn.h"

#include "proto/os/clock.h"
#include "proto/os/pid.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Longer than an injection may take. */
enum { TIMEOUT_SECONDS = 40, PAUSE_MICROSECONDS = 5000 };

static bool await_lock(int folder, pid_t pid, const atomic_bool *stop, hl_error *error) {
    uint64_t deadline = hl_now() + TIMEOUT_SECONDS * HL_SECOND;
    for (; flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; usleep(PAUSE_MICROSECONDS)) {
        if (*stop)
            return hl_fail(error, "interrupted while another hlive was loading the shim into process %d", pid);
        if (hl_now() > deadline)
            return hl_fail(error, "another hlive has been loading the shim into process %d for %d s; it may be stopped",
                           pid, TIMEOUT_SECONDS);
    }
    return true;
}

int hl_inject_take_turn(pid_t pid, const atomic_bool *stop, hl_error *error) {
    hl_proc_path path = hl_pid_path(pid, "");
    int folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        hl_fail_errno(error, "cannot look at process %d in %s", pid, path.text);
    } else if (!await_lock(folder, pid, stop, error)) {
        close(folder);
        return -1;
    }
    return folder;
}
