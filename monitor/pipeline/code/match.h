/* Which instruction of the machine code is which of the listing. The two are the same for AOT code. JIT code is
 * compiled apart from its listing, perhaps for another code model, and may have no symbols. */
#pragma once

#include "monitor/pipeline/code/listing.h"

typedef struct hl_code_match {
    int *listed; /* For each of the map's instructions: the listing's, or -1. */
    int *block;  /* Likewise; one that is not in the listing has its neighbours'. */
    bool is_jit;
} hl_code_match;

/* Fails, with what is unlike, if the listing is not of this code. Either way, finish with hl_match_fini. */
bool hl_match_listing(hl_code_match *match, const hl_code_map *map, const hl_listing *listing, hl_error *error);
void hl_match_fini(hl_code_match *match);
