#include "monitor/text/outfile.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool hl_is_stdout(const char *path) {
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/fd/1") == 0;
}

FILE *hl_outfile_open(const char *path, hl_error *error) {
    /* Opening it anew would empty a file that the shell appends to. */
    FILE *file = hl_is_stdout(path) ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "wb") : fopen(path, "wbe");
    if (!file)
        hl_fail_errno(error, "cannot write %s", path);
    return file;
}

bool hl_outfile_close(FILE *file, const char *path, hl_error *error) {
    bool written = !ferror(file);
    written &= fclose(file) == 0;
    return written || hl_fail_errno(error, "cannot write %s", path);
}

bool hl_outfile_write(const char *path, const char *text, hl_error *error) {
    FILE *file = hl_outfile_open(path, error);
    if (file)
        fputs(text, file);
    return file && hl_outfile_close(file, path, error);
}
