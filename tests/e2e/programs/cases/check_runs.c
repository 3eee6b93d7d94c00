/* check_runs FILE: what reference.py's `faults` checks, for each run of a 24-byte trace by itself, and fast enough for
 * hundreds of runs. Prints a line a run: its name, a sum over its loads and stores, its faults and its task threads.
 * It shares no code with hlive, and expects a well-formed file whose ids count packets from 1. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOAD, STORE, BEGIN_PIPELINE = 8, TAG = 10, BEGIN_TASK = 11 };
enum { MAX_PACKETS = 1 << 22, MAX_RUNS = 1024, MAX_THREADS = 16, SLOTS = 1 << 14 };

typedef struct packet {
    uint32_t size, kind, parent, id;
    union {
        uint32_t thread;
        struct {
            uint8_t code, bits;
            uint16_t lanes;
        };
    };
    uint32_t count;
    int32_t coords[1024];
} packet;

typedef struct run {
    char name[64];
    uint64_t sum, faults;
    uint32_t threads[MAX_THREADS], thread_count;
    uint64_t *seen; /* Hashes of values at elements; the low bit says that it was stored before it was loaded. */
} run;

static run runs[MAX_RUNS];
static uint16_t run_of[MAX_PACKETS], run_count; /* By id: the run of an open scope, from 1. */

static uint64_t hash(uint64_t sum, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return sum ^ sum >> 29;
}

static void check_access(run *in, const packet *p) {
    size_t width = (p->bits + 7U) / 8;
    const char *values = (const char *)(p->coords + p->count), *name = values + p->lanes * width;
    for (uint32_t lane = 0; lane < p->lanes; lane++) {
        uint64_t key = hash(hash(p->id, name, strlen(name)), values + lane * width, width);
        for (uint32_t at = lane; at < p->count; at += p->lanes)
            key = hash(key, &p->coords[at], sizeof *p->coords);
        in->sum += key * (p->kind + 1);
        key = key << 2 | 2;
        size_t slot = key >> 20 & (SLOTS - 1);
        while (in->seen[slot] && (in->seen[slot] & ~UINT64_C(1)) != key)
            slot = (slot + 1) % SLOTS;
        if (!in->seen[slot])
            in->seen[slot] = key | p->kind;
        in->faults += p->kind == STORE && !(in->seen[slot] & 1);
    }
}

static void add_thread(run *in, uint32_t thread) {
    for (uint32_t i = 0; i < in->thread_count; i++)
        if (in->threads[i] == thread)
            return;
    if (in->thread_count < MAX_THREADS)
        in->threads[in->thread_count++] = thread;
}

static bool check(const packet *p) {
    if (p->parent >= MAX_PACKETS || p->id >= MAX_PACKETS || run_count + 1 == MAX_RUNS)
        return false;
    uint16_t number = p->kind == BEGIN_PIPELINE ? ++run_count : run_of[p->parent];
    run *in = &runs[number];
    if (!number)
        return false;
    if (p->kind == BEGIN_PIPELINE) {
        snprintf(in->name, sizeof in->name, "%.63s", (const char *)(p->coords + p->count));
        in->seen = calloc(SLOTS, sizeof *in->seen);
    }
    if (p->kind <= STORE)
        check_access(in, p);
    else if (p->kind < TAG ? p->kind % 2 == 0 : p->kind == BEGIN_TASK)
        run_of[p->id] = number;
    else if (p->kind != TAG)
        run_of[p->parent] = 0;
    if (p->kind == BEGIN_TASK)
        add_thread(in, p->thread);
    return true;
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    static packet p;
    for (long number = 0; fread(&p.size, sizeof p.size, 1, file); number++) {
        if (p.size > sizeof p || !fread((char *)&p + sizeof p.size, p.size - sizeof p.size, 1, file) || !check(&p)) {
            fprintf(stderr, "packet %ld is malformed, or its parent is not open\n", number);
            return 1;
        }
    }
    for (int i = 1; i <= run_count; i++)
        printf("%s %llx %llu %u\n", runs[i].name, (unsigned long long)runs[i].sum, (unsigned long long)runs[i].faults,
               runs[i].thread_count);
    return fclose(file);
}
