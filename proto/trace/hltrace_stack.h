/* The call stacks of one run in a 28-byte file, which names neither a packet's thread nor its innermost scope.
 *
 * It keeps the tips: the scopes in which some thread is thought to be. A serial run has one, and every answer is sure.
 * A second appears when a scope begins somewhere that its like did not begin before, and that is how threads show. A
 * packet then goes to a tip inside its parent; where the tips that fit produce different Funcs, it is HL_GUESSED. */
#pragma once

#include "proto/trace/stream.h"

typedef struct hl_stacks hl_stacks;

/* A scope to open again. */
typedef struct hl_reopening {
    hl_event begin;
    int32_t outer_id; /* Its outer scope, if that is opened again too; otherwise `begin.scope` is. */
    int32_t *coords;
} hl_reopening;

hl_stacks *hl_stacks_new(void);
void hl_stacks_free(hl_stacks *stacks);

/* In both, `scope` is the packet's parent on entry, and its innermost scope on return. The first returns whether it
 * has changed what the answer to another access would be. */
bool hl_stacks_place_access(hl_stacks *stacks, hl_event *access);
void hl_stacks_place_begin(hl_stacks *stacks, hl_event *begin);
/* Whether placing an access of that Func and parent would leave the stacks as they are. */
bool hl_stacks_are_settled(const hl_stacks *stacks, uint32_t name, const hl_scope *parent);

/* After the stream has had the event. */
void hl_stacks_opened(hl_stacks *stacks, const hl_event *begin);
/* Whether `scope`, which was closed along with `ended`, may be another thread's, and still open. */
bool hl_stacks_may_outlive(const hl_stacks *stacks, const hl_scope *scope, const hl_scope *ended);
void hl_stacks_closed(hl_stacks *stacks, const hl_stream *stream, const hl_scope *ended);
