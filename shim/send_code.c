#include "shim/send_code.h"

#include "shim/scopes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

uint64_t hl_code_watcher(void) {
    hl_shim_thread *thread = hl_gate_records(hl_gate_peek()) && hl_guest_may_probe() ? hl_thread_enter() : NULL;
    if (!thread)
        return 0;
    const hl_view *view = &thread->writer.view;
    uint32_t wants = hl_thread_records(thread) ? view->segment->wants & (HL_WANT_PROBES | HL_WANT_CODE) : 0;
    if (wants && !hl_thread_sync(thread))
        wants = 0; /* Its ring is full, so the work would be in vain. */
    hl_thread_leave(thread);
    return wants ? hl_mix(hl_mix(view->session_id + wants) + (uint32_t)view->segment->pid) | 1 : 0;
}

bool hl_code_draft_open(hl_code_draft *draft) {
    *draft = (hl_code_draft){0};
    return (draft->file = open_memstream(&draft->bytes, &draft->size));
}

void hl_code_section_begin(hl_code_draft *draft, hl_code_section section) {
    if (ftell(draft->file))
        fputc(0, draft->file);
    fputc((int)section, draft->file);
}

bool hl_file_size_is_allowed(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

/* Returns 0, or why not. */
static int write_file(const char *path, const char *bytes, size_t size) {
    if (!hl_file_size_is_allowed(size))
        return EFBIG;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), failure = 0;
    if (file < 0)
        return errno;
    for (size_t done = 0; done < size && !failure;) {
        ssize_t written = write(file, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            failure = errno;
    }
    close(file);
    if (failure)
        unlink(path);
    return failure;
}

static bool send_bytes(hl_shim_thread *thread, hl_draft *record, const hl_code_draft *code, int failure) {
    const hl_view *view = &thread->writer.view;
    uint64_t token = hl_rundir_token();
    char path[HL_PATH_BYTES], reason[HL_NOTE_BYTES];
    hl_code_file_path(view->dir, view->session_id, token, path);
    if (!failure)
        failure = write_file(path, code->bytes, code->size + 1); /* With the NUL that the stream has added. */
    hl_draft sent = *record;
    if (failure) {
        snprintf(reason, sizeof reason, "The program could not write its code to %.800s: %s.", view->dir->path,
                 strerror(failure));
        sent.text = reason;
        sent.record.text_bytes = (uint32_t)strlen(reason);
    } else {
        sent.coords = (const int32_t *)&token;
        sent.record.coord_count = 2;
    }
    bool is_sent = hl_thread_emit(thread, &sent);
    if (!is_sent)
        unlink(path);
    return is_sent;
}

bool hl_code_draft_send(hl_code_draft *draft, hl_code_file_kind kind, const char *name, uint64_t identity) {
    bool is_whole = !ferror(draft->file), is_sent = false;
    is_whole &= fclose(draft->file) == 0;
    hl_shim_thread *thread = hl_thread_enter();
    if (thread) {
        hl_draft record = {.record = {.kind = HL_CODE,
                                      .tid = thread->tid,
                                      .value_index = (int32_t)kind,
                                      .count = identity,
                                      .name_bytes = (uint32_t)strnlen(name, HL_NOTE_BYTES)},
                           .name = name};
        is_sent = hl_thread_records(thread) && send_bytes(thread, &record, draft, is_whole ? 0 : ENOMEM);
        hl_thread_leave(thread);
    }
    free(draft->bytes);
    return is_sent;
}
