/* Keeps trials from touching what is the program's. An extern function runs again in each, with all its effects. */
#include "proto/os/pid.h"
#include "proto/ring/rundir.h"
#include "shim/trial/server.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_IGN); /* Drops one that is pending. */
        signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* A file that is only read gets a position of its own. All others become /dev/null: their numbers stay taken, since the
 * program's code may still write to them. */
static void replace_descriptor(int fd, int null_device) {
    struct stat about;
    bool is_read = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY && fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
    int own = is_read ? open(hl_descriptor_path(0, fd).text, O_RDONLY) : -1;
    if (own >= 0)
        lseek(own, lseek(fd, 0, SEEK_CUR), SEEK_SET);
    dup2(own >= 0 ? own : null_device, fd);
    if (own >= 0)
        close(own);
}

static void replace_descriptors(int kept) {
    enum { USUAL_LIMIT = 1024 };
    int null_device = open("/dev/null", O_RDWR), last = USUAL_LIMIT;
    DIR *listing = opendir(HL_OWN_FOLDER "fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        last = fd > last ? fd : last;
    }
    if (listing)
        closedir(listing);
    for (int fd = 0; fd <= last; fd++) {
        if (fd == kept || fd == null_device || fcntl(fd, F_GETFD) < 0)
            continue;
        if (null_device < 0)
            close(fd);
        else
            replace_descriptor(fd, null_device);
    }
}

/* A copy takes its place. One that is too large for that, or cannot be read, stays shared but cannot be written. */
static bool make_private(void *memory_file, const hl_pid_mapping *mapping) {
    enum { MOST_COPIED = 64 << 20 };
    if (!mapping->writes_through)
        return false;
    void *start = (void *)mapping->start;
    size_t size = mapping->end - mapping->start;
    int access = PROT_READ | PROT_WRITE | (mapping->is_code ? PROT_EXEC : 0);
    void *copy = size <= MOST_COPIED ? mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (copy != MAP_FAILED && pread(*(int *)memory_file, copy, size, (off_t)mapping->start) == (ssize_t)size &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return false;
    if (copy != MAP_FAILED)
        munmap(copy, size);
    mprotect(start, size, access & ~PROT_WRITE);
    return false;
}

/* A schedule can ask for any amount of memory. */
static void be_first_killed(void) {
    static const char MOST[] = "1000";
    int score = open(HL_OWN_FOLDER "oom_score_adj", O_WRONLY);
    if (score >= 0 && write(score, MOST, sizeof MOST - 1) != 0)
        close(score);
}

void hl_trial_detach(int socket) {
    setsid();
    reset_signals();
    replace_descriptors(socket);
    int memory = open(HL_OWN_FOLDER "mem", O_RDONLY);
    hl_pid_find_mapping(0, make_private, &memory);
    if (memory >= 0)
        close(memory);
    be_first_killed();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_NAME, "hlive-trial");
    unsetenv("HL_TRACE_FILE");
}

/* From linux/landlock.h, whose older releases lack some. Each version of Landlock adds to what can be forbidden. */
enum { ASK_VERSION = 1, PATH_RULE = 1, WRITE_FILE = 1 << 1, TRUNCATE = 1 << 14 };
enum { MAKE_AND_REMOVE = 0x1ff << 4, BIND_AND_CONNECT = 3, SIGNAL = 1 << 1 };

typedef struct landlock_rules {
    uint64_t files, network, scopes;
} landlock_rules;

static void allow(long rules, const char *path, uint64_t access) {
    struct __attribute__((packed)) {
        uint64_t access;
        int32_t fd;
    } rule = {access, open(path, O_PATH)};
    if (rule.fd < 0)
        return;
    syscall(SYS_landlock_add_rule, rules, PATH_RULE, &rule, 0);
    close(rule.fd);
}

bool hl_trial_confine(void) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    landlock_rules forbidden = {WRITE_FILE | MAKE_AND_REMOVE | (version >= 3 ? TRUNCATE : 0),
                                version >= 4 ? BIND_AND_CONNECT : 0, version >= 6 ? SIGNAL : 0};
    long rules = version < 1 ? -1 : syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0);
    if (rules < 0)
        return false;
    hl_rundir dir;
    hl_error unheard; /* Without it a worker can still be timed, and the command says why it cannot be sampled. */
    if (hl_rundir_open(&dir, &unheard))
        allow(rules, dir.path, forbidden.files);
    allow(rules, "/dev/null", WRITE_FILE);
    bool is_confined =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_landlock_restrict_self, rules, 0) == 0;
    close((int)rules);
    return is_confined;
}
