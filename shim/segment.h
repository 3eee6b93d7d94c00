/* The shared memory that holds the process's rings: how large it is, and how it gets storage.
 *
 * It is a header of 128 KiB, and HLIVE_MAX_THREADS rings of HLIVE_RING_KB. All that address space is reserved, but a
 * ring gets memory only as it fills, so an idle process has the header alone. Under `ulimit -v` or `-f` the rings
 * shrink to fit. They outlive the program, which is why a crash loses no event whose handler had returned. */
#pragma once

#include "shim/session.h"

/* Chooses the view's sizes, and makes the file, whose name goes to `path`. The caller sets the session and the gate,
 * and then the magic number. */
hl_segment *hl_segment_make(hl_view *view, char path[HL_PATH_BYTES], hl_error *error);
/* The same with no file, for a process that can make none: it has dropped root, changed its root folder or used up its
 * descriptors, or the run directory is gone or full. This is System V shared memory, which belongs to the owner of the
 * run directory, and goes when its last user does. */
hl_segment *hl_segment_make_unnamed(hl_view *view, int *shared_id, hl_error *error);
/* Sets HL_TROUBLE_EXEC in any segment that this process had before an exec. By the time that its relay looks, the
 * process may have ended, and nothing else would show that it ran on. */
void hl_segment_mark_former(const hl_rundir *dir);
void hl_segment_unmap(const hl_view *view);
/* Gives storage to those bytes, which start at a page. `path` is empty if there is no file. Keeps errno. */
bool hl_segment_back(hl_segment *segment, const char *path, size_t offset, size_t size);
