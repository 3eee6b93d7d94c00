#include "proto/recording/batch_access.h"

#include "proto/trace/span.h"

#include <stdlib.h>

enum { TABLE_BITS = 15, RECENT_SITES = 1024, GATHERED = 1 << 30 };

/* The first eight bytes of an event are its kind, flags, type, lanes and dimensions. */
_Static_assert(offsetof(hl_event, name) == 8, "a site's key starts with the event's first eight bytes");

struct hl_encoder {
    hl_bytes code, times, values;
    uint64_t first_packet, first_scope, packets;
    size_t names_sent, threads_sent;
    HL_ARRAY(site) sites;            /* By number plus one; the first matches nothing. */
    site *recent[RECENT_SITES];      /* The last site found, by a quicker hash. */
    uint16_t table[1 << TABLE_BITS]; /* Indices into `sites` by hash, probed linearly. */
    hl_batch_state state;
};

#define FORM_OF(dims, size) ((dims)*3 - 2 + (size) / 2)

static void forget_recent(hl_encoder *encoder) {
    for (size_t i = 0; i < RECENT_SITES; i++)
        encoder->recent[i] = encoder->sites.items;
}

static void forget_sites(hl_encoder *encoder) {
    encoder->sites.count = 1;
    memset(encoder->table, 0, sizeof encoder->table);
    forget_recent(encoder);
}

hl_encoder *hl_encoder_new(void) {
    hl_encoder *encoder = hl_alloc(1, sizeof *encoder);
    encoder->names_sent = encoder->threads_sent = 1;
    HL_PUSH(encoder->sites, (site){.key = {UINT64_MAX, UINT64_MAX}});
    forget_recent(encoder);
    return encoder;
}

void hl_encoder_free(hl_encoder *encoder) {
    if (!encoder)
        return;
    free(encoder->code.items);
    free(encoder->times.items);
    free(encoder->values.items);
    free(encoder->sites.items);
    free(encoder);
}

size_t hl_encoder_size(const hl_encoder *encoder) {
    return encoder->code.count + encoder->times.count + encoder->values.count;
}

void hl_encoder_finish(hl_encoder *encoder, hl_bytes *out) {
    hl_bytes *columns[] = {&encoder->code, &encoder->times, &encoder->values};
    hl_bytes_varint(out, encoder->first_packet);
    hl_bytes_varint(out, encoder->packets);
    hl_bytes_varint(out, encoder->first_scope);
    for (size_t i = 0; i < HL_COUNT(columns); i++)
        hl_bytes_varint(out, columns[i]->count);
    for (size_t i = 0; i < HL_COUNT(columns); i++) {
        hl_bytes_add(out, columns[i]->items, columns[i]->count);
        columns[i]->count = 0;
    }
    encoder->first_packet += encoder->packets;
    encoder->packets = 0;
    forget_sites(encoder);
    memset(&encoder->state, 0, sizeof encoder->state);
}

static void write_op(hl_encoder *encoder, unsigned op, uint64_t argument) {
    hl_bytes_byte(&encoder->code, op);
    hl_bytes_varint(&encoder->code, argument);
}

static void write_news(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    if (!encoder->code.count) {
        encoder->first_packet = stream->packets - hl_is_packet(event);
        encoder->first_scope = stream->scopes_begun - hl_is_begin(event->kind);
    }
    for (; encoder->names_sent < stream->names.count; encoder->names_sent++) {
        write_op(encoder, HL_OP_NEW_NAME, encoder->names_sent);
        hl_bytes_text_add(&encoder->code, stream->names.items[encoder->names_sent]);
    }
    for (; encoder->threads_sent < stream->threads.count; encoder->threads_sent++) {
        write_op(encoder, HL_OP_NEW_THREAD, encoder->threads_sent);
        hl_bytes_signed(&encoder->code, stream->threads.items[encoder->threads_sent].pid);
        hl_bytes_signed(&encoder->code, stream->threads.items[encoder->threads_sent].tid);
    }
}

static void write_context(hl_encoder *encoder, const hl_event *event, const hl_scope *scope) {
    hl_batch_state *state = &encoder->state;
    if (event->thread != state->thread)
        write_op(encoder, HL_OP_THREAD, state->thread = event->thread);
    if (scope != state->scope)
        write_op(encoder, HL_OP_SCOPE, scope ? scope->slot + 1 : 0);
    state->scope = scope;
    if ((uint32_t)event->id != state->id + 1) {
        hl_bytes_byte(&encoder->code, HL_OP_ID);
        hl_bytes_signed(&encoder->code, (int32_t)((uint32_t)event->id - state->id - 1));
    }
}

/* In a regular loop the distance back to the parent repeats, where the parent itself never does. */
static void write_parent(hl_encoder *encoder, const hl_event *event) {
    const hl_scope *scope = encoder->state.scope;
    bool is_scope = event->parent == (scope ? scope->id : 0);
    hl_bytes_varint(&encoder->code, is_scope ? 0 : (uint64_t)((uint32_t)event->id - (uint32_t)event->parent) + 1);
}

static void write_type(hl_encoder *encoder, const hl_event *event) {
    hl_bytes_byte(&encoder->code, event->type.code);
    hl_bytes_byte(&encoder->code, event->type.bits);
    hl_bytes_varint(&encoder->code, event->lanes);
}

static void write_bounds(hl_encoder *encoder, const hl_event *event) {
    hl_bytes_varint(&encoder->code, event->coord_count);
    uint32_t *last = hl_bounds_row(&encoder->state, event);
    uint8_t *at = hl_bytes_room(&encoder->code, (size_t)event->coord_count * 5);
    for (uint32_t i = 0; i < event->coord_count; i++) {
        at = write_step(at, (uint32_t)event->coords[i] - last[i % HL_BOUNDS_COLUMNS]);
        last[i % HL_BOUNDS_COLUMNS] = (uint32_t)event->coords[i];
    }
    encoder->code.count = (size_t)(at - encoder->code.items);
}

static void put_other(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    hl_bytes *code = &encoder->code;
    write_news(encoder, stream, event);
    write_context(encoder, event, hl_is_begin(event->kind) ? event->scope->outer : event->scope);
    unsigned has = (event->type.code || event->type.bits || event->lanes ? HL_HAS_TYPE : 0U) |
                   (event->value_index ? HL_HAS_INDEX : 0U) | (event->text ? HL_HAS_TEXT : 0U) |
                   (event->count ? HL_HAS_COUNT : 0U) | (event->value ? HL_HAS_VALUE : 0U) |
                   (event->time ? HL_HAS_TIME : 0U);
    write_op(encoder, HL_OP_EVENT, event->kind);
    hl_bytes_byte(code, event->flags);
    hl_bytes_byte(code, has);
    hl_bytes_varint(code, event->name);
    write_parent(encoder, event);
    write_bounds(encoder, event);
    if (has & HL_HAS_TYPE)
        write_type(encoder, event);
    if (has & HL_HAS_INDEX)
        hl_bytes_signed(code, event->value_index);
    if (event->text)
        hl_bytes_text_add(code, event->text);
    if (has & HL_HAS_COUNT)
        hl_bytes_varint(code, event->count);
    if (event->value)
        hl_bytes_add(&encoder->values, event->value, event->lanes * hl_type_bytes(event->type));
    if (has & HL_HAS_TIME) {
        hl_bytes_signed(&encoder->times, (int64_t)(event->time - encoder->state.time));
        encoder->state.time = event->time;
    }
    encoder->state.id = (uint32_t)event->id;
    encoder->state.scope = hl_scope_after(event);
    encoder->packets += hl_is_packet(event);
}

/* With room for that many bytes of coordinates and of values. A step can take five bytes. */
HL_INLINE pen take_pen(hl_encoder *encoder, size_t coord_bytes, size_t value_bytes) {
    return (pen){hl_bytes_room(&encoder->code, 8 + coord_bytes + coord_bytes / 4),
                 hl_bytes_room(&encoder->values, value_bytes)};
}

HL_INLINE size_t put_pen_down(hl_encoder *encoder, pen at) {
    encoder->code.count = (size_t)(at.code - encoder->code.items);
    encoder->values.count = (size_t)(at.values - encoder->values.items);
    return hl_encoder_size(encoder);
}

static HL_NOINLINE size_t write_any_access(hl_encoder *encoder, site *known, const hl_event *access) {
    if (known->strided && !has_strides(known, access->strides)) {
        write_op(encoder, HL_OP_STRIDES, known->number);
        for (unsigned dim = 0; dim < access->dims; dim++)
            hl_bytes_signed(&encoder->code, known->strides[dim] = access->strides[dim]);
    }
    pen to = take_pen(encoder, sizeof(int32_t) * known->dims * known->row, known->value_size);
    return put_pen_down(
        encoder, write_access(to, encoder->state.memory, known, (const uint32_t *)access->coords, access->value));
}

HL_INLINE size_t write_scalar(hl_encoder *encoder, site *known, const hl_event *access, uint32_t dims, uint32_t size) {
    if (HL_UNLIKELY(encoder->code.count + 8 > encoder->code.capacity ||
                    encoder->values.count + 8 > encoder->values.capacity))
        return write_any_access(encoder, known, access);
    pen to = {encoder->code.items + encoder->code.count, encoder->values.items + encoder->values.count};
    if (HL_UNLIKELY(!write_short_steps(&to, encoder->state.memory, known, (const uint32_t *)access->coords,
                                       access->value, dims, size)))
        return write_any_access(encoder, known, access);
    return put_pen_down(encoder, to);
}

#define DEFINE_WRITER(dims, size)                                                                                      \
    static size_t write_##dims##_##size(hl_encoder *encoder, site *known, const hl_event *access) {                    \
        return write_scalar(encoder, known, access, dims, size);                                                       \
    }
HL_COMMON_SCALARS(DEFINE_WRITER)

static access_writer *writer_for(const hl_event *access, uint32_t number) {
#define LIST_WRITER(dims, size) [dims][size] = write_##dims##_##size,
    static access_writer *const writers[HL_MAX_DIMS + 1][9] = {HL_COMMON_SCALARS(LIST_WRITER)};
    access_writer *special = writers[access->dims][hl_type_bytes(access->type)];
    return special && access->lanes == 1 && number < HL_OP_FAR_SITE ? special : write_any_access;
}

HL_INLINE site_key key_of(const hl_event *access) {
    site_key key = {0, (uint64_t)(uint32_t)access->value_index << 32 | access->name};
    memcpy(&key.form, access, sizeof key.form);
    if (access->lanes > 1 && !access->strides)
        key.func |= GATHERED;
    return key;
}

HL_INLINE size_t hash_of(site_key key) {
    return (key.form * 0x9e3779b97f4a7c15U + key.func * 0xd1b54a32d192ed03U) >> (64 - TABLE_BITS);
}

HL_INLINE site **recent_site(hl_encoder *encoder, const hl_event *event) {
    return &encoder
                ->recent[(event->name * 8 + (uint32_t)event->value_index * 130 + event->lanes % 8 * 2U + event->kind) %
                         RECENT_SITES];
}

HL_INLINE bool has_key(const site *known, site_key key) {
    return known->key.form == key.form && known->key.func == key.func;
}

static site *define_site(hl_encoder *encoder, const hl_event *access, site_key key) {
    if (encoder->sites.count == encoder->sites.capacity) {
        HL_RESERVE(encoder->sites, encoder->sites.count + 1);
        forget_recent(encoder);
    }
    HL_PUSH(encoder->sites, (site){.key = key, .salt = hl_memory_salt(access->name, access->value_index)});
    site *fresh = &encoder->sites.items[encoder->sites.count - 1];
    fresh->number = (uint32_t)encoder->sites.count - 2;
    fresh->dims = access->dims;
    fresh->value_size = (uint32_t)(access->lanes * hl_type_bytes(access->type));
    fresh->strided = access->lanes > 1 && access->strides;
    fresh->row = fresh->strided ? 1 : access->lanes;
    fresh->write = writer_for(access, fresh->number);
    fresh->form = fresh->write == write_any_access ? 0 : FORM_OF(fresh->dims, fresh->value_size);
    for (uint32_t dim = 0; dim < access->dims; dim++)
        fresh->pitches[dim] = hl_memory_pitch(dim, (uint32_t)hl_type_bytes(access->type));
    write_op(encoder, HL_OP_SITE, access->kind | (key.func & GATHERED ? 2U : 0U) | (access->text ? 4U : 0U));
    hl_bytes_byte(&encoder->code, access->flags);
    hl_bytes_varint(&encoder->code, access->name);
    write_type(encoder, access);
    hl_bytes_varint(&encoder->code, access->dims);
    hl_bytes_signed(&encoder->code, access->value_index);
    if (access->text)
        hl_bytes_text_add(&encoder->code, access->text);
    return fresh;
}

/* An access with a tag, which Halide never emits, gets a site of its own. */
static site *find_site(hl_encoder *encoder, const hl_event *access) {
    site_key key = key_of(access);
    size_t at = hash_of(key);
    for (; encoder->table[at]; at = (at + 1) % HL_COUNT(encoder->table))
        if (!access->text && has_key(&encoder->sites.items[encoder->table[at]], key))
            return &encoder->sites.items[encoder->table[at]];
    if (encoder->sites.count > HL_BATCH_SITES) {
        forget_sites(encoder);
        at = hash_of(key);
    }
    if (!access->text)
        encoder->table[at] = (uint16_t)encoder->sites.count;
    return define_site(encoder, access, key);
}

/* Writes all that the access does not share with what came before it. */
static site *prepare(hl_encoder *encoder, const hl_stream *stream, const hl_event *access) {
    write_news(encoder, stream, access);
    write_context(encoder, access, access->scope);
    site *known = find_site(encoder, access);
    if (known->parent != access->parent) {
        known->parent = access->parent;
        write_op(encoder, HL_OP_PARENT, known->number);
        write_parent(encoder, access);
    }
    if (!access->text)
        *recent_site(encoder, access) = known;
    return known;
}

static HL_NOINLINE size_t put_slowly(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    if (event->kind == HL_SPAN_GROUP) {
        hl_group_cursor cursor = {0};
        hl_group_cursor_start(&cursor, event->group);
        hl_stream so_far = *stream;
        so_far.packets -= event->count;
        for (const hl_event *access; (access = hl_group_cursor_next(&cursor, 1));) {
            so_far.packets++;
            hl_encoder_put(encoder, &so_far, access);
        }
        hl_group_cursor_fini(&cursor);
        return hl_encoder_size(encoder);
    }
    if (!hl_is_access(event->kind)) {
        put_other(encoder, stream, event);
        return hl_encoder_size(encoder);
    }
    site *known = prepare(encoder, stream, event);
    encoder->state.id = (uint32_t)event->id;
    encoder->packets++;
    return known->write(encoder, known, event);
}

size_t hl_encoder_put(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    hl_batch_state *state = &encoder->state;
    site *known = *recent_site(encoder, event);
    if (HL_UNLIKELY(!has_key(known, key_of(event)) || event->parent != known->parent || event->scope != state->scope ||
                    event->thread != state->thread || (uint32_t)event->id != state->id + 1 || event->text))
        return put_slowly(encoder, stream, event);
    state->id++;
    encoder->packets++;
    return known->write(encoder, known, event);
}
