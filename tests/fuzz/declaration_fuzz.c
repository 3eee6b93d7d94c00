/* Halide's func_type_and_dim tags, through the parser and into the model. */
#include "monitor/analysis/model/model.h"
#include "monitor/analysis/model/tag.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = hl_alloc(size + 1, 1);
    if (size)
        memcpy(text, data, size);
    hl_stream stream;
    hl_stream_init(&stream);
    hl_model model;
    hl_model_init(&model, (hl_model_options){.budget = 1 << 20});
    hl_error error;
    hl_declaration declaration;
    bool parsed = hl_parse_declaration(text, &declaration);
    if (!hl_model_apply(&model, &stream, &(hl_event){.kind = HL_TAG, .text = text}, &error) ||
        model.funcs.count != parsed)
        abort();
    if (parsed && declaration.type_count) {
        /* The tag shapes the tiles, so use one. */
        int32_t coords[HL_MAX_DIMS] = {INT32_MAX, INT32_MIN, -1};
        uint64_t value = 1;
        hl_event store = {.kind = HL_STORE,
                          .type = declaration.types[0],
                          .lanes = 1,
                          .dims = (uint16_t)declaration.dims,
                          .coords = coords,
                          .value = &value};
        stream.packets++;
        if (!hl_model_apply(&model, &stream, &store, &error) || hl_func_peaks(model.funcs.items[0]).stores != 1)
            abort();
    }
    hl_model_fini(&model);
    hl_stream_fini(&stream);
    free(text);
    return 0;
}
