#include "proto/ring/rundir.h"

#include "proto/base/strings.h"
#include "proto/os/clock.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ID_DIGITS = 16, NEWBORN_SECONDS = 60 };

const char *hl_environment(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

uint64_t hl_rundir_token(void) {
    uint64_t token;
    if (!hl_random_bytes(&token, sizeof token))
        token = hl_now() ^ (uint64_t)getpid() << 40;
    return token | 1;
}

static bool check_private(hl_rundir *dir, hl_error *error) {
    struct stat status;
    if (lstat(dir->path, &status))
        return hl_fail_errno(error, "cannot use %s", dir->path);
    if (!S_ISDIR(status.st_mode))
        return hl_fail(error, "%s is not a directory; remove it", dir->path);
    if (status.st_uid != geteuid())
        return hl_fail(error,
                       "%s belongs to user %u; run as that user, or set XDG_RUNTIME_DIR to a directory of your own",
                       dir->path, status.st_uid);
    if (status.st_mode & 077)
        return hl_fail(error, "%s is open to other users; make it private with chmod 700", dir->path);
    dir->owner = status.st_uid;
    return true;
}

bool hl_rundir_open(hl_rundir *dir, hl_error *error) {
    const char *base = hl_environment("XDG_RUNTIME_DIR");
    struct stat status;
    /* After su, the variable still names the former user's directory. */
    if (base && base[0] == '/' && strlen(base) + sizeof "/hlive" <= sizeof dir->path && stat(base, &status) == 0 &&
        status.st_uid == geteuid())
        snprintf(dir->path, sizeof dir->path, "%s/hlive", base);
    else
        snprintf(dir->path, sizeof dir->path, "%s/hlive-%u", access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm", geteuid());
    if (mkdir(dir->path, 0700) && errno != EEXIST)
        return hl_fail_errno(error, "cannot make %s", dir->path);
    return check_private(dir, error);
}

bool hl_rundir_open_around(hl_rundir *dir, const char *path, hl_error *error) {
    const char *slash = strrchr(path, '/');
    if (!slash || (size_t)(slash - path) >= sizeof dir->path)
        return hl_fail(error, "%s is in no run directory", path);
    snprintf(dir->path, sizeof dir->path, "%.*s", (int)(slash - path), path);
    return check_private(dir, error);
}

void hl_session_path(const hl_rundir *dir, uint64_t session, const char *ending, char path[HL_PATH_BYTES]) {
    snprintf(path, HL_PATH_BYTES, "%s/%016" PRIx64 ".%s", dir->path, session, ending);
}

socklen_t hl_session_address(const char *session_path, struct sockaddr_un *address) {
    const char *slash = strrchr(session_path, '/');
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "hlive-%.*s", ID_DIGITS,
                          slash ? slash + 1 : session_path);
    return (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
}

static int open_file(const char *path, int flags) {
    return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

bool hl_rundir_is_held(const char *path) {
    int file = open_file(path, O_RDONLY);
    if (file < 0)
        return errno != ENOENT; /* Having run out of descriptors says nothing of the holder. */
    bool held = flock(file, LOCK_SH | LOCK_NB) != 0;
    close(file);
    return held;
}

bool hl_session_is_alive(const hl_rundir *dir, uint64_t session) {
    char path[HL_PATH_BYTES];
    hl_session_path(dir, session, "session", path);
    return session && hl_rundir_is_held(path);
}

/* Sets errno if it fails. */
static bool prepare_file(int file, size_t size, size_t backed) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG; /* Trying would raise SIGXFSZ. */
        return false;
    }
    while (flock(file, LOCK_EX))
        if (errno != EINTR)
            return false;
    if (ftruncate(file, (off_t)size))
        return false;
    /* Touching a page for which there is no room would raise SIGBUS. */
    while ((errno = posix_fallocate(file, 0, (off_t)backed)) == EINTR) {
    }
    return errno == 0;
}

void *hl_rundir_create(const char *path, size_t size, size_t backed, hl_error *error) {
    int file = open_file(path, O_RDWR | O_CREAT | O_EXCL);
    void *memory = MAP_FAILED;
    if (file >= 0 && prepare_file(file, size, backed))
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        hl_fail_errno(error, "cannot make shared memory (XDG_RUNTIME_DIR says where) as %s", path);
        if (file >= 0)
            unlink(path);
    }
    if (file >= 0)
        close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

void *hl_rundir_map(const char *path, size_t *size, hl_error *error) {
    int file = open_file(path, O_RDWR);
    struct stat status;
    void *memory = MAP_FAILED;
    if (file < 0 || fstat(file, &status)) {
        hl_fail_errno(error, "cannot open %s", path);
    } else if ((size_t)status.st_size < *size) {
        hl_fail(error, "%s is cut short, or from another version of hlive", path);
    } else {
        *size = (size_t)status.st_size;
        memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (memory == MAP_FAILED)
            hl_fail_errno(error, "cannot map %s", path);
    }
    if (file >= 0)
        close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

void hl_rundir_walk(const hl_rundir *dir, const char *ending, void (*visit)(void *context, const char *path),
                    void *context) {
    DIR *listing = opendir(dir->path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[HL_PATH_BYTES];
        snprintf(path, sizeof path, "%s/%s", dir->path, entry->d_name);
        if (entry->d_name[0] != '.' && hl_ends_with(entry->d_name, ending))
            visit(context, path);
    }
    closedir(listing);
}

static bool read_start(const char *path, void *bytes, size_t size) {
    int file = open_file(path, O_RDONLY);
    if (file < 0)
        return false;
    bool whole = pread(file, bytes, size, 0) == (ssize_t)size;
    close(file);
    return whole;
}

/* Its maker locks a file just after creating it, and only then writes the magic number. */
static bool is_newborn(const char *path) {
    uint32_t magic;
    struct stat status;
    return !(read_start(path, &magic, sizeof magic) && magic) && lstat(path, &status) == 0 &&
           time(NULL) - status.st_mtime < NEWBORN_SECONDS;
}

static bool is_stale(const hl_rundir *dir, const char *path) {
    if (hl_ends_with(path, ".ring")) {
        hl_segment segment;
        /* A dead process's last events are its relay's to read. */
        return !is_newborn(path) && !hl_rundir_is_held(path) &&
               !(read_start(path, &segment, sizeof segment) && hl_session_is_alive(dir, segment.session));
    }
    const char *name = strrchr(path, '/') + 1;
    if (strspn(name, "0123456789abcdef") != ID_DIGITS || name[ID_DIGITS] != '.')
        return false;
    return !(hl_ends_with(path, ".session") && is_newborn(path)) && !hl_session_is_alive(dir, strtoull(name, NULL, 16));
}

static void sweep_file(void *dir, const char *path) {
    if (is_stale(dir, path))
        unlink(path);
}

void hl_rundir_sweep(const hl_rundir *dir) {
    hl_rundir_walk(dir, "", sweep_file, (void *)dir);
}

static bool read_process(const hl_rundir *dir, const char *path, hl_process *process) {
    hl_segment segment;
    if (!read_start(path, &segment, sizeof segment) || segment.magic != HL_SEGMENT_MAGIC || !hl_rundir_is_held(path))
        return false;
    *process = (hl_process){.pid = segment.pid, .version = segment.version};
    snprintf(process->segment, sizeof process->segment, "%s", path);
    if (segment.version != HL_RING_VERSION)
        return true;
    memcpy(process->command, segment.command, HL_NOTE_BYTES - 1);
    memcpy(process->mechanism, segment.mechanism, HL_NOTE_BYTES - 1);
    memcpy(process->missing, segment.missing, HL_NOTE_BYTES - 1);
    if (hl_session_is_alive(dir, segment.session)) {
        process->session = segment.session;
        process->state = segment.gate & HL_GATE_PAUSED ? HL_PROCESS_PAUSED : HL_PROCESS_WATCHED;
    }
    return true;
}

typedef struct listing {
    const hl_rundir *dir;
    void (*visit)(void *context, const hl_process *process);
    void *context;
} listing;

static void list_file(void *context, const char *path) {
    const listing *list = context;
    hl_process process;
    if (read_process(list->dir, path, &process))
        list->visit(list->context, &process);
}

void hl_rundir_list(const hl_rundir *dir, void (*visit)(void *context, const hl_process *process), void *context) {
    hl_rundir_walk(dir, ".ring", list_file, &(listing){dir, visit, context});
}

static void keep_if_wanted(void *context, const hl_process *process) {
    hl_process *wanted = context;
    if (process->pid == wanted->pid)
        *wanted = *process;
}

/* If it is the segment of the process, keeps its path there. */
static bool is_own_segment(void *context, const hl_pid_mapping *mapping) {
    hl_process *process = context;
    const char *name = strrchr(mapping->path, '/');
    bool found = name && hl_ends_with(name, ".ring") && strtol(name + 1, NULL, 10) == process->pid;
    if (found)
        snprintf(process->segment, sizeof process->segment, "%s", mapping->path);
    return found;
}

bool hl_rundir_find(int32_t pid, hl_rundir *dir, hl_process *process, hl_error *error) {
    process->pid = pid;
    bool is_mapped = hl_pid_find_mapping(pid, is_own_segment, process);
    if (!(is_mapped ? hl_rundir_open_around(dir, process->segment, error) : hl_rundir_open(dir, error)))
        return false;
    *process = (hl_process){.pid = pid};
    hl_rundir_list(dir, keep_if_wanted, process);
    return process->segment[0] || hl_fail(error, "process %d has no hlive shim, or has not loaded Halide yet", pid);
}
