#include "monitor/export/image/movie.h"

#include "proto/base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct hl_movie {
    char *path, *draft;
    size_t frame_bytes;
    int input; /* A socket, so that a write to an ffmpeg that has gone raises no SIGPIPE. */
    pid_t ffmpeg;
    bool stopped;
};

static void release(hl_movie *movie) {
    unlink(movie->draft);
    free(movie->draft);
    free(movie->path);
    free(movie);
}

/* Returns an errno. */
static int spawn(hl_movie *movie, hl_movie_format format, int width, int height, int frames_a_second) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    char size[32], rate[16];
    snprintf(size, sizeof size, "%dx%d", width, height);
    snprintf(rate, sizeof rate, "%d", frames_a_second);
    /* "file:" keeps a name with a dash or a colon in it from being taken for an option or a protocol. */
    char *output = hl_format("file:%s", movie->draft);
    bool gif = format == HL_MOVIE_GIF;
    char *filter = gif ? "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"
                       : "pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p";
    // clang-format off
    char *argv[] = {"ffmpeg", "-nostdin", "-loglevel", "error", "-y",
                    "-f", "rawvideo", "-pixel_format", "bgr0", "-video_size", size, "-framerate", rate, "-i", "pipe:0",
                    "-vf", filter, "-f", gif ? "gif" : "mp4", output, NULL};
    // clang-format on
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    int failure = posix_spawnp(&movie->ffmpeg, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(output);
    close(ends[1]);
    if (failure)
        close(ends[0]);
    movie->input = ends[0];
    return failure;
}

hl_movie *hl_movie_start(const char *path, hl_movie_format format, int width, int height, int frames_a_second,
                         hl_error *error) {
    hl_movie *movie = hl_alloc(1, sizeof *movie);
    movie->path = hl_strdup(path);
    movie->draft = hl_format("%s.%d.part", path, (int)getpid());
    movie->frame_bytes = (size_t)width * (size_t)height * sizeof(hl_colour);
    int draft = open(movie->draft, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (draft < 0) {
        hl_fail_errno(error, "cannot write %s", path);
        release(movie);
        return NULL;
    }
    close(draft);
    errno = spawn(movie, format, width, height, frames_a_second);
    if (errno == 0)
        return movie;
    if (errno == ENOENT)
        hl_fail(error,
                "writing %s needs ffmpeg, which is not on the PATH. Install it (on Debian: apt install ffmpeg), "
                "or write a .png, which needs nothing",
                path);
    else
        hl_fail_errno(error, "cannot start ffmpeg");
    release(movie);
    return NULL;
}

bool hl_movie_add(hl_movie *movie, const hl_colour *pixels) {
    for (size_t done = 0; done < movie->frame_bytes && !movie->stopped;) {
        ssize_t sent = send(movie->input, (const char *)pixels + done, movie->frame_bytes - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else
            movie->stopped = errno != EINTR;
    }
    return !movie->stopped;
}

static bool ended_well(hl_movie *movie) {
    close(movie->input);
    int status = -1;
    while (waitpid(movie->ffmpeg, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 && !movie->stopped;
}

bool hl_movie_finish(hl_movie *movie, hl_error *error) {
    bool ok = ended_well(movie)
                  ? rename(movie->draft, movie->path) == 0 || hl_fail_errno(error, "cannot write %s", movie->path)
                  : hl_fail(error, "ffmpeg failed, so %s was not written", movie->path);
    release(movie);
    return ok;
}

void hl_movie_abandon(hl_movie *movie) {
    ended_well(movie);
    release(movie);
}
