#include "proto/recording/recording.h"

#include "proto/recording/hlive_write.h"
#include "proto/recording/hltrace_write.h"

#include <unistd.h>

bool hl_recording_format(const char *path, const hl_recording_options *options, hl_format_id *format, hl_error *error) {
    const char *ending = strrchr(path, '.');
    *format = options->format;
    if (*format == HL_FORMAT_BY_NAME)
        *format = ending && strcmp(ending, ".hltrace") == 0 ? HL_FORMAT_HLTRACE : HL_FORMAT_HLIVE;
    if (*format == HL_FORMAT_HLTRACE && options->last)
        return hl_fail(error, "--last needs an .hlive file, since a part of an .hltrace does not open on its own");
    if (*format == HL_FORMAT_HLIVE && options->layout)
        return hl_fail(error, "--layout is for a file whose name ends in .hltrace");
    if (*format == HL_FORMAT_HLIVE && options->append)
        return hl_fail(error, "only an .hltrace can be appended to");
    if (options->layout && options->layout != 24 && options->layout != 28)
        return hl_fail(error, "--layout is 24 or 28");
    if (options->last && options->last < HL_MIN_LAST)
        return hl_fail(error, "--last is at least %dK", HL_MIN_LAST >> 10);
    return true;
}

hl_sink *hl_recording_adopt(int fd, const char *path, const hl_recording_options *options, hl_error *error) {
    hl_format_id format;
    hl_output output;
    if (!hl_recording_format(path, options, &format, error)) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    hl_write_mode mode = options->append ? HL_WRITE_APPEND : options->force ? HL_WRITE_FORCE : HL_WRITE_REPLACE;
    if (!hl_output_init(&output, fd, path, mode, error))
        return NULL;
    return format == HL_FORMAT_HLIVE ? hl_hlive_sink_new(&output, options->last, options->small || options->last)
                                     : hl_hltrace_sink_new(&output, options->layout);
}

hl_sink *hl_recording_open(const char *path, const hl_recording_options *options, hl_error *error) {
    return hl_recording_adopt(-1, path, options, error);
}
