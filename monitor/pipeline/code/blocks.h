/* Gives the blocks of a listing their places, and its calls their lines.
 *
 * A block's name tells only where it begins: LLVM joins what follows to it, as far as the next branch. And many have no
 * name of Halide's. So each block is taken to cover the lines from the last named position on the way to it to the
 * first on the way from it, within the loop that LLVM says it is in. Its place is the innermost that holds all the
 * stores among those lines. */
#pragma once

#include "monitor/pipeline/code/listing.h"
#include "monitor/pipeline/code/places.h"

/* Fails, with what is unlike, if the statement is not the listing's. */
bool hl_place_blocks(hl_listing *listing, const hl_places *places, hl_error *error);
