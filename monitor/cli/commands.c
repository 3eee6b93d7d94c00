#include "monitor/cli/commands.h"

#define ADDRESS_OF(name) &hl_cmd_##name,
const hl_command *const hl_commands[] = {HL_COMMANDS(ADDRESS_OF) NULL};
