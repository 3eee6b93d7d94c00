/* hlive-dwarf.so: the one file that calls libdw. */
#include "monitor/relay/module_lines.h"
#include "proto/base/strings.h"

#include <elfutils/libdw.h>
#include <libelf.h>
#include <stdlib.h>

static bool names_statement(Dwarf_Files *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *path = dwarf_filesrc(files, i, NULL, NULL);
        if (path && hl_ends_with(path, ".stmt"))
            return true;
    }
    return false;
}

static void add_rows(Dwarf_Lines *lines, size_t count, hl_row_taker *add, void *context) {
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        int line;
        bool ends;
        if (dwarf_lineaddr(row, &address) == 0 && dwarf_lineno(row, &line) == 0 &&
            dwarf_lineendsequence(row, &ends) == 0)
            add(context, address, line, ends ? NULL : dwarf_linesrc(row, NULL, NULL));
    }
}

const char *hl_dwarf_read_lines(const void *file, size_t size, hl_row_taker *add, void *context) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file, size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    int status = dwarf ? 0 : -1;
    Dwarf_CU *unit = NULL;
    for (Dwarf_Off offset = 0; status == 0;) {
        Dwarf_Files *files;
        Dwarf_Lines *lines;
        size_t file_count, line_count;
        status = dwarf_next_lines(dwarf, offset, &offset, &unit, &files, &file_count, &lines, &line_count);
        if (status == 0 && names_statement(files, file_count))
            add_rows(lines, line_count, add, context);
    }
    const char *failure = status >= 0 ? NULL : elf ? dwarf_errmsg(-1) : elf_errmsg(-1);
    dwarf_end(dwarf);
    elf_end(elf);
    return failure;
}
