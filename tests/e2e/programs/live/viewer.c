/* test-viewer TARGET lossless|never-block FILE [spooled]: a viewer as the window is one. It prints "attached" and stays
 * paused until its input says "go"; each line before that sets a --func filter, or is "capture". Then it prints "seen"
 * for each end of a pipeline, and writes all that it gets to FILE, and at the end prints a JSON summary. SIGINT makes
 * it leave. If spooled, it gets the events only at the end, from a player. */
#include "monitor/capture/launch/launch.h"
#include "monitor/player/player.h"

#include <inttypes.h>
#include <math.h>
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
        check(strcmp(line, "capture") == 0 ? source->capture_next_run(source, &error)
                                           : source->set_filter(source, (const char *[]){line}, 1, NULL, &error));
    }
}

typedef struct counter {
    hl_sink sink;
    hl_sink *file;
    uint64_t gaps, implied_begins, implied_tags, strays, packets, lost;
    size_t open;
} counter;

static bool count(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *failure) {
    counter *self = (counter *)sink;
    self->gaps += event->kind == HL_GAP;
    self->implied_begins += hl_is_begin(event->kind) && event->flags & HL_IMPLIED;
    self->implied_tags += event->kind == HL_TAG && event->flags & HL_IMPLIED;
    self->strays += event->kind == HL_STORE && !(event->scope && event->scope->run && event->scope->produce &&
                                                 event->scope->produce->name == event->name);
    self->packets = stream->packets;
    self->lost = stream->lost;
    self->open = stream->open_count;
    if (event->kind == HL_END_PIPELINE && hl_is_packet(event))
        puts("seen");
    if (event->kind == HL_NOTE && strcmp(hl_stream_name(stream, event->name), HL_NOTE_FILTER) == 0 && *event->text)
        printf("filter %s\n", event->text);
    return self->file->put(self->file, stream, event, failure);
}

static bool close_file(hl_sink *sink, hl_error *failure) {
    hl_sink *file = ((counter *)sink)->file;
    return file->close(file, failure);
}

/* Both close the source and the sink, and return whether the source was complete. */
static bool read_directly(hl_source *source, hl_sink *sink) {
    const hl_event *event;
    for (hl_next next; (next = source->next(source, &event, &error)) != HL_NEXT_END;)
        check(next == HL_NEXT_IDLE || (next == HL_NEXT_EVENT && sink->put(sink, &source->stream, event, &error)));
    check(sink->close(sink, &error));
    bool complete = source->complete;
    source->close(source);
    return complete;
}

static bool read_through_spool(hl_source *source, hl_sink *sink) {
    hl_player *player = hl_player_open(source, &(hl_player_options){.speed = INFINITY}, &error);
    check(player && hl_player_wait(player, &error));
    check(hl_player_feed(player, sink, &error) && hl_player_wait(player, &error));
    bool complete = hl_player_get_status(player).complete;
    hl_player_close(player);
    return complete;
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    hl_source *source;
    hl_launch_options options = {.target = argv[1], .lossless = strcmp(argv[2], "lossless") == 0};
    hl_launch *launch = hl_launch_start(&options, &source, &error);
    check(launch);
    counter seen = {.sink = {.put = count, .close = close_file},
                    .file = hl_recording_open(argv[3], &(hl_recording_options){0}, &error)};
    check(seen.file);
    stay_paused(source);
    bool complete = (argc > 4 ? read_through_spool : read_directly)(source, &seen.sink);
    printf("{\"packets\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"gaps\": %" PRIu64 ", \"implied_begins\": %" PRIu64
           ", \"implied_tags\": %" PRIu64 ", \"strays\": %" PRIu64 ", \"open\": %zu, \"complete\": %s}\n",
           seen.packets, seen.lost, seen.gaps, seen.implied_begins, seen.implied_tags, seen.strays, seen.open,
           complete ? "true" : "false");
    return hl_launch_finish(launch);
}
