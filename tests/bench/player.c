/* Plays a program or a file at full speed, as the window does, then seeks about in it. Prints the oldest and newest
 * positions, the seconds
 * that playing took, and the slowest seek's seconds. Usage: bench-player FILE | bench-player -- PROGRAM ARGS */
#include "monitor/player/player.h"
#include "monitor/launch/launch.h"
#include "monitor/source/file.h"
#include "monitor/text/text.h"
#include "proto/clock.h"
#include "tests/unit/support/test.h"

#include <inttypes.h>
#include <math.h>

enum { SEEKS = 40 };

static bool measure(hl_player *player, uint64_t start, hl_error *error) {
    if (!hl_player_wait(player, error))
        return false;
    double playing = (double)(hl_now() - start) / HL_SECOND;
    hl_player_status status = hl_player_get_status(player);
    hl_player_pause(player);
    uint64_t seed = 1, slowest = 0;
    for (int i = 0; i < SEEKS; i++) {
        uint64_t target = status.oldest + test_random(&seed) % (status.newest - status.oldest), asked = hl_now();
        hl_player_seek(player, target);
        if (!hl_player_wait(player, error))
            return false;
        uint64_t taken = hl_now() - asked;
        slowest = HL_MAX(slowest, taken);
        if (hl_player_get_status(player).position != target)
            return hl_fail(error, "a seek to %" PRIu64 " ended elsewhere", target);
    }
    printf("%" PRIu64 " %" PRIu64 " %.6f %.6f\n", status.oldest, status.newest, playing, (double)slowest / HL_SECOND);
    return true;
}

int main(int argc, char **argv) {
    hl_error error = {""};
    hl_source *source = NULL;
    uint64_t start = hl_now();
    hl_launch *launch = argc > 2 ? hl_launch_start(&(hl_launch_options){.argv = argv + 2}, &source, &error) : NULL;
    if (argc == 2)
        source = hl_file_open(argv[1], false, &error);
    hl_player *player = source ? hl_player_open(source, &(hl_player_options){.speed = INFINITY}, &error) : NULL;
    bool ok = player && measure(player, start, &error);
    if (player)
        hl_player_close(player);
    if ((launch && hl_launch_finish(launch) != HL_EXIT_OK) || !ok) {
        hl_say("%s", error.message);
        return 1;
    }
    return 0;
}
