#include "monitor/capture/process/descendants.h"

#include "proto/base/alloc.h"
#include "proto/os/pid.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ENVIRONMENT_BYTES = 2 << 20, EXEC_MILLISECONDS = 100 };

/* Neither asleep, dead nor the kernel's. */
static bool may_be_in_exec(pid_t pid) {
    char program[1], state = hl_pid_state(pid);
    return (state == 'R' || state == 'D') && readlink(hl_pid_path(pid, "exe").text, program, sizeof program) >= 0;
}

static bool has_entry(pid_t pid, const char *entry, char *environment) {
    /* In the middle of an exec, which is where a child that was just started tends to be, it reads as empty. */
    hl_proc_path path = hl_pid_path(pid, "environ");
    ssize_t size = 0;
    bool again = true;
    for (int tries = 0; !(size = hl_proc_read(path.text, environment, ENVIRONMENT_BYTES)) && again; tries++)
        if ((again = tries < EXEC_MILLISECONDS && may_be_in_exec(pid)))
            usleep(1000);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(environment + at) + 1)
        if (strcmp(environment + at, entry) == 0)
            return true;
    return false;
}

char *hl_descendants_text(const char *entry, pid_t first_pid) {
    char *list = hl_strdup(""), *environment = hl_alloc(ENVIRONMENT_BYTES, 1), name[32];
    DIR *all = hl_pids_open(0);
    for (pid_t pid; all && (pid = hl_pids_next(all));)
        if (pid >= first_pid && has_entry(pid, entry, environment) &&
            hl_proc_read(hl_pid_path(pid, "comm").text, name, sizeof name) >= 0)
            hl_append(&list, "%s%d (%.*s)", *list ? ", " : "", pid, (int)strcspn(name, "\n"), name);
    free(environment);
    if (all)
        closedir(all);
    return list;
}
