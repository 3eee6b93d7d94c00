#include "proto/recording/flight_code.h"

#include "proto/recording/code_batch.h"
#include "proto/recording/snapshot.h"
#include "proto/trace/probe.h"

#include <stdlib.h>

void hl_flight_code_fini(hl_flight_code *flight) {
    hl_code_reader_fini(&flight->reader);
    hl_code_set_fini(&flight->codes);
}

void hl_flight_code_put(hl_flight_code *flight, const hl_stream *stream, const hl_event *event, uint64_t block) {
    int32_t pid = stream->threads.items[event->thread].pid;
    if (event->kind == HL_PROBE) {
        hl_code_set_find(&flight->codes, pid, event->count); /* Which counts as a use. */
        return;
    }
    if (event->value_index == HL_CODE_PIPELINE)
        flight->first_block = block;
    hl_code *code = hl_code_reader_put(&flight->reader, event);
    if (code)
        hl_code_set_add(&flight->codes, code, pid, event->thread)->mark = flight->first_block;
}

typedef struct packing {
    hl_block first;
    hl_stream stream; /* As its snapshot has it. */
    hl_block_packer packer;
} packing;

static bool pack_code(packing *job, const hl_code *code, uint32_t thread, hl_error *error) {
    hl_raw_block *raw = &job->packer.raw;
    raw->first_packet = job->stream.packets;
    raw->parts[0].count = 0;
    hl_bytes_varint(&raw->parts[0], hl_cursor_left(&job->first.snapshot));
    hl_bytes_add(&raw->parts[0], job->first.snapshot.at, hl_cursor_left(&job->first.snapshot));
    hl_encode_code(&job->stream, code, thread, &raw->parts[0]);
    return hl_block_pack(&job->packer, error);
}

/* Leaves the packer's chunk empty if not even the name fits. */
static bool pack_within(packing *job, const hl_kept_code *kept, uint64_t room, hl_error *error) {
    static const hl_code_section given_up[] = {HL_CODE_LISTING, HL_CODE_FUNCS,   HL_CODE_STMT,    HL_CODE_LINES,
                                               HL_CODE_BYTES,   HL_CODE_SYMBOLS, HL_CODE_PIPELINE};
    hl_code code = *kept->code;
    for (size_t i = 0; i < HL_COUNT(given_up); i++) {
        if (!code.sections[given_up[i]])
            continue;
        if (!pack_code(job, &code, kept->thread, error))
            return false;
        if (job->packer.chunk.count + sizeof(hl_index_entry) <= room)
            return true;
        code.sections[given_up[i]] = NULL;
        code.sections[HL_CODE_MISSING] = "the flight recording had no room for all of its code; raise --last";
    }
    job->packer.chunk.count = 0;
    return true;
}

static int by_latest_use(const void *a, const void *b) {
    uint64_t x = (*(const hl_kept_code *const *)a)->used, y = (*(const hl_kept_code *const *)b)->used;
    return (x < y) - (x > y);
}

static bool pack_codes(packing *job, const hl_code_set *set, uint64_t number, uint64_t room, hl_bytes *chunks,
                       hl_error *error) {
    const hl_kept_code **codes = hl_memdup(set->codes.items, set->codes.count * sizeof *codes);
    qsort(codes, set->codes.count, sizeof *codes, by_latest_use);
    bool ok = true;
    for (size_t i = 0; ok && i < set->codes.count; i++) {
        if (codes[i]->mark >= number || !(ok = pack_within(job, codes[i], room, error)) || !job->packer.chunk.count)
            continue;
        hl_bytes_add(chunks, job->packer.chunk.items, job->packer.chunk.count);
        room -= job->packer.chunk.count + sizeof(hl_index_entry);
    }
    free(codes);
    return ok;
}

bool hl_flight_code_pack(const hl_flight_code *flight, const uint8_t *first, uint64_t number, uint64_t room,
                         hl_bytes *chunks, hl_error *error) {
    chunks->count = 0;
    if (!number || !flight->codes.codes.count)
        return true;
    hl_chunk chunk;
    hl_chunk_read(first, &chunk);
    packing job = {.packer.small = true};
    hl_stream_init(&job.stream);
    bool ok = hl_block_unpack(&job.first, &chunk, first + sizeof chunk, HL_HLIVE_VERSION, HL_NO_VALUES, error) &&
              hl_snapshot_read(&job.stream, job.first.snapshot.at, hl_cursor_left(&job.first.snapshot), error) &&
              pack_codes(&job, &flight->codes, number, room, chunks, error);
    hl_block_packer_fini(&job.packer);
    hl_stream_fini(&job.stream);
    hl_block_fini(&job.first);
    return ok;
}
