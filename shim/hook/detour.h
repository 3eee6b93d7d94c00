/* Intercepts every call of a function, however it is reached, by a jump written into its prologue. x86-64 only.
 *
 * The jump replaces a single instruction, in one store, so other threads may be anywhere in the function. It leads to
 * a stub that undoes the pushes before it and then enters the handler as if that had been called. While nobody
 * watches, the stub goes straight back. C++ exceptions and longjmp pass through. Nothing is ever taken out again.
 *
 * The function takes a fixed number of integers, pointers and floats, and returns an integer, a pointer or nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HL_INTEGER_REGISTERS = 6, HL_FLOAT_REGISTERS = 8 };

/* A call's arguments, where the System V convention has them. A handler may change those in registers. */
typedef struct hl_arguments {
    uint64_t integers[HL_INTEGER_REGISTERS], floats[HL_FLOAT_REGISTERS];
    const uint64_t *stack; /* Those for which there was no register. */
    uintptr_t caller;      /* The return address. */
} hl_arguments;

/* It must stay where it is for as long as the function does. Make it a member of what the handler needs. */
typedef struct hl_detour {
    uint64_t (*handler)(struct hl_detour *detour, hl_arguments *arguments);
    /* The rest start as zeros, and are set before the first call. */
    uintptr_t original; /* Runs the function, with no handler; call it by the function's own type. */
    uintptr_t stub, jump;
    uint8_t jump_bytes[5];
} hl_detour;

/* Returns false, and changes nothing, if the prologue has no instruction that is known in full and can be replaced, or
 * the system forbids writable code. `is_running` says that other threads may be in the function; without them it may
 * replace several instructions, and so succeeds more often. A detour whose function is gone may be installed again. */
bool hl_detour_install(hl_detour *detour, uintptr_t function, bool is_running);
/* Whether its jump is still there, which must be readable. A library that is opened again has lost it. */
bool hl_detour_is_installed(const hl_detour *detour);
/* Runs the function on these arguments, of which `stack_words` are on the stack. */
uint64_t hl_detour_call(const hl_detour *detour, const hl_arguments *arguments, size_t stack_words);
