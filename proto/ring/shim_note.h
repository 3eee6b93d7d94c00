/* The ELF note by which a copy of the shim is known, to other copies and in a program's file. It outlives stripping and
 * static linking. Its type is the version of that copy's rings. */
#pragma once

#include "proto/ring/ring.h"

#include <elf.h>

#define HL_SHIM_NOTE_OWNER "hlive"

typedef struct hl_shim_note {
    Elf64_Nhdr header;
    char owner[8];
} hl_shim_note;

#define HL_SHIM_NOTE                                                                                                   \
    { {sizeof HL_SHIM_NOTE_OWNER, 0, HL_RING_VERSION}, HL_SHIM_NOTE_OWNER }
