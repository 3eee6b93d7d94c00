#include "monitor/pipeline/viz/tags.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *tag = memcpy(hl_alloc(size + 1, 1), bytes, size);
    hl_error error;
    hl_viz_func func;
    hl_viz_frame frame;
    hl_viz_func_init(&func);
    hl_viz_frame_init(&frame);
    /* Twice, so that the second is merged into the first. */
    for (int i = 0; i < 2 && hl_viz_is_func_tag(tag); i++)
        hl_viz_read_func(&func, tag, &error);
    if (hl_viz_is_frame_tag(tag) && hl_viz_read_frame(&frame, tag, &error) && (frame.size.x < 1 || frame.timestep < 1))
        abort();
    hl_viz_func_fini(&func);
    free(tag);
    return 0;
}
