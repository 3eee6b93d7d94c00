#include "monitor/launch/piped.h"

#include "monitor/launch/environment.h"
#include "monitor/launch/keeper.h"
#include "monitor/launch/outcome.h"
#include "monitor/launch/program.h"
#include "monitor/launch/signals.h"
#include "monitor/source/file.h"
#include "proto/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_NOTES = 5, BEAT_MS = 10 };

#define ENDING_PATIENCE (2 * HL_SECOND)

struct hl_piped {
    /* What the caller reads. Its stream is a view of that of `packets`, and its label and warnings are borrowed. */
    hl_source source;
    hl_source *packets;
    const hl_launch_options *options;
    hl_outcome outcome;
    hl_sink *recording;
    hl_keeper *keeper;
    char *entry; /* HL_TRACE_FILE=path */
    const char *path;
    pid_t pid;
    pthread_t waiter;
    atomic_bool exited;
    uint64_t drained_at; /* When the packets ended, or 0. */
    bool started;        /* The recording has replaced any older one. */
    char ending[HL_ENDING_BYTES];

    struct {
        const char *key, *text;
    } notes[MAX_NOTES];
    size_t note_count, notes_given;
    hl_event note;
    char filter[HL_FILTER_TEXT_BYTES];
};

static void *beat_and_wait(void *context) {
    hl_piped *launch = context;
    for (siginfo_t info = {0};
         !info.si_pid && waitid(P_PID, (id_t)launch->pid, &info, WEXITED | WNOWAIT | WNOHANG) == 0;) {
        launch->keeper->beat = hl_now();
        poll(NULL, 0, info.si_pid ? 0 : BEAT_MS);
    }
    launch->keeper->beat = UINT64_MAX / 2; /* There is no program left to release. */
    launch->outcome.status = hl_program_wait(launch->pid);
    launch->exited = true;
    return NULL;
}

static void add_note(hl_piped *launch, const char *key, const char *text) {
    launch->notes[launch->note_count].key = key;
    launch->notes[launch->note_count++].text = text;
}

static hl_next next_note(hl_piped *launch, const hl_event **event, hl_error *error) {
    const char *key = launch->notes[launch->notes_given].key;
    launch->note = (hl_event){.kind = HL_NOTE, .text = launch->notes[launch->notes_given++].text};
    *event = &launch->note;
    bool applied = hl_stream_add_name(&launch->packets->stream, key, strlen(key), &launch->note.name, error) &&
                   hl_stream_apply(&launch->packets->stream, &launch->note, error);
    return applied ? HL_NEXT_EVENT : HL_NEXT_ERROR;
}

static bool is_kept(const hl_filter *filter, const hl_stream *stream, const hl_event *access) {
    if (!hl_filter_keeps_func(filter, hl_stream_name(stream, access->name)))
        return false;
    int32_t coords[HL_MAX_DIMS];
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        for (unsigned dim = 0; dim < access->dims; dim++)
            coords[dim] = hl_event_coord(access, dim, lane);
        if (hl_region_keeps(&filter->region, coords, access->dims, 1, 1))
            return true;
    }
    return false;
}

static hl_next next_packet(hl_piped *launch, const hl_event **event, hl_error *error) {
    hl_source *packets = launch->packets;
    hl_next next;
    while ((next = packets->next(packets, event, error)) == HL_NEXT_EVENT && *launch->filter &&
           hl_is_access((*event)->kind) && !is_kept(&launch->options->filter, &packets->stream, *event))
        packets->stream.packets--;
    /* An empty file is an error, but a program may well emit nothing. */
    return next == HL_NEXT_ERROR && !launch->keeper->has_bytes ? HL_NEXT_END : next;
}

/* If the pipe has closed, the waiter is about to see the program's end. If its bytes were damaged, it may never. */
static hl_next next_ending(hl_piped *launch, const hl_event **event, hl_error *error) {
    if (!launch->exited) {
        poll(NULL, 0, 1);
        return hl_now() - launch->drained_at < ENDING_PATIENCE ? HL_NEXT_IDLE : HL_NEXT_END;
    }
    launch->started |= launch->outcome.status == 0;
    hl_ending_describe(launch->outcome.status, launch->ending);
    add_note(launch, HL_NOTE_ENDED, launch->ending);
    return next_note(launch, event, error);
}

static hl_next next_of_any_kind(hl_piped *launch, const hl_event **event, hl_error *error) {
    if (launch->notes_given < launch->note_count)
        return next_note(launch, event, error);
    if (!launch->drained_at) {
        hl_next next = next_packet(launch, event, error);
        launch->started |= next == HL_NEXT_EVENT && (*event)->kind != HL_NOTE;
        if (next != HL_NEXT_END)
            return next;
        launch->drained_at = hl_now();
    }
    return *launch->ending || launch->keeper->gave_up ? HL_NEXT_END : next_ending(launch, event, error);
}

static void end_recording(hl_piped *launch) {
    hl_error *failure = &launch->outcome.seen.error, later;
    if (launch->recording)
        launch->recording->close(launch->recording, *failure->message ? &later : failure);
    launch->recording = NULL;
}

static hl_next next_event(hl_source *source, const hl_event **event, hl_error *error) {
    hl_piped *launch = (hl_piped *)source;
    hl_reply *seen = &launch->outcome.seen;
    if (seen->saw_end)
        return HL_NEXT_END;
    hl_next next = next_of_any_kind(launch, event, error);
    hl_sink *recording = launch->started ? launch->recording : NULL;
    if (recording &&
        ((next == HL_NEXT_EVENT && !recording->put(recording, &launch->packets->stream, *event, &seen->error)) ||
         (next == HL_NEXT_IDLE && !recording->flush(recording, &seen->error))))
        end_recording(launch);
    if (next == HL_NEXT_ERROR)
        seen->error = *error;
    seen->saw_end = next == HL_NEXT_END || next == HL_NEXT_ERROR;
    source->stream = launch->packets->stream;
    source->warnings = launch->packets->warnings;
    source->complete = (launch->packets->complete || !launch->keeper->has_bytes) && !launch->keeper->gave_up;
    return next;
}

/* The launch goes on reading if it records, and frees all when it finishes. */
static void close_source(hl_source *source) {
    (void)source;
}

static void describe(hl_piped *launch) {
    launch->source = (hl_source){.next = next_event,
                                 .close = close_source,
                                 .stream = launch->packets->stream,
                                 .label = hl_program_command(launch->options->argv),
                                 .live = true,
                                 .lossless = true,
                                 .follows = true};
    add_note(launch, HL_NOTE_COMMAND, launch->source.label);
    add_note(launch, HL_NOTE_MECHANISM, "a pipe as HL_TRACE_FILE");
    add_note(launch, HL_NOTE_MISSING,
             "The program is static, so events come late, with no times and, up to Halide 21, no threads or tasks; a "
             "crash loses the last of them. Link it with libhlive.a to get all.");
    hl_filter_describe(&launch->options->filter, launch->filter);
    if (*launch->filter)
        add_note(launch, HL_NOTE_FILTER, launch->filter);
}

static bool open_pipe(hl_piped *launch, hl_error *error) {
    hl_rundir dir;
    uint64_t patience;
    if (!hl_patience(&patience, error) || !hl_rundir_open(&dir, error))
        return false;
    launch->entry = hl_format("HL_TRACE_FILE=%s/pipe-%016" PRIx64, dir.path, hl_rundir_token());
    launch->path = strchr(launch->entry, '=') + 1;
    int fd = -1;
    launch->keeper = hl_keeper_start(launch->path, getenv("HL_TRACE_FILE"), patience, &fd, error);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    launch->packets = launch->keeper ? hl_file_open(path, true, error) : NULL;
    if (fd >= 0)
        close(fd);
    if (!launch->packets)
        return false;
    free(launch->packets->label);
    launch->packets->label = hl_strdup("the program's trace");
    return true;
}

static bool start_program(hl_piped *launch, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, "HL_TRACE_FILE", launch->path);
    hl_variables_set_target(&variables, hl_level_features(launch->options->level));
    bool started = hl_program_start_beside(launch->options->argv, variables.items, launch->options->stdout_to_stderr,
                                           &launch->pid, error);
    hl_variables_fini(&variables);
    if (!started)
        return false;
    launch->keeper->program = launch->pid;
    /* Only now, or the program would inherit it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return pthread_create(&launch->waiter, NULL, beat_and_wait, launch) == 0 || hl_fail(error, "cannot start a thread");
}

static void stop_reading(hl_piped *launch) {
    end_recording(launch);
    if (launch->packets)
        launch->packets->close(launch->packets);
    launch->packets = NULL;
}

static void release(hl_piped *launch, bool has_heirs) {
    if (launch->path && !has_heirs)
        unlink(launch->path);
    stop_reading(launch);
    if (launch->keeper)
        hl_keeper_free(launch->keeper);
    hl_signals_restore();
    free(launch->source.label);
    free(launch->entry);
    free(launch);
}

hl_piped *hl_piped_start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    hl_piped *launch = hl_alloc(1, sizeof *launch);
    launch->options = options;
    hl_signals_catch();
    bool can_record =
        !options->output || (launch->recording = hl_recording_open(options->output, &options->recording, error));
    if (!can_record || !open_pipe(launch, error) || !start_program(launch, error)) {
        release(launch, false);
        return NULL;
    }
    describe(launch);
    if (source)
        *source = &launch->source;
    return launch;
}

int hl_piped_finish(hl_piped *launch) {
    hl_reply *seen = &launch->outcome.seen;
    const hl_event *event;
    hl_error kept_in_seen;
    while (launch->recording && !seen->saw_end)
        next_event(&launch->source, &event, &kept_in_seen);
    seen->processes = 1;
    seen->untouched = launch->recording && !launch->started;
    seen->packets = launch->source.stream.packets;
    if (seen->saw_end)
        hl_reply_check_funcs(seen, &launch->options->filter, &launch->packets->stream);
    if (launch->keeper->gave_up)
        snprintf(seen->trouble, sizeof seen->trouble,
                 "hlive was stopped for too long, so the program was released and the rest of its events were lost");
    else if (launch->source.warnings.count)
        snprintf(seen->trouble, sizeof seen->trouble, "%s", launch->source.warnings.items[0]);
    stop_reading(launch);
    pthread_join(launch->waiter, NULL);
    char *heirs = hl_program_heirs(launch->entry, 0);
    launch->outcome.heirs = heirs;
    int status = hl_outcome_tell(launch->options, &launch->outcome);
    release(launch, *heirs);
    free(heirs);
    return status;
}
