#include "shim/outputs.h"

#include "proto/base/strided.h"
#include "proto/ring/outputs.h"
#include "proto/ring/rundir.h"
#include "shim/metadata.h"
#include "shim/repeat.h"
#include "shim/send_code.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DEVICE_DIRTY = 2 }; /* Of a halide_buffer_t's flags. */

static bool is_packed(const hl_buffer *buffer) {
    int64_t stride = 1;
    for (int32_t d = 0; d < buffer->dimensions; stride *= buffer->dim[d++].extent)
        if (buffer->dim[d].stride != stride)
            return false;
    return true;
}

/* Copies the first `count` elements. */
static void pack(uint8_t *to, const hl_buffer *buffer, uint64_t count) {
    size_t size = hl_type_bytes(buffer->type);
    struct hl_dimension inner = buffer->dimensions ? buffer->dim[0] : (struct hl_dimension){.extent = 1};
    for (uint64_t done = 0, width = (uint64_t)inner.extent; done < count; done += width) {
        int64_t offset = 0, row = (int64_t)(done / width);
        for (int32_t d = 1; d < buffer->dimensions; row /= buffer->dim[d++].extent)
            offset += row % buffer->dim[d].extent * buffer->dim[d].stride;
        const uint8_t *from = buffer->host + offset * (int64_t)size;
        uint64_t length = count - done < width ? count - done : width;
        if (inner.stride > 0)
            hl_copy_strided(to + done * size, size, from, (size_t)inner.stride * size, size, length);
        for (uint64_t i = 0; inner.stride <= 0 && i < length; i++)
            memcpy(to + (done + i) * size, from + (int64_t)(i * size) * inner.stride, size);
    }
}

/* One write appends it whole, whatever other threads and processes append. A reader finds out if that falls short. */
static bool append(int file, uint64_t limit, const char *name, const hl_buffer *buffer) {
    hl_saved_output output = {.type = buffer->type, .count = 1};
    snprintf(output.name, sizeof output.name, "%s", name);
    for (int32_t d = 0; d < buffer->dimensions; d++) {
        output.count *= buffer->dim[d].extent > 0 ? (uint64_t)buffer->dim[d].extent : 0;
        if (d < HL_MAX_DIMS) {
            output.min[d] = buffer->dim[d].min;
            output.extent[output.dims++] = buffer->dim[d].extent;
        }
    }
    uint64_t used = (uint64_t)lseek(file, 0, SEEK_END), size = hl_type_bytes(buffer->type);
    if (used >= limit || !size)
        return false;
    uint64_t fits = buffer->host && !(buffer->flags & DEVICE_DIRTY) ? (limit - used) / size : 0;
    uint64_t wanted = output.count < fits ? output.count : fits;
    uint8_t *packed = wanted && !is_packed(buffer) ? malloc(wanted * size) : NULL;
    if (packed)
        pack(packed, buffer, wanted);
    uint8_t *elements = is_packed(buffer) ? buffer->host : packed;
    output.saved = elements ? wanted : 0;
    struct iovec parts[] = {{&output, sizeof output}, {elements, output.saved * size}};
    bool written = hl_file_size_is_allowed(used + sizeof output + parts[1].iov_len) && writev(file, parts, 2) > 0;
    free(packed);
    return written;
}

void hl_save_outputs(hl_callee *callee, void *const *arguments) {
    const hl_metadata *metadata = callee->metadata;
    if (!metadata || callee->outputs_offered || atomic_exchange(&callee->outputs_offered, true))
        return;
    const char *request = hl_environment(HL_OUTPUTS_VARIABLE);
    /* What an extern stage computes in one call depends on the schedule of the pipeline around it. */
    if (!request || hl_is_in_a_run())
        return;
    int saved = errno;
    char *path;
    uint64_t limit = strtoull(request, &path, 10);
    int file = *path ? open(path + 1, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    for (int32_t i = 0; file >= 0 && i < metadata->argument_count; i++)
        if (metadata->arguments[i].kind == HL_ARGUMENT_OUTPUT &&
            !append(file, limit, metadata->arguments[i].name, arguments[i]))
            break;
    if (file >= 0)
        close(file);
    errno = saved;
}
