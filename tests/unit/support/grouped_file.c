#include "tests/unit/support/grouped_file.h"

#include "monitor/source/file.h"
#include "tests/unit/support/random_stream.h"
#include "tests/unit/support/test.h"

void count_groups(group_counts *counts, const hl_event *event) {
    counts->accesses += hl_is_access(event->kind);
    if (event->kind != HL_SPAN_GROUP)
        return;
    const hl_span_group *group = event->group;
    uint64_t lanes = 0;
    for (const hl_span *span = group->spans; span < group->spans + group->span_count; span++) {
        counts->gathered += span->steps ? 0 : group->rounds;
        lanes += span->first.lanes;
        assert_true(span->first.scope == event->scope && span->first.thread == event->thread);
    }
    assert_true(group->rounds >= 2 && group->span_count <= HL_MAX_SPANS && lanes * group->rounds <= HL_MAX_GROUP_LANES);
    counts->accesses += event->count;
    counts->grouped += event->count;
    counts->most_spans = HL_MAX(counts->most_spans, group->span_count);
}

static void assert_next_is(hl_source *plain, const hl_event *got, hl_wanted_values wanted) {
    const hl_event *next;
    hl_error error;
    assert_int_equal(plain->next(plain, &next, &error), HL_NEXT_EVENT);
    hl_event expected = *next;
    bool needs_value = wanted == HL_ALL_VALUES || (wanted == HL_STORED_VALUES && got->kind == HL_STORE);
    if (!got->value && !needs_value)
        expected.value = NULL;
    assert_same_event(got, &expected, true);
}

group_counts assert_groups_are_exact(const char *path, uint64_t until, hl_wanted_values wanted) {
    hl_error error;
    hl_source *grouped = hl_file_open(path, false, &error), *plain = hl_file_open(path, false, &error);
    assert_true(grouped && plain);
    grouped->wanted_values = wanted;
    group_counts counts = {0};
    hl_group_cursor cursor = {0};
    const hl_event *event;
    for (;;) {
        grouped->groups_until = (grouped->stream.packets / until + 1) * until;
        hl_next next = grouped->next(grouped, &event, &error);
        if (next != HL_NEXT_EVENT) {
            assert_int_equal(plain->next(plain, &event, &error), next);
            break;
        }
        count_groups(&counts, event);
        if (event->kind != HL_SPAN_GROUP) {
            assert_next_is(plain, event, wanted);
        } else {
            assert_true(grouped->stream.packets <= grouped->groups_until);
            for (hl_group_cursor_start(&cursor, event->group); (event = hl_group_cursor_next(&cursor, 0));)
                assert_next_is(plain, event, wanted);
        }
        assert_int_equal(grouped->stream.packets, plain->stream.packets);
    }
    assert_int_equal(grouped->complete, plain->complete);
    hl_group_cursor_fini(&cursor);
    grouped->close(grouped);
    plain->close(plain);
    return counts;
}
