/* An input is what two workers answer as they are compiled, checked and raced: the program's own schedule, and then a
 * candidate. A message has a byte for its kind, each of its numbers and its size, and then its bytes. The kind NEXT
 * ends a worker's part. */
#include "monitor/tune/trial/parts.h"
#include "proto/base/bytes.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NEXT = 0xff, HEADER_BYTES = 5, MOST_BYTES = 4096 };

typedef struct input {
    const uint8_t *at, *end;
} input;

static hl_bytes take_messages(input *in) {
    hl_bytes stream = {0};
    while (in->end - in->at >= HEADER_BYTES && *in->at != NEXT) {
        hl_trial_message message = {in->at[0], {in->at[1], in->at[2], in->at[3]}, in->at[4]};
        in->at += HEADER_BYTES;
        size_t size = HL_MIN(message.size, (size_t)(in->end - in->at));
        hl_bytes_add(&stream, &message, sizeof message);
        hl_bytes_add(&stream, in->at, size);
        in->at += size;
    }
    in->at += in->at < in->end;
    return stream;
}

/* It has no pid, so no signal is sent. `worker` gets the other end of its socket. */
static hl_trial *start(hl_trial_server *server, input *in, int *worker) {
    hl_bytes stream = take_messages(in);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        (stream.count && write(ends[1], stream.items, stream.count) != (ssize_t)stream.count))
        abort();
    free(stream.items);
    shutdown(*worker = ends[1], SHUT_WR);
    hl_trial *trial = hl_alloc(1, sizeof *trial);
    *trial = (hl_trial){.server = server, .socket = ends[0], .is_reference = !server->trials->live.count};
    HL_PUSH(server->trials->live, trial);
    return trial;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!size || size > MOST_BYTES)
        return 0;
    static hl_trials trials;
    hl_trial_server server = {.trials = &trials};
    input in = {bytes, bytes + size};
    hl_trial *both[2];
    int workers[2];
    for (int i = 0; i < 2; i++) {
        both[i] = start(&server, &in, &workers[i]);
        hl_trial_check(both[i], NULL, UINT64_MAX);
    }
    hl_race race;
    hl_trial_race(both[1], both[0], HL_RACE_QUICK, UINT64_MAX, &race);
    for (int i = 0; i < 2; i++) {
        const hl_trial_outcome *outcome = hl_trial_outcome_of(both[i]);
        if (outcome->state == HL_TRIAL_CHECKED ? outcome->failure != NULL
                                               : !outcome->failure || strchr(outcome->failure, '\n'))
            abort();
        hl_trial_free(both[i]);
        close(workers[i]);
    }
    hl_trial_outputs_fini(&server.reference);
    return 0;
}
