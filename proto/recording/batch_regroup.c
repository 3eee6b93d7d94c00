#include "proto/recording/batch_regroup.h"

#include <stdlib.h>

/* A record is a pointer to an event of the same site, then coordinates, the value and padding. */
enum { HEAD = sizeof(const hl_event *), MOST_BYTES = 256 << 10 };

void hl_regrouper_fini(hl_regrouper *self) {
    free(self->records.items);
    hl_span_finder_fini(&self->finder);
}

static hl_access_record measure(const hl_event *access) {
    uint32_t used = (uint32_t)(HEAD + hl_access_coord_count(access) * sizeof(int32_t) + hl_access_value_bytes(access));
    return (hl_access_record){access, (used + 3) & ~3U, used};
}

static hl_access_record read_record(void *context, const uint8_t *at, const uint8_t *end) {
    hl_event *access = &((hl_regrouper *)context)->access;
    const hl_event *site;
    if (at == end)
        return (hl_access_record){0};
    memcpy(&site, at, HEAD);
    *access = *site;
    access->coords = (const int32_t *)(at + HEAD);
    access->value = access->coords + hl_access_coord_count(access);
    hl_access_record record = measure(access);
    record.access = access->text ? NULL : access;
    return record;
}

bool hl_regrouper_add(hl_regrouper *self, const hl_event *access) {
    if (!hl_cursor_left(&self->left))
        self->records.count = self->finder.pause = 0;
    size_t size = measure(access).size, coord_bytes = hl_access_coord_count(access) * sizeof(int32_t);
    uint8_t *at = hl_bytes_room(&self->records, size);
    memcpy(at, &access, HEAD);
    memcpy(at + HEAD, access->coords, coord_bytes);
    memcpy(at + HEAD + coord_bytes, access->value, hl_access_value_bytes(access));
    self->left = hl_cursor_over(self->records.items, self->records.count += size);
    return self->records.count < MOST_BYTES;
}

const hl_event *hl_regrouper_take(hl_regrouper *self, uint32_t id, uint64_t packets, uint64_t groups_until) {
    hl_access_record first = read_record(self, self->left.at, self->left.end);
    self->access.id = (int32_t)id;
    self->finder.read = read_record;
    self->finder.context = self;
    const hl_event *group = first.access && hl_span_finder_is_due(&self->finder, groups_until)
                                ? hl_find_group(&self->finder, &self->left, &self->access, packets, groups_until)
                                : NULL;
    if (group)
        return group;
    hl_span_finder_pass(&self->finder);
    self->left.at += first.size;
    return &self->access;
}
