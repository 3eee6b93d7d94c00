/* Writes an animation by piping frames to ffmpeg. The file appears, in place of any other, only once it is whole. */
#pragma once

#include "monitor/export/image/colour.h"
#include "proto/base/error.h"

typedef enum hl_movie_format { HL_MOVIE_GIF, HL_MOVIE_MP4 } hl_movie_format;

typedef struct hl_movie hl_movie;

/* Fails if ffmpeg is not on the PATH. An MP4 of an odd size is padded by a pixel. */
hl_movie *hl_movie_start(const char *path, hl_movie_format format, int width, int height, int frames_a_second,
                         hl_error *error);
/* False if ffmpeg has stopped; hl_movie_finish then says why. */
bool hl_movie_add(hl_movie *movie, const hl_colour *pixels);
/* Each frees the movie. */
bool hl_movie_finish(hl_movie *movie, hl_error *error);
void hl_movie_abandon(hl_movie *movie);
