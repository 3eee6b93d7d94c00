#include "proto/recording/snapshot.h"

#include <stdlib.h>

static void write_scope(const hl_scope *scope, size_t tags, hl_bytes *out) {
    const uint64_t numbers[] = {
        scope->serial,
        scope->slot,
        scope->outer ? scope->outer->slot + 1 : 0,
        scope->kind,
        scope->name,
        scope->thread,
        (uint32_t)scope->id,
        (uint32_t)scope->parent,
        scope->packet,
        scope->time,
        scope->count,
        scope->coord_count,
    };
    for (size_t i = 0; i < HL_COUNT(numbers); i++)
        hl_bytes_varint(out, numbers[i]);
    hl_bytes_add(out, scope->coords, scope->coord_count * sizeof *scope->coords);
    hl_bytes_varint(out, tags);
    for (size_t i = 0; i < tags; i++) {
        hl_bytes_varint(out, scope->tags.items[i].name);
        hl_bytes_text_add(out, scope->tags.items[i].text);
    }
}

/* Whether `before` made this note. What the note replaced is gone, but the event will say it again. */
static bool is_from(const hl_stream *stream, const hl_note *note, const hl_event *before) {
    return before && before->kind == HL_NOTE && before->name == note->key &&
           stream->threads.items[before->thread].pid == note->pid;
}

static void write_notes(const hl_stream *stream, const hl_event *before, hl_bytes *out) {
    hl_bytes_varint(out, stream->notes.count - (before && before->kind == HL_NOTE));
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        if (is_from(stream, note, before))
            continue;
        hl_bytes_signed(out, note->pid);
        hl_bytes_varint(out, note->key);
        hl_bytes_text_add(out, note->text);
    }
}

void hl_snapshot_write(const hl_stream *stream, const hl_event *before, hl_bytes *out) {
    hl_bytes_varint(out, stream->packets - (before ? hl_event_packets(before) : 0));
    hl_bytes_varint(out, stream->lost - (before && before->kind == HL_GAP ? before->count : 0));
    hl_bytes_varint(out, stream->scopes_begun - (before && hl_is_begin(before->kind)));
    hl_bytes_varint(out, stream->time);
    hl_bytes_varint(out, stream->names.count - 1);
    for (size_t i = 1; i < stream->names.count; i++)
        hl_bytes_text_add(out, stream->names.items[i]);
    hl_bytes_varint(out, stream->threads.count - 1);
    for (size_t i = 1; i < stream->threads.count; i++) {
        hl_bytes_signed(out, stream->threads.items[i].pid);
        hl_bytes_signed(out, stream->threads.items[i].tid);
    }
    write_notes(stream, before, out);
    const hl_scope **scopes = hl_stream_scopes(stream, before);
    size_t count = 0;
    while (scopes[count])
        count++;
    hl_bytes_varint(out, stream->slots.count);
    hl_bytes_varint(out, count);
    for (size_t i = 0; i < count; i++)
        write_scope(scopes[i], hl_scope_tag_count(scopes[i], before), out);
    free(scopes);
}

/* Each item takes a byte at the least, so a false count costs nothing. */
static size_t read_count(hl_cursor *in) {
    return hl_cursor_below(in, hl_cursor_left(in));
}

static void read_tables(hl_stream *stream, hl_cursor *in) {
    hl_error ignored;
    uint32_t index;
    for (size_t i = 1, count = read_count(in); i <= count && !in->bad; i++) {
        const char *text = hl_cursor_text(in);
        in->bad |= !hl_stream_add_name(stream, text, strlen(text), &index, &ignored) || index != i;
    }
    for (size_t i = 1, count = read_count(in); i <= count && !in->bad; i++) {
        hl_thread ids = {.pid = (int32_t)hl_cursor_signed(in)};
        ids.tid = (int32_t)hl_cursor_signed(in);
        in->bad |= !hl_stream_add_thread(stream, ids, &index, &ignored) || index != i;
    }
    for (size_t count = read_count(in); count && !in->bad; count--) {
        hl_note note = {.pid = (int32_t)hl_cursor_signed(in)};
        note.key = hl_cursor_below(in, stream->names.count);
        note.text = hl_strdup(hl_cursor_text(in));
        HL_PUSH(stream->notes, note);
    }
}

/* `*serial` is the previous scope's. */
static void read_scope(hl_stream *stream, hl_cursor *in, uint64_t *serial) {
    hl_scope scope = {.serial = hl_cursor_varint(in)};
    scope.slot = hl_cursor_below(in, stream->slots.count);
    uint32_t outer_slot = hl_cursor_below(in, stream->slots.count + 1);
    scope.kind = (uint8_t)hl_cursor_below(in, HL_KIND_COUNT);
    scope.name = hl_cursor_below(in, stream->names.count);
    scope.thread = hl_cursor_below(in, stream->threads.count);
    scope.id = (int32_t)hl_cursor_varint(in);
    scope.parent = (int32_t)hl_cursor_varint(in);
    scope.packet = hl_cursor_varint(in);
    scope.time = hl_cursor_varint(in);
    scope.count = hl_cursor_varint(in);
    scope.coord_count = hl_cursor_below(in, HL_MAX_PACKET / 4);
    const uint8_t *coords = hl_cursor_take(in, scope.coord_count * sizeof(int32_t));
    if (in->bad)
        return;
    hl_scope *outer = outer_slot ? stream->slots.items[outer_slot - 1] : NULL;
    in->bad = scope.serial <= *serial || scope.serial > stream->scopes_begun || scope.packet > stream->packets ||
              !hl_is_begin(scope.kind) || stream->slots.items[scope.slot] ||
              (outer_slot && (!outer || outer->depth + 1 >= HL_MAX_DEPTH));
    if (in->bad)
        return;
    *serial = scope.serial;
    scope.coords = hl_memdup(coords, scope.coord_count * sizeof(int32_t));
    hl_scope *open = hl_stream_restore_scope(stream, &scope, outer);
    free(scope.coords);
    for (size_t count = read_count(in); count && !in->bad; count--) {
        hl_tag tag = {.name = hl_cursor_below(in, stream->names.count)};
        tag.text = hl_strdup(hl_cursor_text(in));
        HL_PUSH(open->tags, tag);
    }
}

bool hl_snapshot_read(hl_stream *stream, const void *bytes, size_t size, hl_error *error) {
    hl_stream_fini(stream);
    hl_stream_init(stream);
    hl_cursor in = hl_cursor_over(bytes, size);
    stream->packets = hl_cursor_varint(&in);
    stream->lost = hl_cursor_varint(&in);
    stream->scopes_begun = hl_cursor_varint(&in);
    stream->time = hl_cursor_varint(&in);
    in.bad |= stream->packets > INT64_MAX || stream->scopes_begun > INT64_MAX;
    read_tables(stream, &in);
    size_t slots = hl_cursor_below(&in, HL_MAX_OPEN_SCOPES + 1);
    HL_RESERVE(stream->slots, slots + 1);
    stream->slots.count = slots;
    uint64_t serial = 0;
    for (size_t count = read_count(&in); count && !in.bad; count--)
        read_scope(stream, &in, &serial);
    hl_stream_index_slots(stream);
    if (!in.bad)
        return true;
    hl_stream_fini(stream);
    hl_stream_init(stream);
    return hl_fail(error, "a snapshot of names and open scopes is malformed");
}
