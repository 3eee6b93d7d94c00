/* test-viewer TARGET lossless|never-block FILE: a viewer as the window is one. It prints "attached" and stays paused
 * until its input says "go"; each line before that sets a --func filter. Then it prints "seen" for each end of a
 * pipeline, and writes all that it gets to FILE, and at the end prints a JSON summary. SIGINT makes it leave. */
#include "monitor/launch/launch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static hl_error error;

static void check(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void stay_paused(hl_source *source) {
    puts("attached");
    for (char line[256]; fgets(line, sizeof line, stdin) && strcmp(line, "go\n") != 0;) {
        line[strcspn(line, "\n")] = 0;
        check(source->set_filter(source, (const char *[]){line}, 1, NULL, &error));
    }
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    hl_source *source;
    hl_launch_options options = {.target = argv[1], .lossless = strcmp(argv[2], "lossless") == 0};
    hl_launch *launch = hl_launch_start(&options, &source, &error);
    check(launch);
    hl_sink *sink = hl_recording_open(argv[3], &(hl_recording_options){0}, &error);
    check(sink);
    stay_paused(source);

    uint64_t gaps = 0, implied_begins = 0, implied_tags = 0, strays = 0;
    const hl_event *event;
    for (hl_next next; (next = source->next(source, &event, &error)) != HL_NEXT_END;) {
        check(next != HL_NEXT_ERROR);
        if (next == HL_NEXT_IDLE)
            continue;
        check(sink->put(sink, &source->stream, event, &error));
        gaps += event->kind == HL_GAP;
        implied_begins += hl_is_begin(event->kind) && event->flags & HL_IMPLIED;
        implied_tags += event->kind == HL_TAG && event->flags & HL_IMPLIED;
        strays += event->kind == HL_STORE && !(event->scope && event->scope->run && event->scope->produce &&
                                               event->scope->produce->name == event->name);
        if (event->kind == HL_END_PIPELINE && hl_is_packet(event))
            puts("seen");
        if (event->kind == HL_NOTE && strcmp(hl_stream_name(&source->stream, event->name), HL_NOTE_FILTER) == 0 &&
            *event->text)
            printf("filter %s\n", event->text);
    }
    printf("{\"packets\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"gaps\": %" PRIu64 ", \"implied_begins\": %" PRIu64
           ", \"implied_tags\": %" PRIu64 ", \"strays\": %" PRIu64 ", \"open\": %zu, \"complete\": %s}\n",
           source->stream.packets, source->stream.lost, gaps, implied_begins, implied_tags, strays,
           source->stream.open_count, source->complete ? "true" : "false");
    check(sink->close(sink, &error));
    source->close(source);
    return hl_launch_finish(launch);
}
