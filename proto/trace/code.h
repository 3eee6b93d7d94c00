/* A compiled pipeline, as it travels in the stream: a few texts, called sections. All but the first may be missing.
 *
 * It comes as HL_CODE events, whose `count` is its id, `value_index` a section, and `text` the next piece of that.
 * One with HL_CODE_END completes it. That comes before the first probe at its addresses, which are then its own, in
 * the process of the event's thread, until a later code takes them. Snapshots hold no code, so it is sent again, under
 * the same id, for a reader who may have missed it. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/base/bytes.h"
#include "proto/base/map.h"
#include "proto/trace/event.h"

/* Numbers are in hex, but for line numbers. A reader passes over the sections that it does not know. */
typedef enum hl_code_section {
    HL_CODE_END,
    HL_CODE_PIPELINE, /* The name that its runs have. For a stripped module, whose pipelines are unknown, the file's. */
    HL_CODE_MACHINE,  /* "x86-64" or "aarch64". */
    HL_CODE_BYTES,    /* Its machine code: lines of "ADDRESS BYTES", with no space among the bytes. */
    HL_CODE_SYMBOLS,  /* Its functions, where they are known: lines of "ADDRESS SIZE NAME". */
    HL_CODE_LINES,    /* From DWARF: lines of "ADDRESS LINE", in order. LINE is of the .stmt, from 1; or 0 for none. */
    HL_CODE_STMT,     /* The lowered statement. */
    HL_CODE_LISTING,  /* Halide's `assembly` output, which for JIT code is like the bytes but not the same. */
    HL_CODE_MISSING,  /* For people: what could not be had, and how to get it. */
    HL_CODE_FUNCS,    /* Of JIT code: its Funcs, definitions and schedules (funcs_section.h). */
    HL_CODE_SECTION_COUNT,
} hl_code_section;

enum { HL_CODE_PIECE_BYTES = 256 << 10, HL_CODE_MAX_SECTION = 256 << 20 };

typedef struct hl_code {
    uint64_t id; /* Unique in the stream, and never 0. */
    char *sections[HL_CODE_SECTION_COUNT];
} hl_code;

void hl_code_free(hl_code *code);
/* Whether it has a name and a statement, and the statement's target has the feature `jit`. */
bool hl_code_is_jit(const hl_code *code);

/* Calls `put` with each of the events that carry the code. It is to add their thread, id and time. */
void hl_code_split(const hl_code *code, void (*put)(void *context, const hl_event *piece), void *context);

/* Puts the pieces together again. Empty when zeroed. */
typedef struct hl_code_reader {
    uint64_t id; /* Of the code whose pieces are coming. Those of two are never mixed. */
    hl_bytes sections[HL_CODE_SECTION_COUNT];
    hl_map complete;
} hl_code_reader;

/* Takes an HL_CODE. Returns the code that it completes, which the caller frees, unless that id has come before. */
hl_code *hl_code_reader_put(hl_code_reader *reader, const hl_event *piece);
void hl_code_reader_fini(hl_code_reader *reader);
