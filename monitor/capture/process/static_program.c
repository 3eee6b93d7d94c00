#include "monitor/capture/process/static_program.h"
#include "proto/base/alloc.h"
#include "proto/os/elf.h"
#include "proto/ring/shim_note.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_program(const char *program) {
    if (strchr(program, '/'))
        return open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *search = getenv("PATH");
    char *folders = hl_strdup(search ? search : "/bin:/usr/bin"), *rest = folders;
    int fd = -1;
    bool found = false;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = hl_format("%s/%s", *folder ? folder : ".", program);
        struct stat about;
        found = stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
        fd = found ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        free(path);
    }
    free(folders);
    return fd;
}

static bool is_static(int fd) {
    Elf64_Ehdr header;
    Elf64_Phdr loader;
    return hl_elf_find_segment(fd, 0, PT_INTERP, &header, &loader) && loader.p_type == PT_NULL;
}

/* A static shell or emulator has no Halide, and what it starts may well take the shim. A shim whose
 * rings have another version is as good as none. */
static bool has_halide_and_no_shim(int fd) {
    static const char message[] = "Could not write to trace file";
    static const hl_shim_note note = HL_SHIM_NOTE;
    struct stat about;
    void *bytes = fstat(fd, &about) ? MAP_FAILED : mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    size_t size = (size_t)about.st_size;
    bool found = memmem(bytes, size, message, sizeof message - 1) && !memmem(bytes, size, &note, sizeof note);
    munmap(bytes, size);
    return found;
}

bool hl_program_needs_pipe(const char *program) {
    int fd = open_program(program);
    if (fd < 0)
        return false;
    bool needed = is_static(fd) && has_halide_and_no_shim(fd);
    close(fd);
    return needed;
}
