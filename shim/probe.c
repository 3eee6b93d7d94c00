#include "shim/probe.h"

#include "shim/scopes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* The calling thread, entered; or NULL unless all that is wanted. */
static hl_shim_thread *enter_if_wanted(uint32_t wants) {
    hl_shim_thread *thread = hl_gate_records(hl_gate_peek()) && hl_guest_may_probe() ? hl_thread_enter() : NULL;
    if (!thread || (hl_thread_records(thread) && (thread->writer.view.segment->wants & wants) == wants))
        return thread;
    hl_thread_leave(thread);
    return NULL;
}

bool hl_shim_wants(uint32_t wants) {
    hl_shim_thread *thread = enter_if_wanted(wants);
    if (thread)
        hl_thread_leave(thread);
    return thread;
}

static void emit(const hl_probe *probe, const char *name, const void *more, size_t more_size) {
    hl_shim_thread *thread = enter_if_wanted(probe->kind == HL_PROBE_ARGUMENT ? 0 : HL_WANT_PROBES);
    if (!thread)
        return;
    hl_scope_announce(thread);
    int32_t words[HL_PROBE_WORDS + sizeof(hl_argument_probe) / 4];
    hl_probe_pack(probe, words);
    memcpy(words + HL_PROBE_WORDS, more, more_size);
    const hl_frame *top = thread->stack.top;
    hl_draft draft = {.record = {.kind = HL_PROBE,
                                 .tid = thread->tid,
                                 .value_index = (int32_t)probe->kind,
                                 .outer = top ? top->record.uid : 0,
                                 .count = probe->address,
                                 .coord_count = HL_PROBE_WORDS + (uint32_t)more_size / 4,
                                 .name_bytes = name ? (uint32_t)strnlen(name, HL_NOTE_BYTES) : 0},
                      .coords = words,
                      .name = name};
    hl_thread_emit(thread, &draft);
    hl_thread_leave(thread);
}

void hl_probe_emit(const hl_probe *probe, const char *name) {
    emit(probe, name, "", 0);
}

void hl_probe_emit_argument(const hl_argument_probe *argument, size_t size, const char *name) {
    emit(&(hl_probe){.kind = HL_PROBE_ARGUMENT}, name, argument, size);
}

hl_segment *hl_shim_probed_segment(void) {
    return hl_shim_wants(HL_WANT_PROBES) ? hl_this.thread->writer.view.segment : NULL;
}

void hl_shim_decline(const char *format, ...) {
    char text[HL_NOTE_BYTES];
    int saved = errno;
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    errno = saved;
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = ' ';
    hl_shim_thread *thread = enter_if_wanted(HL_WANT_PROBES);
    if (!thread)
        return;
    hl_draft note = {.record = {.kind = HL_NOTE, .tid = thread->tid, .text_bytes = (uint32_t)strlen(text)},
                     .text = text};
    hl_thread_emit(thread, &note);
    hl_thread_leave(thread);
}
