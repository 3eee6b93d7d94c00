#pragma once

/* Runs doubled(x) = 2 * source(x) over `size` elements, in tasks of eight if `parallel`. Exits if the result is wrong.
 */
void run_pipeline(int size, int parallel);

/* If set, it is called just before each source(x) is stored. */
extern void (*on_visit)(int x);
/* If not 0, the library's destructor makes a run of this size. */
extern int size_at_exit;
