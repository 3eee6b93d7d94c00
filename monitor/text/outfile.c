#include "monitor/text/outfile.h"

FILE *hl_outfile_open(const char *path, hl_error *error) {
    FILE *file = fopen(path, "wbe");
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
