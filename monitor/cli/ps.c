#include "monitor/capture/process/processes.h"
#include "monitor/cli/commands.h"
#include "monitor/text/json.h"

#include <stdlib.h>

static const hl_option own_options[] = {
    {"json", 0, NULL, "Print an array of {pid, state, command, mechanism, missing}"},
    {0},
};

static void print_json(const hl_processes *processes) {
    hl_json list = hl_json_array(&(hl_json){.out = stdout}, NULL, HL_JSON_BLOCK);
    for (size_t i = 0; i < processes->count; i++) {
        const hl_process *process = &processes->items[i];
        HL_JSON_PUT(&list, HL_JSON_OBJECT(NULL, HL_JSON_INT("pid", process->pid),
                                          HL_JSON_STRING("state", hl_process_state_name(process)),
                                          HL_JSON_STRING("command", process->command),
                                          HL_JSON_STRING("mechanism", process->mechanism),
                                          HL_JSON_STRING("missing", process->missing)));
    }
    hl_json_end(&list);
}

static int run(const hl_args *args, hl_error *error) {
    if (args->operand_count) {
        hl_fail(error, "ps takes no operand, but got '%s'", args->operands[0]);
        return HL_EXIT_USAGE;
    }
    hl_processes processes;
    if (!hl_processes_find(&processes, error))
        return HL_EXIT_FAILED;
    if (hl_args_get(args, "json"))
        print_json(&processes);
    else if (processes.count)
        hl_processes_print(&processes, stdout);
    else
        hl_say("%s", hl_processes_none().message);
    free(processes.items);
    return HL_EXIT_OK;
}

const hl_command hl_cmd_ps = {
    .name = "ps",
    .summary = "List your running programs that have the shim in them",
    .usage = "[--json]",
    .details = "A program is listed once it has loaded Halide. It is idle while nobody watches it.",
    .examples = "hlive ps\nhlive ps --json",
    .options = {own_options},
    .run = run,
};
