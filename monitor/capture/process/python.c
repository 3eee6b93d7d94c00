#include "monitor/capture/process/python.h"

#include "monitor/capture/process/program.h"
#include "monitor/parts.h"
#include "proto/base/alloc.h"
#include "proto/os/linux.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Writes the real interpreter and the package's folder to descriptor 3, each ending in NUL. It does not import Halide,
 * which is slow, or look in the current folder, which -c puts on the path as "". A folder that is merely called halide
 * has no origin. */
static const char probe[] = "import sys\n"
                            "sys.path = [folder for folder in sys.path if folder]\n"
                            "import importlib.util, os\n"
                            "spec = importlib.util.find_spec('halide')\n"
                            "if spec and spec.origin:\n"
                            "    for path in sys.executable, (spec.submodule_search_locations or [''])[0]:\n"
                            "        os.write(3, os.fsencode(path) + bytes(1))\n";
enum { PROBE_DESCRIPTOR = 3 };

static bool ask(hl_python *python, const char *interpreter) {
    int answer = hl_memory_file();
    if (answer < 0)
        return false;
    const hl_redirect *redirects = HL_REDIRECTS({PROBE_DESCRIPTOR, answer}, {STDOUT_FILENO, HL_NULL_DEVICE});
    char *argv[] = {(char *)interpreter, "-c", (char *)probe, NULL}, paths[2 * PATH_MAX + 2] = "";
    pid_t pid;
    hl_error ignored;
    bool found = hl_program_start(argv, environ, redirects, &pid, &ignored) && hl_program_wait(pid) == 0 &&
                 pread(answer, paths, sizeof paths - 2, 0) > 0;
    close(answer);
    const char *package = paths + strlen(paths) + 1;
    if (found)
        *python = (hl_python){hl_strdup(paths), *package ? hl_strdup(package) : NULL};
    return found;
}

/* Shortens an absolute path to the top of the environment that it names; false if it names none. */
static bool cut_to_environment(char *path) {
    char *packages = strstr(path, "/site-packages/");
    if (packages) {
        *packages = 0;
        dirname(dirname(path)); /* Of TOP/lib/python3.N. */
        return true;
    }
    char *parts = strstr(path, "/lib/hlive");
    if (parts && strcmp(parts, "/lib/hlive") == 0)
        *parts = 0; /* CMake installed hlive into it. */
    char *settings = hl_format("%s/pyvenv.cfg", path);
    bool is_virtual = access(settings, F_OK) == 0;
    free(settings);
    return is_virtual;
}

bool hl_python_find_in(hl_python *python, const char *folder) {
    *python = (hl_python){0};
    char *top = folder ? realpath(folder, NULL) : NULL;
    char *interpreter = top && cut_to_environment(top) ? hl_format("%s/bin/python3", top) : NULL;
    bool found = interpreter && ask(python, interpreter);
    free(interpreter);
    free(top);
    return found;
}

bool hl_python_find(hl_python *python) {
    hl_error unused;
    char *own_folder = hl_find_part(".", &unused);
    bool found = hl_python_find_in(python, getenv("VIRTUAL_ENV")) || hl_python_find_in(python, own_folder) ||
                 ask(python, "python3");
    free(own_folder);
    return found;
}

void hl_python_fini(hl_python *python) {
    free(python->interpreter);
    free(python->package);
    *python = (hl_python){0};
}
