/* A command's hold on a relay process: starting one, or finding the one that serves a running program. */
#pragma once

#include "monitor/options/command.h"
#include "proto/wire/control.h"

/* Fills in what every order needs, and zeroes the rest. */
bool hl_order_init(hl_order *order, hl_error *error);
/* Adds the files of --stmt and --listing, if `args` is not NULL. */
bool hl_order_add_code_files(hl_order *order, const hl_args *args, hl_error *error);

/* Starts a relay and waits until it is ready. Returns the socket that controls it, or -1. */
int hl_relay_start(hl_order *order, hl_reply *ready, hl_error *error);
/* Waits for the relay's next reply. Returns false, leaving `reply` alone, if it has gone or sent no more than a sign of
 * life, and sets `*gone` in the first case. */
bool hl_relay_hear(int control, hl_reply *reply, bool *gone);

/* Says hello to the relay at `url`. Sets `*refused` if trying again would be of no use. */
typedef bool hl_greeter(void *context, const char *url, bool *refused, hl_error *error);

/* Makes sure that the shim is in the process, injecting it if need be. */
bool hl_relay_find_process(int32_t pid, hl_rundir *dir, hl_process *process, hl_error *error);
/* Greets the relay of the process `order->pid`, starting one with that order if it has none. */
bool hl_relay_reach(hl_order *order, hl_greeter *greet, void *context, hl_error *error);

/* A process id in decimal. */
bool hl_parse_pid(const char *text, int32_t *pid);
