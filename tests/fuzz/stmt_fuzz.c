#include "monitor/pipeline/formula/formula.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    hl_stmt stmt;
    hl_error error;
    if (!hl_stmt_parse(&stmt, (const char *)bytes, size, &error))
        return 0;
    for (int i = 0; i < (int)stmt.outline.count; i++) {
        const hl_stmt_row *row = &stmt.outline.items[i];
        const hl_stmt_line *line = &stmt.lines.items[row->line];
        if (row->end <= i || row->end > (int)stmt.outline.count || row->depth < 0)
            abort();
        if (i < 64 && line->name && hl_stmt_find(&stmt, i - 1, line->kind, line->name) < 0)
            abort();
        hl_stmt_func(&stmt, row->line);
    }
    hl_formulas formulas = {0};
    hl_formulas_find(&formulas, &stmt, "f");
    hl_formulas_fini(&formulas);
    hl_stmt_fini(&stmt);
    return 0;
}
