#include "shim/probe.h"

#include "shim/scopes.h"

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

void hl_probe_emit(const hl_probe *probe, const char *name) {
    hl_shim_thread *thread = enter_if_wanted(HL_WANT_PROBES);
    if (!thread)
        return;
    hl_scope_announce(thread);
    int32_t words[HL_PROBE_WORDS];
    hl_probe_pack(probe, words);
    const hl_frame *top = thread->stack.top;
    hl_draft draft = {.record = {.kind = HL_PROBE,
                                 .tid = thread->tid,
                                 .value_index = (int32_t)probe->kind,
                                 .outer = top ? top->record.uid : 0,
                                 .count = probe->address,
                                 .coord_count = HL_PROBE_WORDS,
                                 .name_bytes = name ? (uint32_t)strnlen(name, HL_NOTE_BYTES) : 0},
                      .coords = words,
                      .name = name};
    hl_thread_emit(thread, &draft);
    hl_thread_leave(thread);
}
