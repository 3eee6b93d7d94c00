/* The newest Halide's traces go through the handler, in its struct, and must come out as they went in.
 * This is what tests the new struct where only Halide 14 is installed. */
#include "tests/unit/shim/rig.h"

#include "monitor/source/file.h"
#include "shim/handler.h"
#include "tests/unit/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct replay {
    hl_source *file;
    hl_merge *merge;
    hl_map handler_ids, merged_ids; /* By the file's ids. */
    HL_ARRAY(int32_t) coords;
} replay;

static uint32_t feed(replay *self, const hl_event *packet) {
    bool access = hl_is_access(packet->kind);
    hl_fields fields = {HL_LAYOUT_NEW,
                        packet->kind,
                        access ? packet->lanes : 0,
                        (uint32_t)hl_map_get(&self->handler_ids, (uint32_t)packet->parent),
                        access ? (uint32_t)packet->dims * packet->lanes : packet->coord_count,
                        access ? packet->value_index : 0};
    static hl_halide_event event;
    event = rig_event(&fields, hl_stream_name(&self->file->stream, packet->name));
    event.coords = packet->coords;
    event.tag = packet->text;
    if (access) {
        uint32_t pitch = hl_lane_pitch(packet->lanes);
        HL_RESERVE(self->coords, packet->dims * pitch);
        for (unsigned d = 0; d < packet->dims; d++)
            for (unsigned lane = 0; lane < pitch; lane++)
                self->coords.items[d * pitch + lane] = lane < packet->lanes ? hl_event_coord(packet, d, lane) : -77;
        event.coords = self->coords.items;
        event.value = packet->value;
        event.code = packet->type.code;
        event.bits = packet->type.bits;
    }
    return (uint32_t)hl_trace(NULL, &event);
}

static const hl_event *next_packet(hl_merge *merge) {
    for (int idle = 0; idle < 3;) {
        const hl_event *event = hl_merge_next(merge, 0);
        if (event && hl_is_packet(event))
            return event;
        idle += !event;
    }
    return NULL;
}

static void assert_same_access(const hl_event *in, const hl_event *out) {
    assert_int_equal(in->lanes, out->lanes);
    assert_int_equal(in->dims, out->dims);
    assert_int_equal(in->value_index, out->value_index);
    assert_memory_equal(&in->type, &out->type, sizeof in->type);
    assert_memory_equal(in->value, out->value, in->lanes * hl_type_bytes(in->type));
    for (unsigned d = 0; d < in->dims; d++)
        for (unsigned lane = 0; lane < in->lanes; lane++)
            assert_int_equal(hl_event_coord(in, d, lane), hl_event_coord(out, d, lane));
}

static void assert_same(const replay *self, const hl_event *in, const hl_event *out) {
    const hl_stream *stream = hl_merge_stream(self->merge);
    assert_int_equal(in->kind, out->kind);
    assert_string_equal(hl_stream_name(&self->file->stream, in->name), hl_stream_name(stream, out->name));
    assert_int_equal(out->id, stream->packets);
    assert_int_equal(out->parent, hl_map_get(&self->merged_ids, (uint32_t)in->parent));
    if (hl_is_access(in->kind)) {
        assert_same_access(in, out);
    } else {
        assert_int_equal(in->coord_count, out->coord_count);
        assert_memory_equal(in->coords, out->coords, in->coord_count * sizeof *in->coords);
    }
    if (in->kind == HL_TAG)
        assert_string_equal(in->text, out->text);
    /* The new struct's parent is the scope around. */
    const hl_scope *around = hl_is_begin(out->kind) ? out->scope->outer : out->scope;
    if (in->parent)
        assert_int_equal(around ? around->id : 0, out->parent);
}

static void replay_file(const char *path) {
    char *command = hl_format("xz -dc '%s'", path);
    FILE *unpacked = popen(command, "r");
    char *pipe = hl_format("/dev/fd/%d", fileno(unpacked));
    hl_error error;
    replay self = {hl_file_open(pipe, false, &error), rig_attach((hl_merge_options){0}), .coords = {0}};
    assert_non_null(self.file);
    for (const hl_event *in; self.file->next(self.file, &in, &error) == HL_NEXT_EVENT;) {
        if (!hl_is_packet(in))
            continue;
        uint32_t id = feed(&self, in);
        const hl_event *out = next_packet(self.merge);
        assert_non_null(out);
        assert_same(&self, in, out);
        if (hl_is_begin(in->kind)) {
            hl_map_set(&self.handler_ids, (uint32_t)in->id, id);
            hl_map_set(&self.merged_ids, (uint32_t)in->id, (uint32_t)out->id);
        }
        assert_null(next_packet(self.merge));
    }
    const hl_stream *stream = hl_merge_stream(self.merge);
    assert_true(self.file->complete);
    assert_int_equal(stream->packets, self.file->stream.packets);
    assert_int_equal(stream->open_count, 0);
    assert_string_equal(hl_stream_note(stream, -1, HL_NOTE_LAYOUT), "24");
    hl_merge_close(self.merge);
    self.file->close(self.file);
    assert_int_equal(pclose(unpacked), 0);
    hl_map_fini(&self.handler_ids);
    hl_map_fini(&self.merged_ids);
    free(self.coords.items);
    free(command);
    free(pipe);
}

static void the_new_struct_comes_through_unchanged(void **state) {
    (void)state;
    glob_t files;
    assert_int_equal(glob(FIXTURES "/halide22/*.hltrace.xz", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        /* One thread cannot stand in for two that each run a pipeline: the first would seem to have failed. */
        if (strstr(files.gl_pathv[i], "/concurrent."))
            continue;
        replay_file(files.gl_pathv[i]);
    }
    globfree(&files);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_new_struct_comes_through_unchanged),
    };
    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
