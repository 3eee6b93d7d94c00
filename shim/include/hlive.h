/* hlive's C interface for a traced program: marks on the timeline, and pausing of the recording. Link with libhlive.
 * Every function may be called from any thread, but not from a signal handler. With nobody watching they do nothing. */
#ifndef HLIVE_H
#define HLIVE_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Labels this moment, such as "frame 12". The first 1023 bytes are copied. */
void hlive_mark(const char *text);

/* Between these, no thread of the process is recorded, and what it emits is not counted as lost. Pairs nest. */
void hlive_pause(void);
void hlive_resume(void);

/* For a program that starts its own recorder or viewer, as `hlive record -p PID` or `hlive attach PID`.
 *
 * hlive_listen makes the process one that can be attached to, even before it has run any Halide. It returns NULL, or
 * why it cannot. hlive_wait waits up to `milliseconds` for somebody to be watching, and returns 1 if so, else 0.
 * hlive_leave ends the watching: the recorder gets all that was emitted so far, and finishes as if the process had. */
const char *hlive_listen(void);
int hlive_wait(int milliseconds);
void hlive_leave(void);

/* How many traced pipeline runs the process has begun, watched or not. Only differences mean anything: it may wrap. */
unsigned long hlive_runs(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
