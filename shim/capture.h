/* Captured runs (proto/ring/capture.h): counts the program's runs, and has a traced *twin* of the pipeline take the
 * place of one that was asked for. */
#pragma once

#include "proto/ring/ring.h"
#include "shim/call.h"

/* Gives a new segment the requests of HL_CAPTURE_VARIABLE. */
void hl_capture_init(hl_segment *segment);
/* For each call that is no bounds query. True if the twin has made this run, which the pipeline then must not. */
bool hl_capture_run(hl_callee *callee, void **arguments, int *result);
