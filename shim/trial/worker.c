/* A trial's process: it compiles one schedule, and then runs that as often as it is asked to. */
#include "proto/base/strided.h"
#include "proto/os/clock.h"
#include "shim/call_copy.h"
#include "shim/trial/server.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TIMED_RUNS = 2000, MOST_SAMPLED_RUNS = 20000 };

static struct {
    int socket;
    const hl_trial_subject *subject;
    const hl_trial_library *library;
    void **given;       /* The server's arguments. A first write to those would be timed with the copying of a page, */
    hl_call_copy *copy; /* so the runs have their own. */
    void **arguments;
    hl_argv_function *code, *seen_code;
} self;

static void reply(hl_trial_message message, const void *bytes) {
    if (!hl_trial_send(self.socket, message, bytes, -1))
        _exit(0);
}

static void reply_done(uint64_t first, uint64_t second) {
    reply((hl_trial_message){.kind = HL_MESSAGE_DONE, {first, second}}, NULL);
}

/* The clock would also count the time for which the command has paused this process. */
static uint64_t processor_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * HL_SECOND + (uint64_t)used.tv_nsec;
}

static void compile(void) {
    self.code = self.subject->compile(self.subject, &self.seen_code);
    if (!self.code)
        hl_trial_give_up(HL_FAILED_TO_COMPILE, "hlive could not find its code");
    reply_done(processor_time(), self.library->uses_floats(self.subject->outputs));
}

static void tell_schedule(const char *source, const char *lines, bool clears) {
    reply((hl_trial_message){.kind = HL_MESSAGE_SOURCE, .size = strlen(source)}, source);
    if (lines)
        reply((hl_trial_message){.kind = HL_MESSAGE_LINES, {clears}, strlen(lines)}, lines);
}

static void autoschedule(char *plugin, int threads) {
    const char *name = strsep(&plugin, "\n");
    self.library->autoschedule(self.subject->outputs, self.subject->target, name, plugin, threads,
                               self.subject->metadata, self.given, tell_schedule);
}

/* Returns how long it took. */
static uint64_t run(hl_argv_function *code, bool restores) {
    hl_error error;
    if (!self.copy && !(self.copy = hl_call_copy_make(self.subject->metadata, self.given, &error)))
        hl_trial_give_up(HL_FAILED_TO_RUN, error.message);
    if (restores || !self.arguments)
        self.arguments = hl_call_copy_reset(self.copy);
    uint64_t start = hl_now();
    int status = code(self.arguments);
    uint64_t duration = hl_now() - start;
    if (status) {
        hl_fail(&error, "it returned Halide's error %d", status);
        hl_trial_give_up(HL_FAILED_TO_RUN, error.message);
    }
    return duration;
}

/* Packs the elements of the first `dimensions`, and returns their end. */
static uint8_t *pack(uint8_t *to, const uint8_t *from, const hl_buffer *buffer, int32_t dimensions) {
    size_t size = hl_type_bytes(buffer->type);
    if (dimensions == 0)
        return mempcpy(to, from, size);
    const struct hl_dimension *outer = &buffer->dim[dimensions - 1];
    if (dimensions == 1 && outer->stride > 0) {
        hl_copy_strided(to, size, from, (size_t)outer->stride * size, size, (size_t)outer->extent);
        return to + size * (size_t)outer->extent;
    }
    for (ptrdiff_t i = 0; i < outer->extent; i++)
        to = pack(to, from + i * outer->stride * (ptrdiff_t)size, buffer, dimensions - 1);
    return to;
}

static void send_output(const hl_buffer *buffer) {
    size_t size = hl_type_bytes(buffer->type);
    for (int32_t d = 0; d < buffer->dimensions; d++)
        size *= (size_t)buffer->dim[d].extent;
    /* After freeing so large a block, malloc would keep more memory between runs than it does in the program. */
    uint8_t *packed = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (packed == MAP_FAILED)
        hl_trial_give_up(HL_FAILED_TO_RUN, "there is no memory for a copy of its output");
    pack(packed, buffer->host, buffer, buffer->dimensions);
    reply((hl_trial_message){.kind = HL_MESSAGE_OUTPUT, {buffer->type.code, buffer->type.bits}, size}, packed);
    munmap(packed, size + 1);
}

static void check(bool restores) {
    uint64_t duration = run(self.code, restores);
    /* Halide's own checks can be turned off, and those of Halide 14 miss some splits that round up. */
    if (hl_call_copy_was_overrun(self.copy))
        hl_trial_give_up(HL_FAILED_TO_RUN, "it writes beyond the end of its output");
    reply_done(duration, 0);
    const hl_metadata *metadata = self.subject->metadata;
    for (int32_t i = 0; i < metadata->argument_count; i++)
        if (metadata->arguments[i].kind == HL_ARGUMENT_OUTPUT)
            send_output(self.arguments[i]);
    reply_done(0, 0);
}

/* What else the machine does can only add to a time, so the least is the best measure. */
static void time_runs(bool restores, uint64_t duration, uint64_t warm_ups) {
    while (warm_ups--)
        run(self.code, restores);
    uint64_t end = hl_now() + duration, least = run(self.code, restores);
    for (size_t count = 1; count < MOST_TIMED_RUNS && hl_now() < end; count++) {
        uint64_t time = run(self.code, restores);
        least = time < least ? time : least;
    }
    reply_done(least, 0);
}

/* Ahead of its run, the first call makes the listing and sends the code. */
static void sample(bool restores, uint64_t duration) {
    run(self.seen_code, restores);
    uint64_t end = hl_now() + duration;
    for (size_t count = 1; count < MOST_SAMPLED_RUNS && hl_now() < end; count++)
        run(self.seen_code, restores);
    reply_done(0, 0);
}

static void answer(const hl_trial_message *request, char *bytes) {
    const uint64_t *numbers = request->numbers;
    switch (request->kind) {
    case HL_MESSAGE_COMPILE:
        self.library->apply(self.subject->outputs, bytes, numbers[0]);
        compile();
        break;
    case HL_MESSAGE_AUTOSCHEDULE:
        autoschedule(bytes, (int)numbers[0]);
        compile();
        break;
    case HL_MESSAGE_CHECK:
        check(numbers[0]);
        break;
    case HL_MESSAGE_TIME:
        time_runs(numbers[0], numbers[1], numbers[2]);
        break;
    default:
        sample(numbers[0], numbers[1]);
    }
}

void hl_trial_work(int socket, const hl_trial_subject *subject, const hl_trial_library *library, void **arguments) {
    self.socket = socket;
    self.subject = subject;
    self.library = library;
    self.given = arguments;
    reply_done((uint64_t)getpid(), 0);
    hl_trial_message request;
    for (char *bytes; hl_trial_receive(socket, &request, &bytes, NULL); free(bytes))
        answer(&request, bytes);
    _exit(0);
}
