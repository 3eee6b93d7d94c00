/* The JIT of later Halides names only a pipeline's entry points. Where there is no listing to find its tasks by, they
 * are the functions whose addresses the code takes, and they lie in the statement's order. */
#pragma once

#include "monitor/pipeline/code/places.h"

/* Adds their symbols, if there are as many such functions as the statement has tasks. */
void hl_name_tasks(const hl_places *places);
