#include "monitor/capture/process/processes.h"

#include "monitor/parts.h"
#include "monitor/text/table.h"

#include <stdlib.h>

static void keep_process(void *context, const hl_process *process) {
    hl_processes *found = context;
    HL_PUSH(*found, *process);
}

static int by_pid(const void *a, const void *b) {
    int32_t first = ((const hl_process *)a)->pid, second = ((const hl_process *)b)->pid;
    return (first > second) - (first < second);
}

bool hl_processes_find(hl_processes *found, hl_error *error) {
    *found = (hl_processes){0};
    hl_rundir dir;
    if (!hl_rundir_open(&dir, error))
        return false;
    hl_rundir_sweep(&dir);
    hl_rundir_list(&dir, keep_process, found);
    if (found->count)
        qsort(found->items, found->count, sizeof *found->items, by_pid);
    return true;
}

const char *hl_process_state_name(const hl_process *process) {
    if (process->version != HL_RING_VERSION)
        return "incompatible";
    return process->state == HL_PROCESS_IDLE ? "idle" : process->state == HL_PROCESS_WATCHED ? "watched" : "paused";
}

void hl_processes_print(const hl_processes *processes, FILE *out) {
    hl_table table;
    bool limited = false;
    for (size_t i = 0; i < processes->count; i++)
        limited |= *processes->items[i].missing != 0;
    hl_table_init(&table,
                  (const char *const[]){">PID", "State", "Mechanism", "Command", limited ? "Limits" : NULL, NULL});
    for (size_t i = 0; i < processes->count; i++) {
        const hl_process *process = &processes->items[i];
        hl_table_cell(&table, "%d", process->pid);
        hl_table_cell(&table, "%s", hl_process_state_name(process));
        hl_table_cell(&table, "%s", *process->mechanism ? process->mechanism : "no Halide yet");
        hl_table_cell(&table, "%s", process->command);
        if (limited)
            hl_table_cell(&table, "%s", process->missing);
    }
    hl_table_finish(&table, out);
}

hl_error hl_processes_none(void) {
    hl_error none;
    char *shim = hl_find_part("libhlive.so", &none);
    hl_fail(&none,
            "no running program has the shim in it. Give the pid of any Halide program to 'hlive attach',\n"
            "or start one with LD_PRELOAD=%s",
            shim ? shim : "libhlive.so");
    free(shim);
    return none;
}
