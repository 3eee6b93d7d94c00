/* Every command, in the order of --help. Each is defined, as hl_cmd_NAME, in the file of its name. */
#pragma once

#include "monitor/options/command.h"

// clang-format off
#define HL_COMMANDS(X)                                                \
    X(demo) X(profile) X(tune) X(run) X(record) X(attach) X(ps)       \
    X(serve) X(gen) X(history) X(replay) X(render) X(report) X(diff)  \
    X(list) X(stats) X(dot) X(snapshot) X(info) X(dump) X(convert)
// clang-format on

#define HL_DECLARE_COMMAND(name) extern const hl_command hl_cmd_##name;
HL_COMMANDS(HL_DECLARE_COMMAND)

/* Ends in NULL. */
extern const hl_command *const hl_commands[];
