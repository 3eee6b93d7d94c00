/* Makes findings on a thread of its own, so that a window's frames do not wait for them. One thread calls these. */
#pragma once

#include "monitor/analysis/advice/advice.h"

typedef struct hl_advice_job hl_advice_job;

hl_advice_job *hl_advice_job_new(void);
/* Waits for the thread. Call it before the times that it was given go. */
void hl_advice_job_free(hl_advice_job *job);

/* Begins on a copy of the sums, which must be of the same hl_times each time. There must be none under way. */
void hl_advice_job_start(hl_advice_job *job, const hl_times *times);
bool hl_advice_job_is_busy(const hl_advice_job *job);
/* Once it is done, replaces `advice` by the result and returns true. */
bool hl_advice_job_take(hl_advice_job *job, hl_advice *advice);
