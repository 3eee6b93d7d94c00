#include "monitor/source/source.h"

#include <stdlib.h>

void hl_source_init(hl_source *source, const char *label) {
    *source = (hl_source){.label = hl_strdup(label)};
    hl_stream_init(&source->stream);
}

void hl_source_fini(hl_source *source) {
    for (size_t i = 0; i < source->warnings.count; i++)
        free(source->warnings.items[i]);
    free(source->warnings.items);
    free(source->label);
    hl_stream_fini(&source->stream);
}
