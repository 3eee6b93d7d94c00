#include "monitor/relay/module_lines.h"

#include "proto/base/strings.h"
#include "proto/os/pid.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool may_name_statement(const hl_image *image) {
    Elf64_Shdr names, section;
    const char *text = hl_image_section(image, image->header.e_shstrndx, &names)
                           ? (const char *)hl_image_file_bytes(image, names.sh_offset, names.sh_size)
                           : NULL;
    for (size_t i = 0; text && hl_image_section(image, i, &section); i++) {
        /* DWARF 5 keeps the files' names in .debug_line_str. */
        const size_t length = strlen(".debug_line");
        const uint8_t *bytes = hl_image_file_bytes(image, section.sh_offset, section.sh_size);
        if (bytes && section.sh_name + length < names.sh_size &&
            memcmp(text + section.sh_name, ".debug_line", length) == 0 &&
            (section.sh_flags & SHF_COMPRESSED || memmem(bytes, section.sh_size, ".stmt", sizeof ".stmt")))
            return true;
    }
    return false;
}

static void add_row(void *context, uint64_t address, int line, const char *path) {
    hl_line_rows *rows = context;
    bool is_statement = path && hl_ends_with(path, ".stmt");
    if (is_statement && (!rows->paths.count || strcmp(rows->paths.items[rows->paths.count - 1], path) != 0))
        HL_PUSH(rows->paths, hl_strdup(path));
    HL_PUSH(rows->rows,
            (hl_line_row){address, is_statement ? HL_MAX(line, 0) : 0, is_statement ? rows->paths.count - 1 : 0});
}

void hl_line_rows_read(hl_line_rows *rows, const hl_image *image) {
    if (!may_name_statement(image))
        return;
    char *program = realpath(HL_OWN_PROGRAM, NULL);
    char *path =
        hl_format("%.*s/" HL_DWARF_PART, program ? (int)(strrchr(program, '/') - program) : 0, program ? program : "");
    void *part = dlopen(path, RTLD_NOW), *function = part ? dlsym(part, "hl_dwarf_read_lines") : NULL;
    const char *failure =
        function ? ((hl_dwarf_reader *)(uintptr_t)function)(image->file, image->size, add_row, rows) : dlerror();
    rows->failure = failure ? hl_strdup(failure) : NULL;
    free(path);
    free(program);
}

void hl_line_rows_fini(hl_line_rows *rows) {
    for (size_t i = 0; i < rows->paths.count; i++)
        free(rows->paths.items[i]);
    free(rows->paths.items);
    free(rows->rows.items);
    free(rows->failure);
    *rows = (hl_line_rows){0};
}
