#include "proto/os/perf.h"

#include "proto/base/bytes.h"
#include "proto/base/map.h"
#include "proto/os/clock.h"
#include "proto/os/pid.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Half of what a user may lock for each processor, whatever RLIMIT_MEMLOCK says. */
    BUFFER_BYTES = 256 << 10,
    LEAST_BUFFER_BYTES = 16 << 10,
    MAX_RECORD = HL_SAMPLE_STACK_BYTES + 256,
    FAULTS_A_SAMPLE = 61,
    MAX_PIECES = 256, /* Of a stretch of time that has no samples of its own. */
    MAX_REMAINDERS = 1 << 16,
    MAX_LISTINGS = 8,
};

#ifdef __x86_64__
#define PROGRAM_COUNTER PERF_REG_X86_IP
#else
#define PROGRAM_COUNTER PERF_REG_ARM64_PC
#endif

#define STAMP_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)

/* Those fields, which come after a sample's address and at the end of any other record. */
typedef struct stamp {
    int32_t pid, tid;
    uint64_t time;
    uint64_t id;     /* Of the event that was opened, */
    uint64_t stream; /* and of the copy of it that this thread has. */
} stamp;

typedef struct process {
    void *owner;
    int32_t pid;
    HL_ARRAY(int) files;
    hl_map threads; /* Those that have events of their own. */
    hl_map events;  /* From an event's id to its thread. */
} process;

typedef struct processor {
    int number, file;
    struct perf_event_mmap_page *page;
    size_t bytes;          /* Of the buffer, which follows that page. */
    const process *latest; /* With `stamp`: of the latest record, or NULL. */
    stamp stamp;
    bool running, throttled;
    uint64_t ran; /* By `stamp.time`, since the last sample of that stream was due. */
    uint64_t fault_time, fault_address;
} processor;

struct hl_perf {
    uint64_t period;
    bool hides_kernel, is_old; /* The latter: before Linux 5.13, forks inherit the events, and exec keeps them. */
    HL_ARRAY(processor) processors;
    HL_ARRAY(process *) processes;
    hl_map remainders; /* From a stream that is not running to its `ran`. */
    hl_raw_samples *out;
};

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static struct perf_event_attr attributes(const hl_perf *perf, uint64_t config) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = config,
                                    .sample_type = PERF_SAMPLE_IP | STAMP_FIELDS,
                                    .sample_id_all = 1,
                                    .exclude_kernel = perf->hides_kernel,
                                    .exclude_hv = 1,
                                    .inherit = config != PERF_COUNT_SW_DUMMY,
                                    .inherit_thread = config != PERF_COUNT_SW_DUMMY && !perf->is_old,
                                    .remove_on_exec = !perf->is_old,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

static int open_event(struct perf_event_attr attr, int32_t tid, int number) {
    return (int)syscall(SYS_perf_event_open, &attr, tid, number, -1, PERF_FLAG_FD_CLOEXEC);
}

/* An event of our own that does nothing but hold a buffer. The first finds out what the kernel allows. */
static int open_holder(hl_perf *perf, int number) {
    for (;;) {
        int file = open_event(attributes(perf, PERF_COUNT_SW_DUMMY), 0, number);
        if (file < 0 && errno == EINVAL && !perf->is_old)
            perf->is_old = true;
        else if (file < 0 && (errno == EACCES || errno == EPERM) && !perf->hides_kernel)
            perf->hides_kernel = true;
        else
            return file;
    }
}

static void close_processors(hl_perf *perf) {
    while (perf->processors.count) {
        const processor *cpu = &perf->processors.items[--perf->processors.count];
        if (cpu->page != MAP_FAILED)
            munmap(cpu->page, page_bytes() + cpu->bytes);
        close(cpu->file);
    }
}

static bool open_processors(hl_perf *perf, size_t bytes, hl_error *error) {
    for (int number = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); number < count; number++) {
        processor cpu = {.number = number, .file = open_holder(perf, number), .bytes = bytes};
        if (cpu.file < 0)
            return hl_fail(error, "perf_event_open is refused (%s)", strerror(errno));
        cpu.page = mmap(NULL, page_bytes() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, cpu.file, 0);
        HL_PUSH(perf->processors, cpu);
        if (cpu.page == MAP_FAILED)
            return hl_fail(error, "no memory can be locked for perf_event_open (see 'ulimit -l')");
    }
    return true;
}

hl_perf *hl_perf_open(uint64_t period, hl_error *error) {
    hl_perf *perf = hl_alloc(1, sizeof *perf);
    perf->period = period;
    for (size_t bytes = BUFFER_BYTES; bytes >= HL_MAX((size_t)LEAST_BUFFER_BYTES, page_bytes()); bytes /= 2) {
        if (open_processors(perf, bytes, error))
            return perf;
        close_processors(perf);
    }
    hl_perf_close(perf);
    return NULL;
}

void hl_perf_close(hl_perf *perf) {
    while (perf->processes.count)
        hl_perf_remove(perf, perf->processes.items[0]->owner);
    close_processors(perf);
    free(perf->processors.items);
    free(perf->processes.items);
    hl_map_fini(&perf->remainders);
    free(perf);
}

/* A thread that has just ended is no failure. */
static bool add_event(process *target, struct perf_event_attr attr, int32_t tid, const processor *cpu) {
    int file = open_event(attr, tid, cpu->number);
    if (file < 0)
        return errno == ESRCH;
    HL_PUSH(target->files, file);
    uint64_t id;
    if (ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, cpu->file) != 0 || ioctl(file, PERF_EVENT_IOC_ID, &id) != 0)
        return false;
    hl_map_set(&target->events, id, (uint64_t)tid);
    return true;
}

static bool add_thread(const hl_perf *perf, process *target, int32_t tid) {
    struct perf_event_attr clock = attributes(perf, PERF_COUNT_SW_CPU_CLOCK);
    clock.sample_period = perf->period;
    clock.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock.sample_regs_user = UINT64_C(1) << PROGRAM_COUNTER;
    clock.sample_stack_user = HL_SAMPLE_STACK_BYTES;
    clock.context_switch = clock.task = perf->hides_kernel;
    struct perf_event_attr faults = attributes(perf, PERF_COUNT_SW_PAGE_FAULTS);
    faults.sample_period = FAULTS_A_SAMPLE;
    hl_map_set(&target->threads, (uint64_t)tid, 1);
    for (size_t i = 0; i < perf->processors.count; i++) {
        const processor *cpu = &perf->processors.items[i];
        if (!add_event(target, clock, tid, cpu) || (perf->hides_kernel && !add_event(target, faults, tid, cpu)))
            return false;
    }
    return true;
}

static bool add_new_threads(const hl_perf *perf, process *target, hl_error *error) {
    DIR *threads = hl_pids_open(target->pid);
    bool added = true;
    for (pid_t tid; threads && added && (tid = hl_pids_next(threads));)
        if (!hl_map_get(&target->threads, (uint64_t)tid))
            added = add_thread(perf, target, tid) ||
                    hl_fail(error, "perf_event_open is refused for the process (%s)", strerror(errno));
    if (threads)
        closedir(threads);
    return added;
}

bool hl_perf_add(hl_perf *perf, int32_t pid, void *owner, hl_error *error) {
    process *target = hl_memdup(&(process){.owner = owner, .pid = pid}, sizeof *target);
    HL_PUSH(perf->processes, target);
    /* A thread may start another before it has its own events to hand down. */
    size_t known = SIZE_MAX;
    for (int i = 0; i < MAX_LISTINGS && known != target->threads.count; i++) {
        known = target->threads.count;
        if (!add_new_threads(perf, target, error)) {
            hl_perf_remove(perf, owner);
            return false;
        }
    }
    return true;
}

void hl_perf_remove(hl_perf *perf, const void *owner) {
    size_t index = 0;
    while (index < perf->processes.count && perf->processes.items[index]->owner != owner)
        index++;
    if (index == perf->processes.count)
        return;
    process *target = perf->processes.items[index];
    perf->processes.items[index] = perf->processes.items[--perf->processes.count];
    for (size_t i = 0; i < perf->processors.count; i++)
        if (perf->processors.items[i].latest == target)
            perf->processors.items[i].latest = NULL;
    for (size_t i = 0; i < target->files.count; i++)
        close(target->files.items[i]);
    free(target->files.items);
    hl_map_fini(&target->threads);
    hl_map_fini(&target->events);
    free(target);
}

bool hl_perf_is_idle(const hl_perf *perf) {
    return !perf->processes.count;
}

/* NULL if it was removed, or if the thread inherited this event and also has one of its own. */
static const process *process_of(const hl_perf *perf, const stamp *at) {
    for (size_t i = 0; i < perf->processes.count; i++) {
        const process *target = perf->processes.items[i];
        uint64_t tid = (uint64_t)at->tid, first = target->pid == at->pid ? hl_map_get(&target->events, at->id) : 0;
        if (first)
            return first == tid || !hl_map_get(&target->threads, tid) ? target : NULL;
    }
    return NULL;
}

/* Gives samples like `model` for `count` periods, the last of which ended at `end`. */
static void give_periods(hl_perf *perf, const processor *cpu, hl_raw_sample model, uint64_t count, uint64_t end) {
    model.owner = cpu->latest->owner;
    model.tid = cpu->stamp.tid;
    for (uint64_t step = count / MAX_PIECES + 1; count;) {
        uint64_t periods = HL_MIN(step, count);
        count -= periods;
        model.time = HL_MAX(end - count * perf->period, cpu->stamp.time);
        model.duration = periods * perf->period;
        HL_PUSH(*perf->out, model);
    }
}

/* Lets the running thread run until `time`. The samples that are overdue by `slack` fell in the kernel. */
static void run_until(hl_perf *perf, processor *cpu, uint64_t time, uint64_t slack) {
    if (!cpu->latest || !cpu->running || time < cpu->stamp.time)
        return;
    cpu->ran += time - cpu->stamp.time;
    uint64_t missed = cpu->ran > slack ? (cpu->ran - slack) / perf->period : 0;
    cpu->ran -= missed * perf->period;
    uint64_t end = time - cpu->ran;
    /* The latest fault may be from a little before the first of them, or after the last. */
    bool faulted = cpu->fault_time + missed * perf->period > end + perf->period / 2;
    hl_raw_sample model = {.kind = HL_RAW_KERNEL, .address = faulted ? cpu->fault_address : 0};
    give_periods(perf, cpu, cpu->throttled ? (hl_raw_sample){.kind = HL_RAW_LOST} : model, missed, end);
    cpu->stamp.time = time;
}

static void lose_until(hl_perf *perf, processor *cpu, uint64_t time) {
    if (cpu->latest && time > cpu->stamp.time)
        give_periods(perf, cpu, (hl_raw_sample){.kind = HL_RAW_LOST}, (time - cpu->stamp.time) / perf->period, time);
    cpu->stamp.time = time;
    cpu->running = false;
}

static void take_clock_sample(hl_perf *perf, processor *cpu, bool in_user_code, hl_cursor rest) {
    hl_raw_sample sample = {.owner = cpu->latest->owner,
                            .tid = cpu->stamp.tid,
                            .kind = in_user_code ? HL_RAW_USER : HL_RAW_KERNEL,
                            .time = cpu->stamp.time,
                            .duration = perf->period};
    /* The registers' ABI, the program counter, the room for the stack, the stack, and how much of it was read. */
    const uint64_t *words = (const uint64_t *)hl_cursor_take(&rest, 4 * sizeof *words + HL_SAMPLE_STACK_BYTES);
    if (words && words[0] == PERF_SAMPLE_REGS_ABI_64 && words[2] == HL_SAMPLE_STACK_BYTES) {
        size_t most = HL_SAMPLE_STACK_BYTES / sizeof *words;
        sample.address = words[1];
        sample.stack_words = HL_MIN(words[3 + most] / sizeof *words, most);
        sample.stack = hl_memdup(words + 3, sample.stack_words * sizeof *words);
    }
    HL_PUSH(*perf->out, sample);
}

static void take_sample(hl_perf *perf, processor *cpu, const struct perf_event_header *header, hl_cursor body) {
    const uint64_t *address = (const uint64_t *)hl_cursor_take(&body, sizeof *address);
    const stamp *at = (const stamp *)hl_cursor_take(&body, sizeof *at);
    const process *target = at ? process_of(perf, at) : NULL;
    if (!target)
        return;
    run_until(perf, cpu, at->time, perf->period / 2);
    if (!hl_cursor_left(&body)) {
        cpu->fault_time = at->time;
        cpu->fault_address = *address;
        return;
    }
    cpu->latest = target;
    cpu->stamp = *at;
    cpu->running = perf->hides_kernel;
    cpu->throttled = false;
    cpu->ran = 0;
    take_clock_sample(perf, cpu, (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER, body);
}

/* The timer's remainder stays with the stream, which the kernel may hand from one thread to the next. */
static void take_switch(hl_perf *perf, processor *cpu, const process *target, const stamp *at, bool runs) {
    if (!runs && cpu->running) {
        run_until(perf, cpu, at->time, 0);
        if (perf->remainders.count >= MAX_REMAINDERS) /* Most are of threads that have ended. */
            hl_map_fini(&perf->remainders);
        hl_map_set(&perf->remainders, cpu->stamp.stream, cpu->ran);
    }
    cpu->latest = target;
    cpu->stamp = *at;
    cpu->running = runs;
    cpu->throttled = false;
    cpu->fault_time = 0;
    cpu->ran = runs ? hl_map_get(&perf->remainders, at->stream) : 0;
}

static void take_record(hl_perf *perf, processor *cpu, const struct perf_event_header *header) {
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(perf, cpu, header, hl_cursor_over(header + 1, header->size - sizeof *header));
        return;
    }
    if (header->size < sizeof *header + sizeof(stamp))
        return;
    const stamp *at = (const stamp *)((const uint8_t *)header + header->size) - 1;
    const process *target = process_of(perf, at);
    /* Where the kernel's time is inferred, so is that of being throttled. */
    if (header->type == PERF_RECORD_LOST || (target && header->type == PERF_RECORD_UNTHROTTLE && !perf->hides_kernel)) {
        lose_until(perf, cpu, at->time);
    } else if (target && (header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_EXIT)) {
        bool runs = header->type == PERF_RECORD_SWITCH && !(header->misc & PERF_RECORD_MISC_SWITCH_OUT);
        take_switch(perf, cpu, target, at, runs);
    } else if (target && header->type == PERF_RECORD_THROTTLE) {
        cpu->throttled = true;
    }
}

static void drain_processor(hl_perf *perf, processor *cpu, uint64_t now) {
    const uint8_t *buffer = (const uint8_t *)cpu->page + page_bytes();
    /* These two are the partners of the barriers in the kernel's perf_output_put_handle. */
    uint64_t head = __atomic_load_n(&cpu->page->data_head, __ATOMIC_ACQUIRE), tail = cpu->page->data_tail;
    bool full = cpu->bytes - (head - tail) < MAX_RECORD;
    uint64_t joined[MAX_RECORD / sizeof(uint64_t)];
    for (size_t size; tail < head; tail += size) {
        size_t place = tail & (cpu->bytes - 1), room = cpu->bytes - place;
        const struct perf_event_header *header = (const void *)(buffer + place);
        if ((size = header->size) < sizeof *header)
            break;
        if (size <= room) {
            take_record(perf, cpu, header);
        } else if (size <= sizeof joined) {
            memcpy(mempcpy(joined, header, room), buffer, size - room);
            take_record(perf, cpu, (const void *)joined);
        }
    }
    __atomic_store_n(&cpu->page->data_tail, head, __ATOMIC_RELEASE);
    /* The kernel tells of a loss only with its next record, which may come long after the events of that time. */
    if (full)
        lose_until(perf, cpu, now);
    else
        run_until(perf, cpu, now, perf->period / 4);
}

void hl_perf_drain(hl_perf *perf, uint64_t now, hl_raw_samples *samples) {
    perf->out = samples;
    for (size_t i = 0; i < perf->processors.count; i++)
        drain_processor(perf, &perf->processors.items[i], now);
}
