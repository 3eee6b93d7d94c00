/* The executable and libraries of another process: where they lie, and their functions. A module's file is read when it
 * is first asked for, and stays known after the process has gone. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/binary/image.h"

typedef struct hl_function {
    uint64_t address, size; /* The linker's address. */
    const char *name;       /* Or NULL. */
} hl_function;
typedef HL_ARRAY(hl_function) hl_functions;

/* One mapping of code. Linkers make one for each module. */
typedef struct hl_mapped_module {
    uint64_t start, end, offset;
    char *path; /* As in hl_pid_mapping. */
    uint64_t inode;
    bool was_opened, has_symbols;
    /* Once it is open. */
    hl_image image;    /* Its `file` is NULL if that could not be read. */
    uint64_t base;     /* What the loader added to its addresses. */
    uint64_t identity; /* As the shim has it, or 0 if it has no build id. */
    hl_functions functions, frameless;
    /* The owner's. */
    bool was_examined, has_halide;
} hl_mapped_module;

/* Empty when zeroed. */
typedef struct hl_modules {
    HL_ARRAY(hl_mapped_module *) mapped; /* By address. */
} hl_modules;

/* Takes in new modules and drops those that have been closed, unless the process has gone. */
void hl_modules_scan(hl_modules *modules, int32_t pid);
void hl_modules_fini(hl_modules *modules);
/* NULL if no code was mapped there at the last scan. */
hl_mapped_module *hl_modules_find(const hl_modules *modules, uint64_t address);

/* Returns whether it has an image. */
bool hl_mapped_open(hl_mapped_module *module, int32_t pid);
/* Of an open module: its functions, by address. */
const hl_functions *hl_mapped_functions(hl_mapped_module *module);
/* Of an open module: the function at an address in the process, or NULL. */
const hl_function *hl_mapped_function_at(hl_mapped_module *module, uint64_t address);
/* Whether .eh_frame has no entry for the code there, as for Halide's. */
bool hl_mapped_is_frameless(hl_mapped_module *module, uint64_t address);
/* Whether Halide's runtime or pipelines may be in it. */
bool hl_mapped_may_have_halide(const hl_mapped_module *module);
