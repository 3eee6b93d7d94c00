#include "monitor/capture/launch/gateway.h"
#include "monitor/capture/launch/relay.h"
#include "monitor/capture/process/signals.h"
#include "monitor/cli/commands.h"
#include "monitor/text/text.h"

static const hl_option own_options[] = {
    {"host", 0, "ADDRESS", "Listen there, such as 0.0.0.0 for every network; by default 127.0.0.1"},
    {"port", 0, "PORT", "By default a free one"},
    {0},
};

static int run(const hl_args *args, hl_error *error) {
    int32_t pid = 0;
    int64_t port = 0;
    const char *host = hl_args_get(args, "host");
    bool usable = hl_args_integer(args, "port", 0, UINT16_MAX, &port, error) &&
                  (!host || *host || hl_fail(error, "--host needs an address")) &&
                  ((args->operand_count == 1 && hl_parse_pid(args->operands[0], &pid)) ||
                   hl_fail(error, "serve takes one process id; 'hlive ps' lists them"));
    if (!usable)
        return HL_EXIT_USAGE;
    hl_signals_catch();
    hl_gateway *gateway = hl_gateway_open(pid, host ? host : "127.0.0.1", (int)port, error);
    if (gateway) {
        puts(hl_gateway_url(gateway));
        fflush(stdout);
        hl_say("give this URL to 'hlive attach' or 'hlive record -p'. Whoever has it can read pixels and pause the "
               "program. Ctrl-C stops serving");
        hl_gateway_run(gateway);
    }
    hl_signals_restore();
    return gateway ? HL_EXIT_OK : HL_EXIT_FAILED;
}

const hl_command hl_cmd_serve = {
    .name = "serve",
    .summary = "Offer a running program to viewers over TCP",
    .usage = "[--host ADDRESS] [--port PORT] PID",
    .details = "It prints a URL with a random token, and serves until the program ends. The program is idle while\n"
               "no viewer is connected. Nothing is encrypted: on a network that you do not trust, stay on\n"
               "127.0.0.1 and forward the port with 'ssh -L PORT:127.0.0.1:PORT'.",
    .examples = "hlive serve 4242\nhlive serve --host 0.0.0.0 --port 7100 4242",
    .options = {own_options},
    .run = run,
};
