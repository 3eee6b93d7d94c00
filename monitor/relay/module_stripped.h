/* The functions of a pipeline that has no symbols. x86-64 only. */
#pragma once

#include "monitor/relay/modules.h"
#include "proto/binary/pipelines.h"

/* Adds its tasks, by address, and then its own function. They have no names. */
void hl_stripped_functions(const hl_image *image, const hl_found_pipeline *pipeline, hl_functions *functions);
/* For a module in which no pipeline can be found: adds the functions that look like a pipeline's all the same. */
void hl_stripped_candidates(const hl_image *image, hl_functions *functions);
