/* deny WHAT,... COMMAND: runs the command without some of "perf" and "ptrace", as a seccomp profile refuses them, and
 * "privilege", which leaves root no more right to sample than any user. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(unsigned call) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int drop_privilege(void) {
    static const int capabilities[] = {CAP_SYS_ADMIN, CAP_PERFMON, CAP_SYS_PTRACE, CAP_IPC_LOCK};
    for (size_t i = 0; geteuid() == 0 && i < sizeof capabilities / sizeof *capabilities; i++)
        if (prctl(PR_CAPBSET_DROP, capabilities[i]))
            return -1;
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 2 && !(strstr(argv[1], "perf") && refuse(SYS_perf_event_open)) &&
        !(strstr(argv[1], "ptrace") && refuse(SYS_ptrace)) && !(strstr(argv[1], "privilege") && drop_privilege()))
        execvp(argv[2], argv + 2);
    perror("deny");
    return 125;
}
