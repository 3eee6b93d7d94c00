/* The input is what two rings of a process hold, half each, after a record that gives them to the session. */
#include "monitor/relay/merge.h"
#include "proto/recording/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RINGS = 2, RING_BYTES = HL_MIN_RING_BYTES };

static char folder[] = "/tmp/hlive-fuzz-XXXXXX";
static hl_rundir dir;
static volatile uint64_t digest;

static void remove_folder(void) {
    rmdir(dir.path);
    rmdir(folder);
}

static void read_all_of(const hl_stream *stream, const hl_event *event) {
    if (event->kind == HL_SPAN_GROUP) {
        hl_group_cursor cursor = {0};
        hl_group_cursor_start(&cursor, event->group);
        while ((event = hl_group_cursor_next(&cursor, 0)))
            read_all_of(stream, event);
        hl_group_cursor_fini(&cursor);
        return;
    }
    digest += strlen(hl_stream_name(stream, event->name)) + (event->text ? strlen(event->text) : 0);
    digest += (uint32_t)stream->threads.items[event->thread].tid + (event->scope ? event->scope->serial : 0);
    if (!hl_is_access(event->kind)) {
        digest += event->coord_count ? hl_hash(event->coords, event->coord_count * sizeof *event->coords) : 0;
        return;
    }
    for (unsigned d = 0; d < event->dims; d++)
        digest += (uint32_t)hl_event_coord(event, d, event->lanes - 1U);
    digest += hl_hash(event->value, event->lanes * hl_type_bytes(event->type));
}

static void on_gone(void *merge, int32_t pid, bool alive, const hl_last_words *threads, size_t count) {
    (void)pid, (void)alive;
    for (size_t i = 0; i < count; i++)
        if (threads[i].access)
            read_all_of(hl_merge_stream(*(hl_merge **)merge), threads[i].access);
}

static void fill_ring(hl_segment *segment, uint32_t index, uint64_t session, const uint8_t *bytes, size_t size) {
    uint8_t *ring = (uint8_t *)segment + hl_ring_offset(RINGS, RING_BYTES, index);
    hl_sync_record sync = {{hl_record_word(HL_RECORD_SYNC, sizeof sync), 0, 0}, session, (int32_t)index + 1};
    size = HL_MIN(size, RING_BYTES - sizeof sync) / 4 * 4;
    memcpy(ring, &sync, sizeof sync);
    memcpy(ring + sizeof sync, bytes, size);
    segment->rings[index].head = sizeof sync + size;
    segment->rings[index].lost = 5;
    segment->rings[index].backed = RING_BYTES;
}

/* As the relay does, until the recording fails. */
static void read_merge(hl_merge *merge, hl_format_id format) {
    hl_error error;
    const hl_stream *stream = hl_merge_stream(merge);
    hl_sink *sink = hl_recording_open("/dev/null", &(hl_recording_options){.format = format}, &error);
    if (!sink)
        abort();
    for (bool records = true; !hl_merge_is_done(merge);) {
        for (const hl_event *event; (event = hl_merge_next(merge, UINT64_MAX));) {
            read_all_of(stream, event);
            records = records && sink->put(sink, stream, event, &error);
        }
    }
    sink->close(sink, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    hl_error error;
    if (!dir.path[0] && (!mkdtemp(folder) || setenv("XDG_RUNTIME_DIR", folder, 1) || !hl_rundir_open(&dir, &error) ||
                         atexit(remove_folder)))
        abort();
    hl_merge *merge = NULL;
    merge = hl_merge_open(&(hl_merge_options){.on_gone = on_gone, .context = &merge}, &error);
    char *path = hl_format("%s/1-1.ring", dir.path);
    size_t segment_size = hl_ring_offset(RINGS, RING_BYTES, RINGS), session_size = sizeof(hl_session);
    hl_segment *segment = hl_rundir_create(path, segment_size, segment_size, &error);
    hl_session *session = merge ? hl_rundir_map(hl_merge_session_path(merge), &session_size, &error) : NULL;
    if (!segment || !session)
        abort();
    *segment = (hl_segment){HL_SEGMENT_MAGIC, HL_RING_VERSION, 1, RING_BYTES, RINGS, RINGS, .session = session->id};
    for (uint32_t i = 0; i < RINGS; i++)
        fill_ring(segment, i, session->id, data + i * (size / RINGS), size / RINGS);
    session->joined++;
    munmap(session, session_size);
    munmap(segment, segment_size);
    free(path);

    hl_merge_finish(merge);
    read_merge(merge, size % 2 ? HL_FORMAT_HLIVE : HL_FORMAT_HLTRACE);
    if (hl_merge_stream(merge)->open_count || hl_merge_joined(merge) != 1)
        abort();
    hl_merge_close(merge);
    return 0;
}
