#include "proto/os/elf.h"

#include "tests/unit/support/test.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A module with one import, "b", and one export, "a". */
typedef struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Dyn dynamic[4];
    Elf64_Sym symbols[3];
    uint32_t hash[6];
    char strings[8];
} image;

static const image IMAGE = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
               .e_phoff = offsetof(image, segments),
               .e_phnum = 2},
    .segments = {{.p_type = PT_LOAD}, {.p_type = PT_DYNAMIC, .p_vaddr = offsetof(image, dynamic)}},
    .dynamic = {{DT_SYMTAB, {offsetof(image, symbols)}},
                {DT_STRTAB, {offsetof(image, strings)}},
                {DT_GNU_HASH, {offsetof(image, hash)}}},
    .symbols = {{0}, {.st_name = 1}, {.st_name = 3, .st_shndx = 1, .st_value = 7}},
    .hash = {1, 2, 0, 0, 2, (5381 * 33 + 'a') | 1},
    .strings = "\0b\0a",
};

static hl_elf_tables tables_at(int fd, uint64_t start) {
    Elf64_Ehdr header;
    Elf64_Phdr dynamic;
    bool found = hl_elf_find_segment(fd, start, PT_DYNAMIC, &header, &dynamic) && dynamic.p_type == PT_DYNAMIC;
    return found ? hl_elf_read_tables(fd, start, &dynamic) : (hl_elf_tables){.fd = fd};
}

static int file_of(const image *bytes, size_t size) {
    int fd = memfd_create("elf", MFD_CLOEXEC);
    assert_int_equal(write(fd, bytes, size), size);
    return fd;
}

static void symbols_are_where_the_loader_finds_them(void **state) {
    (void)state;
    void *libc = dlopen("libc.so.6", RTLD_NOW), *function = dlsym(libc, "getppid");
    Dl_info about;
    assert_true(dladdr(function, &about));
    const int fds[] = {HL_ELF_OWN_MEMORY, open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
    for (size_t i = 0; i < 2; i++) {
        hl_elf_tables tables = tables_at(fds[i], (uintptr_t)about.dli_fbase);
        Elf64_Sym symbol;
        assert_true(hl_elf_hashed_symbol(&tables, "getppid", &symbol));
        assert_ptr_equal((char *)about.dli_fbase + symbol.st_value, function);
        assert_false(hl_elf_hashed_symbol(&tables, "getppi", &symbol));
        assert_true(hl_elf_unhashed_symbol(&tables, "_rtld_global", &symbol));
        assert_int_equal(symbol.st_shndx, SHN_UNDEF);
    }
    close(fds[1]);
    dlclose(libc);
}

static void a_system_v_table_has_all_symbols(void **state) {
    (void)state;
    image old = IMAGE;
    old.dynamic[2].d_tag = DT_HASH;
    old.hash[1] = 3;
    hl_elf_tables tables = tables_at(HL_ELF_OWN_MEMORY, (uintptr_t)&old);
    Elf64_Sym symbol;
    assert_int_equal(hl_elf_hashed_symbol(&tables, "a", &symbol), 0);
    assert_int_equal(hl_elf_unhashed_symbol(&tables, "a", &symbol), 2);
    assert_int_equal(hl_elf_unhashed_symbol(&tables, "b", &symbol), 1);
    assert_int_equal(hl_elf_unhashed_symbol(&tables, "ab", &symbol), 0);
}

static void a_file_that_is_cut_short_gives_nothing(void **state) {
    (void)state;
    for (size_t size = 0; size <= sizeof IMAGE; size++) {
        int fd = file_of(&IMAGE, size);
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        Elf64_Sym symbol;
        assert_int_equal(hl_elf_find_segment(fd, 0, PT_INTERP, &header, &segment) && segment.p_type == PT_NULL,
                         size >= offsetof(image, dynamic));
        hl_elf_tables tables = tables_at(fd, 0);
        assert_int_equal(hl_elf_hashed_symbol(&tables, "a", &symbol), size > offsetof(image, strings) + 4 ? 2 : 0);
        close(fd);
    }
}

static void a_damaged_file_gives_no_name_that_it_lacks(void **state) {
    (void)state;
    for (size_t at = 0; at < sizeof IMAGE; at++)
        for (int byte = 0; byte <= 0xff; byte += 0xff) {
            image damaged = IMAGE;
            memset((char *)&damaged + at, byte, 1);
            int fd = file_of(&damaged, sizeof damaged);
            hl_elf_tables tables = tables_at(fd, 0);
            Elf64_Sym symbol;
            assert_false(hl_elf_hashed_symbol(&tables, "ab", &symbol));
            assert_false(hl_elf_unhashed_symbol(&tables, "ab", &symbol));
            close(fd);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_where_the_loader_finds_them),
        cmocka_unit_test(a_system_v_table_has_all_symbols),
        cmocka_unit_test(a_file_that_is_cut_short_gives_nothing),
        cmocka_unit_test(a_damaged_file_gives_no_name_that_it_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
