/* The report's work on elements, which is half of it all, done in order on a second thread. Until hl_backlog_drain,
 * that thread has the pool, the elements that were given, and the counts that those keep in their tallies. */
#pragma once

#include "monitor/analysis/report/elements.h"
#include "proto/os/worker.h"

typedef struct hl_backlog {
    hl_bytes filling;
    hl_worker worker;
    hl_bytes working;
} hl_backlog;

/* It must not move after this. */
void hl_backlog_init(hl_backlog *backlog);
void hl_backlog_fini(hl_backlog *backlog);
void hl_backlog_drain(hl_backlog *backlog);

/* Each asks for the call of elements.h that it is named for. `produce` is a store's. */
void hl_backlog_access(hl_backlog *backlog, hl_elements *elements, hl_tiles *tiles, const hl_event *access,
                       uint64_t produce);
void hl_backlog_end_production(hl_backlog *backlog, hl_elements *elements, uint64_t produce);
void hl_backlog_free(hl_backlog *backlog, hl_elements *elements);
void hl_backlog_forget(hl_backlog *backlog, hl_element_pool *pool);
