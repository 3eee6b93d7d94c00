#include "monitor/source/file_parts.h"

#include "proto/recording/hlive.h"
#include "proto/trace/hltrace_read.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DAMAGES_LISTED = 10,
    TROUBLES_LISTED = 10,
    MAX_PREAMBLE = 16 << 20, /* Of the program's own output before the first packet. */
};

void hl_file_warn(hl_file *file, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    HL_PUSH(file->source.warnings, hl_format("%s %s", file->source.label, text));
    file->flawed = true;
}

void hl_file_end_damage(hl_file *file, const char *unit) {
    uint64_t size = hl_file_bytes_offset(&file->bytes) - file->damage_start;
    file->skipping = false;
    if (size && ++file->damages <= DAMAGES_LISTED)
        hl_file_warn(file, "is damaged at byte %" PRIu64 ": passed over %" PRIu64 " bytes that are no %s",
                     file->damage_start, size, unit);
}

hl_next hl_file_more(hl_file *file, bool unfinished, hl_error *error) {
    hl_next next = hl_file_bytes_more(&file->bytes, unfinished, error);
    file->source.bytes_read = file->bytes.read;
    file->source.bytes_total = file->bytes.total;
    file->facts.compression = file->bytes.compression;
    if (next == HL_NEXT_ERROR)
        hl_fail_within(error, "%s", file->source.label);
    return next;
}

static hl_next stay_ended(hl_source *source, const hl_event **event, hl_error *error) {
    (void)source, (void)event, (void)error;
    return HL_NEXT_END;
}

/* Many processes tend to have the same trouble, so each text is given once. */
static void warn_of_troubles(hl_file *file) {
    const hl_stream *stream = &file->source.stream;
    const char *told[TROUBLES_LISTED];
    size_t count = 0;
    for (size_t i = 0; i < stream->notes.count && count < TROUBLES_LISTED; i++) {
        const hl_note *note = &stream->notes.items[i];
        bool is_new = strcmp(hl_stream_name(stream, note->key), HL_NOTE_TROUBLE) == 0;
        for (size_t j = 0; j < count; j++)
            is_new = is_new && !strstr(told[j], note->text);
        if (is_new)
            hl_file_warn(file, "is incomplete: %s", told[count++] = note->text);
    }
}

hl_next hl_file_finish(hl_file *file) {
    warn_of_troubles(file);
    if (file->damages > DAMAGES_LISTED)
        hl_file_warn(file, "is damaged in %" PRIu64 " more places", file->damages - DAMAGES_LISTED);
    if (file->bytes.fault)
        hl_file_warn(file, "is read only in part: its %s data is %s at byte %" PRIu64, file->bytes.compression,
                     file->bytes.fault, file->bytes.read - (file->bytes.packed.count - file->bytes.packed_at));
    file->source.complete = !file->flawed;
    file->source.next = stay_ended;
    return HL_NEXT_END;
}

/* What a file that starts so is, for the message if it holds no packets. */
static const char *suspect(const hl_cursor *start) {
#define MAGIC(text, what)                                                                                              \
    { text, sizeof(text) - 1, what }
    static const struct {
        const char *magic;
        size_t size;
        const char *what;
    } kinds[] = {
        MAGIC("\x89PNG", "a PNG picture, not a recording"),
        MAGIC("\xff\xd8\xff", "a JPEG picture, not a recording"),
        MAGIC("GIF8", "a GIF picture, not a recording"),
        MAGIC("II*\0", "a TIFF picture, not a recording"),
        MAGIC("MM\0*", "a TIFF picture, not a recording"),
        MAGIC("P5\n", "a PGM picture, not a recording"),
        MAGIC("P6\n", "a PPM picture, not a recording"),
        MAGIC("\x93NUMPY", "a NumPy array, not a recording"),
        MAGIC("\177ELF", "a program, not a recording; to trace it, use `hlive run`"),
        MAGIC("\3757zXZ", "compressed with xz; pipe it through `xz -dc` and give - as the file"),
        MAGIC("BZh", "compressed with bzip2; pipe it through `bzip2 -dc` and give - as the file"),
        MAGIC("\x04\x22\x4d\x18", "compressed with LZ4; pipe it through `lz4 -dc` and give - as the file"),
        MAGIC("PK\3\4", "a zip archive; unpack it first"),
        MAGIC("\x1f\x8b", "compressed twice; unpack it first"),
    };
#undef MAGIC
    static const char *const lines[] = {"Begin pipeline ", "Begin realization ", "Store ", "Load "};
    size_t size = hl_cursor_left(start);
    for (size_t i = 0; i < HL_COUNT(kinds); i++)
        if (size >= kinds[i].size && memcmp(start->at, kinds[i].magic, kinds[i].size) == 0)
            return kinds[i].what;
    for (size_t i = 0; i < HL_COUNT(lines); i++) {
        const uint8_t *line = memmem(start->at, size, lines[i], strlen(lines[i]));
        if (line && (line == start->at || line[-1] == '\n') && memmem(line, (size_t)(start->end - line), ".0(", 3))
            return "in Halide's text format, which has no types or parents; set HL_TRACE_FILE, or use `hlive record`, "
                   "to get a binary trace";
    }
    if (size && !memchr(start->at, 0, size))
        return *start->at == '{' || *start->at == '[' ? "JSON, not a recording; a profile goes with --profile"
                                                      : "text, not a recording";
    return NULL;
}

static hl_next refuse(hl_file *file, hl_error *error) {
    const char *label = file->source.label;
    if (!file->bytes.end_offset && file->bytes.fault)
        hl_fail(error, "%s cannot be read: its %s data is %s", label, file->bytes.compression, file->bytes.fault);
    else if (!file->bytes.end_offset)
        hl_fail(error, "%s is empty; Halide writes a trace only for a pipeline that was compiled with tracing", label);
    else
        hl_fail(error, "%s is %s", label,
                file->suspicion ? file->suspicion : "neither an .hltrace nor an .hlive: no packet was found in it");
    return HL_NEXT_ERROR;
}

/* Whether the whole file is the start of a first packet. */
static bool is_stump(const hl_cursor *all) {
    uint32_t size = 0;
    memcpy(&size, all->at, HL_MIN(hl_cursor_left(all), sizeof size));
    hl_packet packet;
    return size > 24 && size < 4096 && size > hl_cursor_left(all) &&
           (hl_packet_parse(24, all->at, hl_cursor_left(all), &packet) == HL_PARSE_SHORT ||
            hl_packet_parse(28, all->at, hl_cursor_left(all), &packet) == HL_PARSE_SHORT);
}

static bool is_hlive(const hl_cursor *start, bool ended) {
    size_t size = hl_cursor_left(start);
    return size >= (ended ? 1 : sizeof(hl_hlive_header)) &&
           memcmp(start->at, HL_HLIVE_MAGIC, HL_MIN(size, HL_HLIVE_MAGIC_SIZE)) == 0;
}

static hl_next identify(hl_source *source, const hl_event **event, hl_error *error) {
    hl_file *file = (hl_file *)source;
    hl_cursor *window = &file->bytes.window;
    for (;;) {
        bool at_start = hl_file_bytes_offset(&file->bytes) == 0, ended = file->bytes.ended;
        if (at_start && is_hlive(window, ended))
            return hl_file_start_hlive(file, event, error);
        if (at_start && ended && is_stump(window)) {
            hl_file_warn(file, "is cut short within its first packet");
            return hl_file_finish(file);
        }
        if (at_start)
            file->suspicion = suspect(window);
        size_t skip;
        int layout = hl_packet_find(window->at, hl_cursor_left(window), ended, &skip);
        /* The start is kept for as long as it is too short to show what the file is. */
        if (layout || ended || hl_cursor_left(window) > 4096)
            window->at += skip;
        if (layout)
            return hl_file_start_hltrace(file, layout, event, error);
        if (ended || hl_file_bytes_offset(&file->bytes) > MAX_PREAMBLE)
            return refuse(file, error);
        hl_next next = hl_file_more(file, true, error);
        if (next == HL_NEXT_IDLE || next == HL_NEXT_ERROR)
            return next;
    }
}

static void close_file(hl_source *source) {
    hl_file *file = (hl_file *)source;
    hl_hltrace_reader_free(file->hltrace);
    hl_file_blocks_free(file->blocks);
    hl_file_bytes_fini(&file->bytes);
    hl_source_fini(source);
    free(file);
}

hl_source *hl_file_open(const char *path, bool follow, hl_error *error) {
    hl_file_bytes bytes;
    if (!hl_file_bytes_init(&bytes, path, follow, error))
        return NULL;
    hl_file *file = hl_alloc(1, sizeof *file);
    hl_source_init(&file->source, strcmp(path, "-") == 0 ? "stdin" : path);
    file->source.next = identify;
    file->source.close = close_file;
    file->source.follows = follow;
    file->source.bytes_total = bytes.total;
    file->bytes = bytes;
    file->facts.format = "hltrace";
    return &file->source;
}

void hl_file_skip_to(hl_source *source, uint64_t packet) {
    ((hl_file *)source)->wanted = packet;
}

hl_file_facts hl_file_describe(const hl_source *source) {
    return ((const hl_file *)source)->facts;
}
