#include "proto/recording/batch_code.h"

#include "proto/base/vec4.h"
#include "proto/trace/value.h"

#include <stdlib.h>

enum { TABLE_BITS = 15, RECENT_SITES = 1024, GATHERED = 1 << 30 };

/* The first eight bytes of an event are its kind, flags, type, lanes and dimensions. */
_Static_assert(offsetof(hl_event, name) == 8, "a site's key starts with the event's first eight bytes");

typedef struct site_key {
    uint64_t form, func;
} site_key;

typedef struct site {
    site_key key;
    int32_t parent;
    uint32_t number, dims, value_size;
    uint32_t row; /* How many coordinates each dimension has in the code. */
    hl_placing placing;
    uint32_t coords[HL_MAX_DIMS];
    int32_t strides[HL_MAX_DIMS];
} site;

struct hl_encoder {
    hl_bytes code, times, values[2]; /* The last by kind. */
    uint64_t first_packet, first_scope, packets;
    size_t names_sent, threads_sent;
    HL_ARRAY(site) sites;            /* By number plus one; the first matches nothing. */
    site *recent[RECENT_SITES];      /* The last site found, by a quicker hash. */
    uint16_t table[1 << TABLE_BITS]; /* Indices into `sites` by hash, probed linearly. */
    hl_batch_state state;
    hl_memory memory;
    uint8_t recalled[HL_MAX_GROUP_BYTES];
};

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
    free(encoder->values[HL_LOAD].items);
    free(encoder->values[HL_STORE].items);
    free(encoder->sites.items);
    free(encoder);
}

size_t hl_encoder_size(const hl_encoder *encoder) {
    return encoder->code.count + encoder->times.count + encoder->values[HL_LOAD].count +
           encoder->values[HL_STORE].count;
}

static void move_column(hl_bytes *column, hl_bytes *out) {
    hl_bytes_add(out, column->items, column->count);
    column->count = 0;
}

static void finish_but_for_values(hl_encoder *encoder, hl_bytes *out) {
    const uint64_t header[] = {encoder->first_packet,         encoder->packets,     encoder->first_scope,
                               encoder->code.count,           encoder->times.count, encoder->values[HL_STORE].count,
                               encoder->values[HL_LOAD].count};
    for (size_t i = 0; i < HL_COUNT(header); i++)
        hl_bytes_varint(out, header[i]);
    move_column(&encoder->code, out);
    move_column(&encoder->times, out);
    /* The memory is large, and a batch of scopes alone has left it as it was. */
    if (encoder->sites.count > 1)
        memset(encoder->memory.bytes, 0, sizeof encoder->memory.bytes);
    encoder->first_packet += encoder->packets;
    encoder->packets = 0;
    forget_sites(encoder);
    memset(&encoder->state, 0, sizeof encoder->state);
}

void hl_encoder_finish(hl_encoder *encoder, hl_bytes *out) {
    finish_but_for_values(encoder, out);
    move_column(&encoder->values[HL_STORE], out);
    move_column(&encoder->values[HL_LOAD], out);
}

void hl_encoder_finish_apart(hl_encoder *encoder, hl_bytes *out, hl_bytes values[2]) {
    finish_but_for_values(encoder, out);
    hl_bytes spare[] = {values[0], values[1]};
    values[0] = encoder->values[HL_STORE];
    values[1] = encoder->values[HL_LOAD];
    memcpy(encoder->values, spare, sizeof spare);
}

static void write_op(hl_encoder *encoder, unsigned op, uint64_t argument) {
    hl_bytes_byte(&encoder->code, op);
    hl_bytes_varint(&encoder->code, argument);
}

static HL_NOINLINE void write_news(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    if (!encoder->code.count) {
        encoder->first_packet = stream->packets - hl_event_packets(event);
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

static HL_NOINLINE void write_context(hl_encoder *encoder, const hl_event *event, const hl_scope *scope) {
    hl_batch_state *state = &encoder->state;
    if (event->thread != state->thread)
        write_op(encoder, HL_OP_THREAD, state->thread = event->thread);
    if (scope != state->scope)
        write_op(encoder, HL_OP_SCOPE, scope ? scope->slot + 1 : 0);
    state->scope = scope;
    if ((uint32_t)event->id != state->id + 1) {
        hl_bytes_byte(&encoder->code, HL_OP_ID);
        hl_bytes_signed(&encoder->code, (int32_t)((uint32_t)event->id - state->id - 1));
        state->id = (uint32_t)event->id - 1;
    }
}

/* In a regular loop the distance back to the parent repeats, where the parent itself never does. */
static void write_parent(hl_encoder *encoder, const hl_event *event) {
    const hl_scope *scope = encoder->state.scope;
    bool is_scope = event->parent == (scope ? scope->id : 0);
    hl_bytes_varint(&encoder->code, is_scope ? 0 : (uint64_t)(encoder->state.id + 1 - (uint32_t)event->parent) + 1);
}

static void write_type(hl_encoder *encoder, const hl_event *event) {
    hl_bytes_byte(&encoder->code, event->type.code);
    hl_bytes_byte(&encoder->code, event->type.bits);
    hl_bytes_varint(&encoder->code, event->lanes);
}

HL_INLINE uint8_t *write_step(uint8_t *at, uint32_t step) {
    if (HL_LIKELY(step + 127 < 255)) {
        *at = (uint8_t)step;
        return at + 1;
    }
    *at = HL_LONG_STEP;
    memcpy(at + 1, &step, sizeof step);
    return at + 1 + sizeof step;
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

static HL_NOINLINE void put_other(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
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
        hl_bytes_add(code, event->value, event->lanes * hl_type_bytes(event->type));
    if (has & HL_HAS_TIME) {
        hl_bytes_signed(&encoder->times, (int64_t)(event->time - encoder->state.time));
        encoder->state.time = event->time;
    }
    encoder->state.id = (uint32_t)event->id;
    encoder->state.scope = hl_scope_after(event);
    encoder->packets += hl_is_packet(event);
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
    HL_PUSH(encoder->sites, (site){.key = key, .placing = hl_placing_of(access, HL_MEMORY_BITS)});
    site *fresh = &encoder->sites.items[encoder->sites.count - 1];
    fresh->number = (uint32_t)encoder->sites.count - 2;
    fresh->dims = access->dims;
    fresh->value_size = (uint32_t)(access->lanes * hl_type_bytes(access->type));
    fresh->row = key.func & GATHERED ? access->lanes : 1;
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

static HL_NOINLINE site *change_site(hl_encoder *encoder, const hl_event *access) {
    site *known = find_site(encoder, access);
    if (known->parent != access->parent) {
        known->parent = access->parent;
        write_op(encoder, HL_OP_PARENT, known->number);
        write_parent(encoder, access);
    }
    if (access->strides && memcmp(known->strides, access->strides, access->dims * sizeof *access->strides) != 0) {
        write_op(encoder, HL_OP_STRIDES, known->number);
        for (unsigned dim = 0; dim < access->dims; dim++)
            hl_bytes_signed(&encoder->code, known->strides[dim] = access->strides[dim]);
    }
    if (!access->text)
        *recent_site(encoder, access) = known;
    return known;
}

/* The access's site, once the code has said whatever about it is new. */
HL_INLINE site *site_of(hl_encoder *encoder, const hl_event *access) {
    site *known = *recent_site(encoder, access);
    bool is_ready = has_key(known, key_of(access)) && access->parent == known->parent && !access->text;
    for (size_t dim = 0; access->strides && dim < access->dims; dim++)
        is_ready &= known->strides[dim] == access->strides[dim];
    return HL_LIKELY(is_ready) ? known : change_site(encoder, access);
}

/* The steps from each lane of a dimension to the next. */
static uint8_t *write_row(uint8_t *at, const uint32_t *coords, size_t row) {
    typedef uint8_t four_bytes __attribute__((vector_size(4), aligned(1), may_alias));
    hl_vec4 long_steps = {0};
    /* The last four overlap those before. */
    for (size_t lane = 1; row > 4 && lane < row; lane += 4) {
        size_t from = HL_MIN(lane, row - 4);
        hl_vec4 steps = *(const hl_vec4 *)(coords + from) - *(const hl_vec4 *)(coords + from - 1);
        long_steps |= (steps + 127) | (steps + 128);
        *(four_bytes *)(at + from - 1) = __builtin_convertvector(steps, four_bytes);
    }
    if (row > 4 && hl_vec4_is_zero(long_steps >> 8))
        return at + row - 1;
    for (size_t lane = 1; lane < row; lane++)
        at = write_step(at, coords[lane] - coords[lane - 1]);
    return at;
}

/* Adds the place of the first lane's element to `*place`. */
HL_INLINE uint8_t *write_coords(uint8_t *at, site *known, const uint32_t *coords, size_t row, uint32_t *place) {
    for (size_t dim = 0, dims = known->dims; dim < dims; dim++, coords += row) {
        uint32_t first = coords[0], step = first - known->coords[dim];
        known->coords[dim] = first;
        *place += first * known->placing.pitches[dim];
        at = write_step(at, step);
        if (row > 1)
            at = write_row(at, coords, row);
    }
    return at;
}

/* With room for `steps` steps after it. The operation is the byte at the code's `count`. */
HL_INLINE uint8_t *write_site_op(hl_encoder *encoder, const site *known, size_t steps) {
    uint8_t *at = hl_bytes_room(&encoder->code, 3 + 5 * steps);
    *at++ = (uint8_t)HL_MIN(known->number, (uint32_t)HL_OP_FAR_SITE);
    if (HL_UNLIKELY(known->number >= HL_OP_FAR_SITE)) {
        *at++ = (uint8_t)known->number;
        *at++ = (uint8_t)(known->number >> 8);
    }
    return at;
}

HL_INLINE void write_access(hl_encoder *encoder, site *known, const hl_event *access, size_t row, size_t size) {
    hl_bytes *column = &encoder->values[access->kind];
    bool is_load = access->kind == HL_LOAD;
    const void *value = access->value;
    uint32_t place = known->placing.salt;
    uint8_t *at = write_site_op(encoder, known, known->dims * row), *op = encoder->code.items + encoder->code.count;
    encoder->code.count += (size_t)(write_coords(at, known, (const uint32_t *)access->coords, row, &place) - op);
    uint8_t *remembered = encoder->memory.bytes + place % HL_MEMORY;
    if (size <= HL_MAX_REMEMBERED && is_load && memcmp(remembered, value, size) == 0) {
        *op |= HL_OP_REMEMBERED;
        return;
    }
    if (size <= HL_MAX_REMEMBERED)
        memcpy(remembered, value, size);
    hl_bytes_add(column, value, size);
}

/* With a constant size, a scalar needs no calls. */
HL_INLINE void put_access(hl_encoder *encoder, const hl_event *access) {
    site *known = site_of(encoder, access);
    size_t size = access->lanes == 1 ? known->value_size : 0;
    if (size == 4)
        write_access(encoder, known, access, 1, 4);
    else if (size == 2)
        write_access(encoder, known, access, 1, 2);
    else if (size == 1)
        write_access(encoder, known, access, 1, 1);
    else
        write_access(encoder, known, access, known->row, known->value_size);
}

/* How many bytes from the start are the same. */
static size_t same_bytes(const uint8_t *a, const uint8_t *b, size_t size) {
    size_t at = 0;
    /* Most often all are, or all but the last few. */
    if (size > 256 && hl_value_read(a, 8) == hl_value_read(b, 8) && memcmp(a, b, size - 64) == 0)
        at = size - 64;
    for (; at + 8 <= size; at += 8) {
        uint64_t differences = hl_value_read(a + at, 8) ^ hl_value_read(b + at, 8);
        if (differences)
            return at + (size_t)__builtin_ctzll(differences) / 8;
    }
    while (at < size && a[at] == b[at])
        at++;
    return at;
}

/* How many bytes from the start to the first 16 that are the same; a shorter run saves too little. */
static size_t differing_bytes(const uint8_t *a, const uint8_t *b, size_t size) {
    size_t at = 0;
    while (at + 16 <= size && (hl_value_read(a + at, 8) != hl_value_read(b + at, 8) ||
                               hl_value_read(a + at + 8, 8) != hl_value_read(b + at + 8, 8)))
        at += 16;
    for (at = at + 16 <= size ? at : size; at && a[at - 1] == b[at - 1];)
        at--;
    return at;
}

/* Runs of values that the memory has, and of new ones, in turn. */
static void write_loaded(hl_encoder *encoder, const uint8_t *values, size_t count) {
    hl_bytes *column = &encoder->values[HL_LOAD];
    unsigned shift = (unsigned)__builtin_ctz(encoder->memory.value_bytes);
    const uint8_t *recalled = hl_memory_recall(&encoder->memory, count, encoder->recalled);
    for (size_t done = 0, size = count << shift; done < size;) {
        size_t old = same_bytes(values + done, recalled + done, size - done) >> shift;
        hl_bytes_varint(column, old);
        if ((done += old << shift) == size)
            break;
        size_t fresh = ((HL_MAX(differing_bytes(values + done, recalled + done, size - done), 1U) - 1) >> shift) + 1;
        hl_bytes_varint(column, fresh);
        hl_bytes_add(column, values + done, fresh << shift);
        hl_memory_store(&encoder->memory, done >> shift, fresh, values + done);
        done += fresh << shift;
    }
}

/* A sum or a scan loads in each round what a later span stored in the round before, which the memory cannot know. */
static bool write_carried(hl_encoder *encoder, const hl_span_group *group, const hl_span *span) {
    const uint8_t *values = span->first.value;
    size_t size = hl_access_value_bytes(&span->first), ahead = 0;
    for (const hl_span *later = span + 1; later < group->spans + group->span_count; later++) {
        const hl_event *store = &later->first;
        if (store->kind != HL_STORE)
            continue;
        if (store->name == span->first.name && hl_access_value_bytes(store) == size &&
            memcmp(values + size, store->value, size * (group->rounds - 1)) == 0) {
            hl_bytes_varint(&encoder->values[HL_LOAD], span->first.lanes * group->rounds + 1 + ahead);
            hl_bytes_add(&encoder->values[HL_LOAD], values, size);
            return true;
        }
        ahead += hl_access_value_bytes(store) * group->rounds;
    }
    return false;
}

static void write_span(hl_encoder *encoder, const hl_span_group *group, const hl_span *span) {
    uint32_t rounds = group->rounds;
    const hl_event *first = &span->first;
    site *known = site_of(encoder, first);
    size_t numbers = hl_access_coord_count(first), listed = span->steps ? 1 : rounds;
    uint8_t *at = write_site_op(encoder, known, numbers * listed + first->dims);
    encoder->code.items[encoder->code.count] |= span->steps ? 0 : HL_OP_LISTED;
    for (size_t round = 0; numbers && round < listed; round++)
        at = write_coords(at, known, (const uint32_t *)first->coords + round * numbers, known->row, &(uint32_t){0});
    for (size_t dim = 0; span->steps && dim < first->dims; dim++)
        at = write_step(at, (uint32_t)span->steps[dim]);
    encoder->code.count = (size_t)(at - encoder->code.items);
    hl_memory_aim(&encoder->memory, &known->placing, span, rounds);
    if (first->kind == HL_STORE) {
        hl_bytes_add(&encoder->values[HL_STORE], first->value, (size_t)known->value_size * rounds);
        hl_memory_store(&encoder->memory, 0, (size_t)first->lanes * rounds, first->value);
    } else if (!write_carried(encoder, group, span)) {
        write_loaded(encoder, first->value, (size_t)first->lanes * rounds);
    }
}

static HL_NOINLINE void put_group(hl_encoder *encoder, const hl_span_group *group) {
    write_op(encoder, HL_OP_GROUP, group->span_count);
    hl_bytes_varint(&encoder->code, group->rounds);
    for (uint32_t s = 0; s < group->span_count; s++)
        write_span(encoder, group, &group->spans[s]);
}

size_t hl_encoder_put(hl_encoder *encoder, const hl_stream *stream, const hl_event *event) {
    hl_batch_state *state = &encoder->state;
    bool is_group = event->kind == HL_SPAN_GROUP;
    if (!is_group && !hl_is_access(event->kind)) {
        put_other(encoder, stream, event);
        return hl_encoder_size(encoder);
    }
    if (HL_UNLIKELY(!encoder->code.count || encoder->names_sent < stream->names.count ||
                    encoder->threads_sent < stream->threads.count || event->scope != state->scope ||
                    event->thread != state->thread || (uint32_t)event->id != state->id + 1)) {
        write_news(encoder, stream, event);
        write_context(encoder, event, event->scope);
    }
    if (is_group)
        put_group(encoder, event->group);
    else
        put_access(encoder, event);
    uint64_t packets = is_group ? event->count : 1;
    state->id = (uint32_t)event->id + (uint32_t)packets - 1;
    encoder->packets += packets;
    return hl_encoder_size(encoder);
}
