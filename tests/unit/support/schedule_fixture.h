/* The pipelines of tests/e2e/programs/fixes/pipelines.py, as tests/fixtures/funcs/make.sh captured them. */
#pragma once

#include "monitor/pipeline/schedule/schedule.h"

/* The text of a file in that folder. The caller frees it. */
char *funcs_fixture_text(const char *folder, const char *name, const char *extension);
/* Takes over both texts, either of which may be NULL. */
hl_code_map *funcs_fixture_map(char *funcs, char *stmt);
/* Shapes are as in "src=41,26 blur=37,24". */
hl_schedule *funcs_fixture(const char *folder, const char *name, const char *shapes);
const hl_sched_func *fixture_func(const hl_schedule *schedule, const char *name);
