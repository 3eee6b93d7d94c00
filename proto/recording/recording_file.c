#include "proto/recording/recording_file.h"

#include "proto/os/pid.h"
#include "proto/recording/hlive.h"
#include "proto/recording/overwrite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY };

bool hl_recording_has_events(const char *path) {
    int fd = hl_file_is(path, HL_FILE_RECORDING) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    off_t size = lseek(fd, 0, SEEK_END);
    char magic[HL_HLIVE_MAGIC_SIZE];
    hl_index_end end;
    bool is_hlive = pread(fd, magic, sizeof magic, 0) == sizeof magic && !memcmp(magic, HL_HLIVE_MAGIC, sizeof magic);
    bool empty = is_hlive && (size <= (off_t)sizeof(hl_hlive_header) ||
                              (pread(fd, &end, sizeof end, size - (off_t)sizeof end) == sizeof end && !end.packets &&
                               end.offset >= sizeof(hl_hlive_header) && end.offset < (uint64_t)size));
    close(fd);
    return !empty;
}

/* A symbolic link stays, and what it points to is replaced. The caller frees it. */
static char *real_path(const char *path) {
    struct stat about;
    char *target = lstat(path, &about) == 0 && S_ISLNK(about.st_mode) ? realpath(path, NULL) : NULL;
    return target ? target : hl_strdup(path);
}

char *hl_recording_old_path(const char *path) {
    char *real = real_path(path), *old = hl_format("%s" HL_OLD_ENDING, real);
    free(real);
    return old;
}

bool hl_recording_may_have_profile(const char *path, bool force, hl_error *error) {
    char *profile = hl_format("%s" HL_PROFILE_ENDING, path);
    bool may = hl_may_overwrite(profile, HL_FILE_PROFILE, force, error);
    free(profile);
    return may;
}

static bool has_name(const hl_recording_file *file) {
    struct stat own, named;
    return fstat(file->fd, &own) == 0 && stat(file->path, &named) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
}

static bool fail_busy(const hl_recording_file *file, hl_error *error) {
    return hl_fail(error, "another hlive is writing %s; name another file, or wait until that has ended", file->path);
}

/* A file system that has no locks is written without. */
static bool lock(const hl_recording_file *file, hl_error *error) {
    bool busy =
        fcntl(file->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 && (errno == EAGAIN || errno == EACCES);
    /* The last holder may have renamed it since it was opened. */
    return (!busy && (!file->by_name || has_name(file))) || fail_busy(file, error);
}

static bool may_replace(const hl_recording_file *file, hl_error *error) {
    bool force = file->mode == HL_WRITE_FORCE;
    /* The descriptor's link gives a name for messages, unless the file has none. */
    char *path = file->by_name ? hl_strdup(file->path) : real_path(hl_descriptor_path(0, file->fd).text);
    char *old = hl_recording_old_path(path);
    bool may =
        hl_may_overwrite(path, HL_FILE_RECORDING, force, error) &&
        (!file->by_name || !hl_recording_has_events(path) || hl_may_overwrite(old, HL_FILE_RECORDING, force, error) ||
         hl_fail_within(error, "cannot keep the earlier %s", path));
    free(old);
    free(path);
    return may;
}

static bool is_replaced(const hl_recording_file *file) {
    return file->regular && file->mode != HL_WRITE_APPEND && !(fcntl(file->fd, F_GETFL) & O_APPEND);
}

bool hl_recording_file_open(hl_recording_file *file, int fd, const char *path, hl_write_mode mode, hl_error *error) {
    bool append = mode == HL_WRITE_APPEND, by_name = fd < 0, created = false;
    if (by_name) {
        int flags = OPEN_FLAGS | (append ? O_APPEND : 0);
        fd = open(path, flags | O_EXCL, 0666);
        /* Another process may be about to append to it as well. */
        created = fd >= 0 && !append;
        if (fd < 0 && errno == EEXIST)
            fd = open(path, flags, 0666);
        if (fd < 0)
            return hl_fail_errno(error, "cannot write %s", path);
    } else if (append) {
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_APPEND);
    }
    struct stat about;
    *file = (hl_recording_file){.fd = fd,
                                .path = hl_strdup(path),
                                .regular = fstat(fd, &about) == 0 && S_ISREG(about.st_mode),
                                .mode = mode,
                                .by_name = by_name && !hl_names_a_descriptor(path),
                                .created = created};
    if (!is_replaced(file) || (lock(file, error) && may_replace(file, error)))
        return true;
    close(fd);
    free(file->path);
    return false;
}

/* The profile beside `from` is of a recording that is going to `to`, or with NULL away. */
static void move_profile(const char *from, const char *to) {
    char *profile = hl_format("%s" HL_PROFILE_ENDING, from), *moved = to ? hl_format("%s" HL_PROFILE_ENDING, to) : NULL;
    hl_error unused;
    if (hl_file_is(profile, HL_FILE_PROFILE)) {
        if (!moved)
            unlink(profile);
        else if (hl_may_overwrite(moved, HL_FILE_PROFILE, false, &unused))
            rename(profile, moved);
    }
    free(moved);
    free(profile);
}

/* After the file at `path` was renamed: makes a new one there, which the same people may read. */
static bool reopen(hl_recording_file *file, const char *path, hl_error *error) {
    struct stat before = {.st_mode = 0600};
    fstat(file->fd, &before);
    close(file->fd);
    file->fd = open(path, OPEN_FLAGS | O_EXCL, before.st_mode & 0777);
    if (file->fd < 0)
        return errno == EEXIST ? fail_busy(file, error) : hl_fail_errno(error, "cannot write %s", file->path);
    (void)!fchown(file->fd, before.st_uid, before.st_gid);
    fchmod(file->fd, before.st_mode & 0777);
    return lock(file, error);
}

/* A file that cannot be renamed, as in a folder that is not writable, stays to be overwritten. */
static bool keep_earlier(hl_recording_file *file, hl_error *error) {
    char *real = real_path(file->path), *old = hl_recording_old_path(file->path);
    bool kept = hl_recording_has_events(real) && rename(real, old) == 0;
    if (kept)
        move_profile(old, NULL);
    if (kept || hl_file_is(real, HL_FILE_RECORDING))
        move_profile(file->path, kept ? old : NULL);
    bool ok = !kept || reopen(file, real, error);
    free(old);
    free(real);
    return ok;
}

bool hl_recording_file_start(hl_recording_file *file, hl_error *error) {
    file->created = false;
    /* On ext4, even a needless truncation makes `close` start writing the whole file to disk. */
    if (!is_replaced(file) || lseek(file->fd, 0, SEEK_END) == 0)
        return true;
    if (file->by_name && !has_name(file))
        return hl_fail(error, "%s was moved or deleted while it was being written", file->path);
    /* Asked again, since the program may have written there by now. */
    if (!may_replace(file, error) || (file->by_name && !keep_earlier(file, error)))
        return false;
    return lseek(file->fd, 0, SEEK_END) == 0 || ftruncate(file->fd, 0) == 0 ||
           hl_fail_errno(error, "cannot write %s", file->path);
}

bool hl_recording_file_check(const hl_recording_file *file, uint64_t size, hl_error *error) {
    struct stat about;
    if (!is_replaced(file) || fstat(file->fd, &about) != 0)
        return true;
    if (file->by_name && !about.st_nlink)
        return hl_fail(error, "%s was deleted while it was being written, so the recording is lost", file->path);
    return (uint64_t)about.st_size == size ||
           hl_fail(error, "something else wrote to %s while it was being written, so it is damaged", file->path);
}

bool hl_recording_file_close(hl_recording_file *file, hl_error *error) {
    /* While the lock still keeps others from taking the file. */
    if (file->created && has_name(file) && lseek(file->fd, 0, SEEK_END) == 0)
        unlink(file->path);
    bool ok =
        file->fd < 0 || close(file->fd) == 0 || errno == EINTR || hl_fail_errno(error, "cannot write %s", file->path);
    free(file->path);
    return ok;
}
