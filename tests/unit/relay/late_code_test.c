/* The codes in force, and how they reach readers who missed them: late viewers, slow ones, and flight recordings. */
#include "monitor/relay/server.h"
#include "monitor/source/file.h"
#include "monitor/source/live.h"
#include "proto/os/thread_start.h"
#include "proto/recording/recording.h"
#include "tests/unit/player/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PID = 7 };

static uint64_t seed;

/* Text that hardly compresses. */
static char *noise(size_t size) {
    char *text = hl_alloc(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(1 + test_random(&seed) % 255);
    return text;
}

static hl_code *code_of(uint64_t id, const char *bytes, size_t listing_size) {
    hl_code *code = hl_alloc(1, sizeof *code);
    code->id = id;
    code->sections[HL_CODE_PIPELINE] = hl_strdup("p");
    code->sections[HL_CODE_BYTES] = hl_strdup(bytes);
    code->sections[HL_CODE_LISTING] = listing_size ? noise(listing_size) : NULL;
    return code;
}

static uint64_t id_at(hl_code_set *set, int32_t pid, uint64_t address) {
    const hl_kept_code *kept = hl_code_set_find(set, pid, address);
    return kept ? kept->code->id : 0;
}

static void a_later_code_takes_the_addresses_of_its_own_process(void **state) {
    (void)state;
    hl_code_set set = {0};
    hl_code_set_add(&set, code_of(1, "10 9090\n12 90\n20 90\n", 0), PID, 0);
    hl_code_set_add(&set, code_of(2, "10 9090\n", 0), PID + 1, 0);
    assert_true(id_at(&set, PID, 0x10) == 1 && id_at(&set, PID, 0x12) == 1 && id_at(&set, PID + 1, 0x11) == 2);
    assert_true(!id_at(&set, PID, 0xf) && !id_at(&set, PID, 0x13) && !id_at(&set, PID + 1, 0x12));
    hl_code_set_add(&set, code_of(3, "11 90", 0), PID, 0);
    assert_true(id_at(&set, PID, 0x11) == 3 && id_at(&set, PID, 0x20) == 1 && set.codes.count == 3);
    hl_code_set_add(&set, code_of(4, "20 90", 0), PID, 0);
    assert_int_equal(set.codes.count, 3);
    hl_code_set_forget_process(&set, PID);
    assert_true(set.codes.count == 1 && set.ranges.count == 1 && id_at(&set, PID + 1, 0x10) == 2);
    hl_code_set_fini(&set);
}

static void return_addresses_follow_calls(void **state) {
    (void)state;
    hl_code_set set = {0};
    /* call rel32; call *%rax; call *8(%rsp); call *0(%rip); jmp *%rax; ret */
    hl_code_set_add(&set, code_of(1, "100 e801000000ffd0ff542408\n10b ff1500000000ffe0c3\n", 0), PID, 0);
    for (uint64_t address = 0xf0; address < 0x120; address++)
        assert_int_equal(hl_code_set_follows_call(&set, PID, address),
                         address == 0x105 || address == 0x107 || address == 0x10b || address == 0x111);
    hl_code_set_fini(&set);
}

static void the_codes_in_use_outlast_the_others(void **state) {
    (void)state;
    hl_code_set set = {0};
    for (unsigned id = 1; id <= HL_CODE_SET_CODES + 10; id++) {
        char bytes[32];
        snprintf(bytes, sizeof bytes, "%x 90", id);
        hl_code_set_add(&set, code_of(id, bytes, 0), PID, 0);
        assert_int_equal(id_at(&set, PID, 1), 1);
    }
    assert_true(set.codes.count == HL_CODE_SET_CODES && !id_at(&set, PID, 2));
    hl_code_set_fini(&set);
}

/* A stream, and the sink or server that it goes to. */
typedef struct producer {
    hl_stream stream;
    uint32_t thread;
    hl_code_set codes;
    hl_sink *sink;
    hl_server *server;
    char folder[32], path[64];
} producer;

static void start(producer *self, const char *file) {
    *self = (producer){.folder = "/tmp/hlive-test-XXXXXX"};
    assert_non_null(mkdtemp(self->folder));
    snprintf(self->path, sizeof self->path, "%s/%s", self->folder, file);
    hl_stream_init(&self->stream);
    CHECK(hl_stream_add_thread(&self->stream, (hl_thread){PID, PID}, &self->thread, &error));
}

static void stop(producer *self) {
    unlink(self->path);
    assert_int_equal(rmdir(self->folder), 0);
    hl_code_set_fini(&self->codes);
    hl_stream_fini(&self->stream);
}

static void put(void *context, const hl_event *given) {
    producer *self = context;
    hl_event event = *given;
    event.thread = self->thread;
    CHECK(hl_stream_apply(&self->stream, &event, &error));
    if (self->sink)
        CHECK(self->sink->put(self->sink, &self->stream, &event, &error));
    else if (self->server)
        hl_server_put(self->server, &event);
}

static void put_code(producer *self, hl_code *code) {
    hl_code_split(code, put, self);
    hl_code_set_add(&self->codes, code, PID, self->thread);
}

static void put_tags(producer *self, size_t count, size_t size) {
    char *text = noise(size + count);
    for (size_t i = 0; i < count; i++)
        put(self, &(hl_event){.kind = HL_TAG, .text = text + i});
    free(text);
}

/* By id. Closes the source, and returns how many packets it lost. */
static uint64_t read_codes(hl_source *source, hl_code *codes[4]) {
    hl_code_reader reader = {0};
    const hl_event *event;
    for (hl_next next = HL_NEXT_IDLE; next != HL_NEXT_END;) {
        CHECK((next = source->next(source, &event, &error)) != HL_NEXT_ERROR);
        hl_code *code = next == HL_NEXT_EVENT && event->kind == HL_CODE ? hl_code_reader_put(&reader, event) : NULL;
        if (code) {
            assert_int_equal(source->stream.threads.items[event->thread].pid, PID);
            codes[code->id] = code;
        }
    }
    assert_true(source->complete);
    uint64_t lost = source->stream.lost;
    source->close(source);
    hl_code_reader_fini(&reader);
    return lost;
}

static void a_flight_recording_has_the_codes_in_force_within_its_size(void **state) {
    (void)state;
    producer self;
    start(&self, "x.hlive");
    CHECK(self.sink = hl_recording_open(self.path, &(hl_recording_options){.last = HL_MIN_LAST}, &error));
    put_code(&self, code_of(1, "10 90", 100));
    put_code(&self, code_of(2, "10 90", HL_MIN_LAST / 4));
    put_code(&self, code_of(3, "20 90", HL_MIN_LAST));
    for (int i = 0; i < 200; i++)
        put_tags(&self, 1, 1000);
    CHECK(self.sink->close(self.sink, &error));
    struct stat status;
    assert_true(stat(self.path, &status) == 0 && status.st_size <= HL_MIN_LAST && status.st_size > HL_MIN_LAST / 2);
    hl_source *source;
    CHECK(source = hl_file_open(self.path, false, &error));
    hl_code *codes[4] = {0};
    assert_int_equal(read_codes(source, codes), 0);
    assert_true(!codes[1] && codes[2] && codes[3]);
    assert_string_equal(codes[2]->sections[HL_CODE_LISTING],
                        self.codes.codes.items[0]->code->sections[HL_CODE_LISTING]);
    assert_null(codes[2]->sections[HL_CODE_MISSING]);
    assert_string_equal(codes[3]->sections[HL_CODE_BYTES], "20 90");
    assert_true(!codes[3]->sections[HL_CODE_LISTING] && strstr(codes[3]->sections[HL_CODE_MISSING], "--last"));
    hl_code_free(codes[2]);
    hl_code_free(codes[3]);
    stop(&self);
}

static void ignore_demand(void *context, hl_demand demand) {
    (void)context, (void)demand;
}

/* The second code is in the part of the stream that the viewer is too slow for. */
static void *serve(void *context) {
    producer *self = context;
    while (!hl_server_viewers(self->server))
        hl_server_tend(self->server, true, 1);
    put_code(self, code_of(2, "20 90", HL_CODE_PIECE_BYTES + 1));
    put_tags(self, 2 * HL_SERVER_HISTORY / 65536, 65536);
    hl_server_end(self->server, NULL);
    while (hl_server_viewers(self->server))
        hl_server_tend(self->server, true, 1);
    return NULL;
}

static void a_viewer_that_comes_late_and_falls_behind_gets_all_code(void **state) {
    (void)state;
    producer self;
    start(&self, "sock");
    put_code(&self, code_of(1, "10 90", 100));
    hl_server_options options = {&self.stream, UINT64_MAX / 2, .demand = ignore_demand, .codes = &self.codes};
    CHECK(self.server = hl_server_open(self.path, &options, &error));
    pthread_t server;
    CHECK(hl_thread_start(&server, "server", serve, &self, &error));
    char *url = hl_format("ipc://%s", self.path);
    hl_source *source;
    bool refused;
    CHECK(source = hl_live_open(&(hl_live_options){url, .label = "late"}, &refused, &error));
    hl_code *codes[4] = {0};
    assert_true(read_codes(source, codes) > 0);
    pthread_join(server, NULL);
    for (size_t id = 1; id <= 2; id++) {
        assert_non_null(codes[id]);
        assert_string_equal(codes[id]->sections[HL_CODE_LISTING],
                            self.codes.codes.items[id - 1]->code->sections[HL_CODE_LISTING]);
        hl_code_free(codes[id]);
    }
    hl_server_close(self.server);
    free(url);
    stop(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_code_takes_the_addresses_of_its_own_process),
        cmocka_unit_test(return_addresses_follow_calls),
        cmocka_unit_test(the_codes_in_use_outlast_the_others),
        cmocka_unit_test(a_flight_recording_has_the_codes_in_force_within_its_size),
        cmocka_unit_test(a_viewer_that_comes_late_and_falls_behind_gets_all_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
