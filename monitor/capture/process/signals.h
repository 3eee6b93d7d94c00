/* Catches the signals that would stop a command (Ctrl-C, Ctrl-\, hang-up and SIGTERM), so that it can finish its work
 * first. Those that the command was started with ignored stay so, and a program that it starts inherits no change. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* Set by each of them. */
extern atomic_bool hl_interrupted;
/* Likewise, but only hl_signals_catch clears it. */
extern atomic_bool hl_ever_interrupted;

void hl_signals_catch(void);
void hl_signals_restore(void);
/* From now on, those that another process sends go on to this one; 0 for none. The terminal's reach it directly. */
void hl_signals_forward(pid_t pid);
/* After one of them: waits for that program to end. A second one kills it, as the user is told if it is slow. */
void hl_signals_await_program(void);
