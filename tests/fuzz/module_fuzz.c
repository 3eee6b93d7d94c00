/* An executable or library, as the shim and the relay read it; and the same bytes as a statement and a listing. */
#include "monitor/relay/module_code.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    hl_texts given = {0};
    for (hl_code_section section = HL_CODE_STMT; section <= HL_CODE_LISTING; section++)
        hl_texts_add(&given, section, hl_strdup("given"),
                     memcpy(hl_alloc(size + 1, 1), size ? data : (const void *)"", size));
    hl_mapped_module module = {.path = "/module", .has_halide = true};
    if (hl_image_init(&module.image, data, size) && hl_mapped_may_have_halide(&module)) {
        hl_module_pipelines all;
        hl_module_pipelines_init(&all, &module, &given);
        for (size_t i = 0; i < all.count; i++) {
            hl_pipeline_tracing(&module.image, &all.found[i], (hl_callable){all.found[i].getter, 8});
            hl_code_free(hl_module_code(&all, i));
        }
        hl_code *unknown = hl_module_unknown_code(&module);
        if (unknown)
            hl_code_free(unknown);
        hl_module_pipelines_fini(&all);
    }
    free(module.functions.items);
    free(module.frameless.items);
    hl_texts_fini(&given);
    return 0;
}
