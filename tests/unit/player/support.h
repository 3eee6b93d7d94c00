/* What the player's tests share. */
#pragma once

#include "monitor/player/player.h"
#include "tests/unit/player/script.h"
#include "tests/unit/support/test.h"

#include <unistd.h>

/* These tests also run under ThreadSanitizer (tests/unit/races), where they are twenty times slower. There, a test that
 * does the same with many inputs takes every fifth. */
#ifdef HL_TEST_TSAN
enum { ROUND_STEP = 5 };
#else
enum { ROUND_STEP = 1 };
#endif

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        hl_error error;                                                                                                \
        if (!(call))                                                                                                   \
            fail_msg("%s", error.message);                                                                             \
    } while (0)

/* Polls for a minute at the most. */
#define EVENTUALLY(condition)                                                                                          \
    for (int tries = 0; !(condition); tries++, usleep(1000))                                                           \
    assert_true(tries < 60000)

hl_player *open_player(hl_source *source, hl_player_options options);
/* Paused, with all read. */
hl_player *open_and_read(hl_source *source, hl_player_options options);
/* Waits until the cursor rests, and returns where. */
uint64_t settle(hl_player *player);
bool has_message(hl_player *player, const char *part);

/* An .xz file, unpacked. */
hl_source *open_packed(const char *path);

/* Of all that a view could show: figures, elements, edges and open scopes. */
uint64_t digest(const hl_model *model, const hl_stream *stream);
uint64_t player_digest(hl_player *player);
/* Plays the source with no player, and closes it. Replaces each of the rising positions with the digest there. */
void digest_by_playing(hl_source *source, uint64_t *positions, size_t count);
/* Likewise. */
uint64_t count_packets(hl_source *source);
