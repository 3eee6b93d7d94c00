#include "proto/wire/headroom.h"

#include "proto/base/alloc.h"
#include "proto/os/linux.h"
#include "proto/os/thread_start.h"
#include "proto/wire/wire.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

bool hl_has_spare_files(size_t wanted, hl_error *error) {
    int *files = hl_alloc(wanted, sizeof *files);
    size_t count = 0;
    while (count < wanted && (files[count] = hl_folder_handle("/")) >= 0)
        count++;
    bool enough = count == wanted || hl_fail_errno(error, "cannot open %zu more files (see 'ulimit -n')", wanted);
    while (count)
        close(files[--count]);
    free(files);
    return enough;
}

bool hl_has_room_for_viewer(size_t viewers, size_t files_each, hl_error *error) {
    /* For the server's own work, and for the connections that it refuses. */
    enum { OWN_FILES = 24 };
    if (viewers >= HL_MAX_VIEWERS)
        return hl_fail(error, "the program has too many viewers already");
    struct rlimit files;
    return !viewers || getrlimit(RLIMIT_NOFILE, &files) != 0 ||
           OWN_FILES + (viewers + 1) * files_each <= files.rlim_cur ||
           hl_fail(error, "the program has too many viewers already for its server's 'ulimit -n'");
}

static void *pass_through(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

bool hl_has_spare_threads(size_t wanted, hl_error *error) {
    pthread_t *threads = hl_alloc(wanted, sizeof *threads);
    pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&held);
    size_t count = 0;
    while (count < wanted && hl_thread_start(&threads[count], "hlive-trial", pass_through, &held, error))
        count++;
    pthread_mutex_unlock(&held);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return count == wanted ||
           hl_fail_within(error, "%zu more threads are needed (see 'ulimit -u' and 'ulimit -v')", wanted);
}
