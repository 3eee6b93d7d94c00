#include "shim/include/hlive.h"

#include "proto/os/clock.h"
#include "shim/scopes.h"

#include <errno.h>
#include <string.h>

void hlive_mark(const char *text) {
    bool wanted = text && hl_guest_is_ready() && hl_gate_records(hl_gate_peek());
    hl_shim_thread *thread = wanted ? hl_thread_enter() : NULL;
    if (!thread)
        return;
    hl_scope_drop_failed_run(thread);
    hl_scope_announce(thread);
    const hl_frame *top = thread->stack.top;
    hl_draft mark = {.record = {.kind = HL_MARK,
                                .tid = thread->tid,
                                .outer = top ? top->record.uid : 0,
                                .text_bytes = (uint32_t)strnlen(text, HL_NOTE_BYTES - 1)},
                     .text = text};
    if (hl_thread_records(thread))
        hl_thread_emit(thread, &mark);
    hl_thread_leave(thread);
}

void hlive_pause(void) {
    if (hl_guest_is_ready())
        hl_guest_pause(true);
}

void hlive_resume(void) {
    if (hl_guest_is_ready())
        hl_guest_pause(false);
}

const char *hlive_listen(void) {
    return hl_guest_is_ready() ? hl_guest_start() : "another copy of hlive's shim is in charge of this process";
}

int hlive_wait(int milliseconds) {
    if (hlive_listen())
        return 0;
    int saved = errno;
    uint64_t end = hl_now() + (milliseconds > 0 ? (uint64_t)milliseconds : 0) * HL_MILLISECOND;
    bool watched;
    while (!(watched = hl_guest_look().session) && hl_now() < end)
        nanosleep(&(struct timespec){.tv_nsec = (long)HL_MILLISECOND}, NULL);
    errno = saved;
    return watched;
}

void hlive_leave(void) {
    if (hl_guest_is_ready())
        hl_guest_leave();
}

unsigned long hlive_runs(void) {
    return hl_runs_begun();
}
