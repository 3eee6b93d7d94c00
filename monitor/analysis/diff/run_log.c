#include "monitor/analysis/diff/run_log.h"

#include "monitor/analysis/model/read.h"
#include "proto/os/temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum { CHUNK_BYTES = 1 << 20, TAIL_BYTES = 4 << 20, PACKING_LEVEL = 1 };

/* A run's packed values are a list of these, each followed by one zstd frame of rows. A row is touched elements that
 * lie side by side: the first one's coordinates, their count in two bytes, their marks, and their values. */
typedef struct chunk {
    uint32_t func, part;
    uint32_t packed_size, unpacked_size;
    uint32_t is_input;
} chunk;

void hl_run_log_init(hl_run_log *log, const hl_analysis *analysis, uint64_t budget) {
    *log = (hl_run_log){.analysis = analysis, .budget = budget, .file = -1};
    log->packer = ZSTD_createCCtx();
    log->unpacker = ZSTD_createDCtx();
}

void hl_run_log_end(hl_run_log *log, const hl_stream *stream) {
    log->shows_nesting = hl_stream_note(stream, -1, HL_NOTE_ORIGIN);
}

void hl_run_log_fini(hl_run_log *log) {
    if (log->file >= 0)
        close(log->file);
    ZSTD_freeCCtx(log->packer);
    ZSTD_freeDCtx(log->unpacker);
    hl_map_fini(&log->alongside);
    free(log->filter);
    free(log->runs.items);
    free(log->open.items);
    free(log->unpacked.items);
    free(log->packed.items);
    free(log->tail.items);
}

static bool write_tail(hl_run_log *log, hl_error *error) {
    if (log->file < 0 && (log->file = hl_temporary_open(&log->folder, error)) < 0)
        return false;
    for (size_t done = 0; done < log->tail.count;) {
        ssize_t written = write(log->file, log->tail.items + done, log->tail.count - done);
        if (written < 0)
            return hl_fail_errno(error, "cannot keep the runs' values in %s (set TMPDIR to use another folder)",
                                 log->folder);
        done += (size_t)written;
    }
    log->file_size += log->tail.count;
    log->tail.count = 0;
    return true;
}

/* Of what is in `unpacked`. */
static bool add_chunk(hl_run_log *log, chunk head, hl_error *error) {
    size_t room = ZSTD_compressBound(log->unpacked.count);
    uint8_t *at = hl_bytes_room(&log->tail, sizeof head + room);
    size_t size =
        ZSTD_compressCCtx(log->packer, at + sizeof head, room, log->unpacked.items, log->unpacked.count, PACKING_LEVEL);
    if (ZSTD_isError(size))
        return hl_fail(error, "cannot pack a run's values: %s", ZSTD_getErrorName(size));
    head.packed_size = (uint32_t)size;
    head.unpacked_size = (uint32_t)log->unpacked.count;
    memcpy(at, &head, sizeof head);
    log->tail.count += sizeof head + size;
    return log->tail.count < TAIL_BYTES || write_tail(log, error);
}

static void pack_tile(const hl_tiles *tiles, const hl_tile *tile, size_t bytes, hl_bytes *out) {
    uint8_t marks[HL_TILE_CELLS], values[(HL_TILE_CELLS + 1) * sizeof(uint64_t)];
    uint32_t width = tile->dense ? 1U << tiles->bits[0] : 1;
    for (uint32_t cell = 0; cell < tile->cells;) {
        uint32_t first = cell;
        uint16_t count = 0;
        for (uint64_t bits; (marks[count] = (uint8_t)hl_tile_value(tiles, tile, cell++, &bits));) {
            memcpy(values + count++ * bytes, &bits, sizeof bits);
            if (cell % width == 0)
                break;
        }
        if (!count)
            continue;
        int32_t coords[HL_MAX_DIMS];
        hl_tile_coords(tiles, tile, first, coords);
        hl_bytes_add(out, coords, tiles->dims * sizeof *coords);
        hl_bytes_add(out, &count, sizeof count);
        hl_bytes_add(out, marks, count);
        hl_bytes_add(out, values, count * bytes);
    }
}

static bool pack_func(hl_run_log *log, const hl_run_func *run, hl_error *error) {
    for (uint32_t part = 0; part < run->parts.count && !run->func->in_runs.left_out; part++) {
        const hl_tiles *tiles = run->parts.items[part] ? &run->parts.items[part]->tiles : NULL;
        size_t bytes = hl_type_bytes(run->func->parts.items[part]->type);
        for (size_t i = 0; tiles && i < tiles->all.count;) {
            for (log->unpacked.count = 0; i < tiles->all.count && log->unpacked.count < CHUNK_BYTES; i++)
                pack_tile(tiles, tiles->all.items[i], bytes, &log->unpacked);
            if (!add_chunk(log, (chunk){.func = run->func->index, .part = part, .is_input = !run->stored}, error))
                return false;
        }
    }
    return true;
}

static void begin_run(hl_run_log *log, const hl_scope *scope, int32_t pid) {
    const hl_scope *around = scope->outer ? scope->outer->run : NULL;
    size_t index = log->runs.count;
    uint32_t outermost = around ? log->runs.items[log->open.items[around->slot]].outermost : (uint32_t)index;
    HL_PUSH(log->runs, (hl_run){.begin = scope->packet,
                                .pipeline = scope->name,
                                .thread = scope->thread,
                                .pid = pid,
                                .outermost = outermost});
    HL_RESERVE(log->open, (size_t)scope->slot + 1)[scope->slot] = index;
}

static bool end_run(hl_run_log *log, const hl_scope *scope, bool finished, uint64_t packets, hl_error *error) {
    size_t index = log->open.items[scope->slot];
    hl_run *run = &log->runs.items[index];
    run->finished = finished;
    run->end = packets;
    run->offset = log->file_size + log->tail.count;
    /* A store that could be either's goes to the newer run. That is right only if the older one had failed. */
    log->mixed |= finished && log->newest_guessed > index + 1;
    hl_run_funcs funcs = hl_model_run_funcs(&log->analysis->model, scope);
    bool ok = true;
    for (size_t i = 0; i < funcs.count; i++) {
        run->has_stores |= funcs.items[i]->stored;
        ok = ok && (!finished || pack_func(log, funcs.items[i], error));
    }
    run->size = log->file_size + log->tail.count - run->offset;
    return ok;
}

static void take_access(hl_run_log *log, const hl_event *access) {
    const hl_scope *run = access->scope ? access->scope->run : NULL;
    if (access->kind != HL_STORE)
        return;
    log->has_stray_stores |= !run;
    if (run && access->flags & HL_GUESSED && access->scope == run)
        log->newest_guessed = HL_MAX(log->newest_guessed, log->open.items[run->slot] + 1);
}

static void take_note(hl_run_log *log, const hl_stream *stream, const hl_event *note) {
    if (!note->text || !*note->text)
        return;
    if (hl_is_note(stream, note, HL_NOTE_ALONGSIDE)) {
        hl_map_set(&log->alongside, (uint32_t)stream->threads.items[note->thread].pid, strtoul(note->text, NULL, 10));
    } else if (hl_is_note(stream, note, HL_NOTE_FILTER)) {
        free(log->filter);
        log->filter = hl_strdup(note->text);
    }
}

bool hl_run_log_apply(hl_run_log *log, const hl_stream *stream, const hl_event *event, hl_error *error) {
    const hl_scope *run = event->scope ? event->scope->run : NULL;
    for (uint32_t s = 0; event->kind == HL_SPAN_GROUP && s < event->group->span_count; s++)
        take_access(log, &event->group->spans[s].first);
    if (hl_is_access(event->kind))
        take_access(log, event);
    else if (event->kind == HL_BEGIN_PIPELINE && run)
        begin_run(log, run, stream->threads.items[run->thread].pid);
    else if (event->kind == HL_NOTE)
        take_note(log, stream, event);
    for (size_t i = 0; hl_is_end(event->kind) && event->scope && i < stream->closed.count; i++) {
        const hl_scope *scope = stream->closed.items[i];
        bool finished = scope == event->scope && !(event->flags & HL_IMPLIED);
        if (scope->kind == HL_BEGIN_PIPELINE && !end_run(log, scope, finished, stream->packets, error))
            return false;
    }
    return true;
}

bool hl_run_is_stage(const hl_run_log *log, size_t run) {
    const hl_run *outermost = &log->runs.items[log->runs.items[run].outermost];
    return outermost != &log->runs.items[run] && outermost->finished && outermost->has_stores;
}

/* No chunk lies partly in the file and partly in the tail. */
static bool read_at(const hl_run_log *log, uint64_t offset, void *to, size_t size, hl_error *error) {
    errno = EIO; /* For a short read. */
    if (offset >= log->file_size)
        memcpy(to, log->tail.items + (offset - log->file_size), size);
    else if (pread(log->file, to, size, (off_t)offset) != (ssize_t)size)
        return hl_fail_errno(error, "a temporary file in %s cannot be read", log->folder);
    return true;
}

static bool load_chunk(hl_run_log *log, chunk head, uint64_t offset, hl_part_values *to, hl_error *error) {
    uint8_t *packed = HL_RESERVE(log->packed, head.packed_size), *at = HL_RESERVE(log->unpacked, head.unpacked_size);
    if (!read_at(log, offset, packed, head.packed_size, error))
        return false;
    if (ZSTD_decompressDCtx(log->unpacker, at, head.unpacked_size, packed, head.packed_size) != head.unpacked_size)
        return hl_fail(error, "a run's values cannot be unpacked");
    size_t coord_bytes = to->tiles.dims * sizeof(int32_t), bytes = hl_type_bytes(to->part->type);
    for (const uint8_t *end = at + head.unpacked_size; at < end;) {
        int32_t coords[HL_MAX_DIMS] = {0};
        memcpy(coords, at, coord_bytes);
        size_t count = hl_value_read(at + coord_bytes, sizeof(uint16_t));
        at += coord_bytes + sizeof(uint16_t);
        hl_part_values_put(to, coords, count, at, at + count);
        at += count * (1 + bytes);
    }
    return true;
}

bool hl_run_log_load(hl_run_log *log, size_t run, const uint32_t *keys, int wanted, hl_values *values,
                     hl_error *error) {
    chunk head;
    uint64_t offset = log->runs.items[run].offset, end = offset + log->runs.items[run].size;
    for (; offset < end; offset += sizeof head + head.packed_size) {
        if (!read_at(log, offset, &head, sizeof head, error))
            return false;
        bool is_wanted =
            wanted == HL_INPUT_FUNCS ? head.is_input : wanted == HL_ALL_FUNCS || wanted == (int)keys[head.func];
        const hl_func *func = log->analysis->model.funcs.items[head.func];
        if (!is_wanted || func->in_runs.left_out)
            continue;
        hl_part_values *to = hl_values_part(values, keys[head.func], func, func->parts.items[head.part]);
        if (!load_chunk(log, head, offset + sizeof head, to, error))
            return false;
        if (values->bytes > log->budget)
            return hl_fail(error, "%s does not fit the memory budget: raise it with --memory", func->name);
    }
    return true;
}

bool hl_runs_are_concurrent(const hl_run_log *log, const uint32_t *runs, size_t count) {
    hl_map threads = {0}, processes = {0};
    const hl_run *latest = NULL;
    bool concurrent = false;
    for (size_t i = 0; i < count && !concurrent; i++) {
        const hl_run *run = &log->runs.items[runs[i]];
        if (!run->finished) /* In Halide's own files it seems to go on for ever. */
            continue;
        concurrent = latest &&
                     (run->begin < latest->end || (run->thread != latest->thread && hl_map_get(&threads, run->thread)));
        hl_map_set(&threads, run->thread, 1);
        hl_map_set(&processes, (uint32_t)run->pid, 1);
        latest = run;
    }
    for (size_t i = 0; i < count && !concurrent; i++) {
        uint64_t other = hl_map_get(&log->alongside, (uint32_t)log->runs.items[runs[i]].pid);
        concurrent = other && hl_map_get(&processes, other);
    }
    hl_map_fini(&threads);
    hl_map_fini(&processes);
    return concurrent;
}
