/* Makes the compiled pipelines (proto/trace/code.h) of a module. */
#pragma once

#include "monitor/relay/module_lines.h"
#include "monitor/relay/module_texts.h"
#include "monitor/relay/modules.h"

typedef struct hl_module_pipelines {
    hl_mapped_module *module;
    hl_found_pipeline *found;
    size_t count;
    hl_texts *given, carried;
    hl_line_rows lines;
} hl_module_pipelines;

/* Of an open module. `given` has the user's own texts. */
void hl_module_pipelines_init(hl_module_pipelines *all, hl_mapped_module *module, hl_texts *given);
void hl_module_pipelines_fini(hl_module_pipelines *all);

/* All that there is of one of them, but for its name. */
hl_code *hl_module_code(hl_module_pipelines *all, size_t index);
/* The same for a stripped module in which none was found, if it has code that looks like a pipeline's; or NULL. */
hl_code *hl_module_unknown_code(const hl_mapped_module *module);
