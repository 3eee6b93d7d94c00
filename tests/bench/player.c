/* Plays a program at full speed, or has a file read and indexed with the cursor at rest, as the window does. Then seeks
 * about. Prints the oldest and newest positions, the seconds until the first seek, and the slowest seek's seconds.
 * With --end it seeks to a file's end as soon as it is open, and prints that position and the seconds until then.
 * Usage: bench-player [--end] FILE | bench-player -- PROGRAM ARGS */
#include "monitor/player/player.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/source/file.h"
#include "monitor/text/text.h"
#include "proto/os/clock.h"
#include "tests/unit/support/test.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SEEKS = 40 };

static bool seek_to_end(hl_player *player, uint64_t start, hl_error *error) {
    hl_player_seek(player, UINT64_MAX);
    if (!hl_player_wait(player, error))
        return false;
    printf("%" PRIu64 " %.6f\n", hl_player_get_status(player).position, (double)(hl_now() - start) / HL_SECOND);
    return true;
}

static bool seek_about(hl_player *player, uint64_t start, hl_error *error) {
    if (!hl_player_wait(player, error) || !hl_player_wait_read(player, error))
        return false;
    for (hl_player_status now; now = hl_player_get_status(player), !now.live && now.progress < 1;)
        usleep(10000);
    double playing = (double)(hl_now() - start) / HL_SECOND;
    hl_player_status status = hl_player_get_status(player);
    hl_player_pause(player);
    uint64_t seed = 1, slowest = 0;
    for (int i = 0; i < SEEKS; i++) {
        /* The first three go from end to end. */
        uint64_t span = status.newest - status.oldest, asked = hl_now();
        uint64_t target = status.oldest + (i >= 3 ? test_random(&seed) % span : i % 2 ? 1 : span - 1);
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
    bool live = argc > 2 && strcmp(argv[1], "--") == 0, to_end = argc == 3 && strcmp(argv[1], "--end") == 0;
    hl_launch *launch = live ? hl_launch_start(&(hl_launch_options){.argv = argv + 2}, &source, &error) : NULL;
    if (argc == 2 || to_end)
        source = hl_file_open(argv[argc - 1], false, &error);
    hl_player *player =
        source ? hl_player_open(source, &(hl_player_options){.speed = INFINITY, .paused = !launch}, &error) : NULL;
    bool ok = player && (to_end ? seek_to_end : seek_about)(player, start, &error);
    if (player)
        hl_player_close(player);
    if ((launch && hl_launch_finish(launch) != HL_EXIT_OK) || !ok) {
        hl_say("%s", error.message);
        return 1;
    }
    return 0;
}
