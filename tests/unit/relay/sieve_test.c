/* A consumer's own filter gives exactly the packets that the program's would. */
#include "monitor/relay/sieve.h"
#include "tests/unit/support/random_groups.h"
#include "tests/unit/support/test.h"

typedef struct tally {
    uint64_t packets, digest;
} tally;

/* Of those that `filter` keeps, in their order. */
static void count(tally *sum, const hl_stream *stream, const hl_event *event, const hl_filter *filter) {
    hl_group_cursor cursor = {0};
    if (event->kind == HL_SPAN_GROUP) {
        hl_group_cursor_start(&cursor, event->group);
        event = hl_group_cursor_next(&cursor, 1);
    }
    for (; event; event = hl_group_cursor_next(&cursor, 1)) {
        bool is_access = hl_is_access(event->kind);
        if (!hl_is_packet(event) || (is_access && !hl_filter_keeps(filter, hl_stream_name(stream, event->name), event)))
            continue;
        sum->packets++;
        sum->digest =
            hl_mix(hl_mix(sum->digest + event->kind) + event->name) + (event->scope ? event->scope->serial : 0);
        for (unsigned d = 0; is_access && d < event->dims; d++)
            sum->digest = hl_mix(sum->digest + (uint32_t)hl_event_coord(event, d, event->lanes - 1U));
        sum->digest += is_access ? hl_hash(event->value, hl_access_value_bytes(event)) : 0;
    }
    hl_group_cursor_fini(&cursor);
}

static void groups_of_every_form_are_sifted_from_the_middle_of_a_stream(void **state) {
    (void)state;
    static const char *const globs[] = {"f[02468]*", "*", "f[1-5]*"}, *const regions[] = {":", "0:", "-9:40,:70"};
    for (size_t i = 0; i < HL_COUNT(globs); i++) {
        random_groups *groups = random_groups_new(i + 1, 12);
        hl_stream *from = &groups->random->stream;
        hl_filter filter = {0};
        hl_error error;
        uint32_t key;
        for (int n = 0; n < 500; n++)
            random_groups_next(groups);
        assert_true(hl_filter_add_func(&filter, globs[i], &error) &&
                    hl_filter_set_region(&filter, regions[i], &error) &&
                    hl_stream_add_name(from, HL_NOTE_FILTER, strlen(HL_NOTE_FILTER), &key, &error));
        uint64_t before = from->packets, kept_groups = 0;
        hl_sieve *sieve = hl_sieve_new(from, &filter);
        assert_true(hl_is_note(&sieve->stream, hl_sieve_next(sieve), HL_NOTE_FILTER));
        tally wanted = {0}, got = {0};
        for (int n = 0; n < 3000; n++) {
            const hl_event *event = random_groups_next(groups);
            count(&wanted, from, event, &filter);
            for (hl_sieve_put(sieve, event); (event = hl_sieve_next(sieve));) {
                count(&got, &sieve->stream, event, &(hl_filter){0});
                kept_groups += event->kind == HL_SPAN_GROUP;
            }
        }
        assert_memory_equal(&got, &wanted, sizeof got);
        assert_int_equal(sieve->stream.packets, before + got.packets);
        assert_true(kept_groups > 0 && sieve->stream.packets < from->packets);
        hl_sieve_free(sieve);
        random_groups_free(groups);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_of_every_form_are_sifted_from_the_middle_of_a_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
