#include "monitor/relay/modules.h"

#include "proto/base/map.h"
#include "proto/binary/pipelines.h"
#include "proto/os/pid.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_module(hl_mapped_module *module) {
    if (!module)
        return;
    if (module->image.file)
        munmap((void *)module->image.file, module->image.size);
    free(module->functions.items);
    free(module->frameless.items);
    free(module->path);
    free(module);
}

void hl_modules_fini(hl_modules *modules) {
    for (size_t i = 0; i < modules->mapped.count; i++)
        free_module(modules->mapped.items[i]);
    free(modules->mapped.items);
    *modules = (hl_modules){0};
}

/* Pages that a hook has written to may be listed apart, and are joined again here. */
static bool add_mapping(void *context, const hl_pid_mapping *mapping) {
    hl_modules *modules = context;
    if (!mapping->is_code)
        return false;
    hl_mapped_module *last = modules->mapped.count ? modules->mapped.items[modules->mapped.count - 1] : NULL;
    if (last && last->end == mapping->start && last->offset + (last->end - last->start) == mapping->offset &&
        strcmp(last->path, mapping->path) == 0) {
        last->end = mapping->end;
        return false;
    }
    hl_mapped_module found = {mapping->start, mapping->end, mapping->offset, hl_strdup(mapping->path),
                              .inode = mapping->inode};
    HL_PUSH(modules->mapped, hl_memdup(&found, sizeof found));
    return false;
}

void hl_modules_scan(hl_modules *modules, int32_t pid) {
    hl_modules now = {0};
    hl_pid_find_mapping(pid, add_mapping, &now);
    /* One that ends meanwhile gives a part of its list. */
    if (!now.mapped.count || (modules->mapped.count && !hl_pid_runs(pid))) {
        hl_modules_fini(&now);
        return;
    }
    for (size_t i = 0, k = 0; i < modules->mapped.count; i++) {
        hl_mapped_module *old = modules->mapped.items[i];
        while (k < now.mapped.count && now.mapped.items[k]->start < old->start)
            k++;
        hl_mapped_module *new = k < now.mapped.count ? now.mapped.items[k] : NULL;
        if (new &&new->start == old->start &&new->end == old->end &&new->inode == old->inode) {
            modules->mapped.items[i] = new;
            now.mapped.items[k] = old;
        }
    }
    hl_modules_fini(modules);
    *modules = now;
}

hl_mapped_module *hl_modules_find(const hl_modules *modules, uint64_t address) {
    for (size_t low = 0, high = modules->mapped.count; low < high;) {
        size_t middle = (low + high) / 2;
        hl_mapped_module *module = modules->mapped.items[middle];
        if (address < module->start)
            high = middle;
        else if (address >= module->end)
            low = middle + 1;
        else
            return module;
    }
    return NULL;
}

/* Takes over `path`. With `must_match`, the file must have the mapping's inode, which not every file system reports. */
static bool map_file(hl_mapped_module *module, char *path, bool must_match) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (fd < 0)
        return false;
    struct stat status;
    bool fits = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (!must_match || status.st_ino == module->inode);
    void *file = fits ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (file != MAP_FAILED && !hl_image_init(&module->image, file, (size_t)status.st_size)) {
        munmap(file, (size_t)status.st_size);
        module->image = (hl_image){0};
    }
    return module->image.file;
}

static void take_build_id(void *context, uint32_t type, const char *bytes, size_t size) {
    if (type == NT_GNU_BUILD_ID) /* With its owner's name, as in shim/hook/hook.c. */
        *(uint64_t *)context = hl_hash(bytes - sizeof ELF_NOTE_GNU, size + sizeof ELF_NOTE_GNU) | 1;
}

bool hl_mapped_open(hl_mapped_module *module, int32_t pid) {
    if (module->was_opened || *module->path != '/')
        return module->image.file;
    module->was_opened = true;
    /* The process may have another root folder, and its executable may have been replaced. */
    if (!map_file(module, hl_format("%s%s", hl_pid_path(pid, "root").text, module->path), false) &&
        !map_file(module, hl_strdup(module->path), false) &&
        !map_file(module, hl_strdup(hl_pid_path(pid, "exe").text), true))
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0; hl_image_segment(&module->image, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            module->offset < segment.p_offset + segment.p_filesz &&
            segment.p_offset < module->offset + (module->end - module->start))
            module->base = module->start - module->offset + segment.p_offset - segment.p_vaddr;
    hl_image_notes(&module->image, ELF_NOTE_GNU, take_build_id, &module->identity);
    return true;
}

/* Of several names for one function, the last is the one that people know: with the fewest underscores in front. */
static int compare_functions(const void *left, const void *right) {
    const hl_function *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    size_t hidden_a = strspn(a->name, "_"), hidden_b = strspn(b->name, "_");
    if (hidden_a != hidden_b)
        return hidden_a > hidden_b ? -1 : 1;
    return strlen(a->name) != strlen(b->name) ? (strlen(a->name) > strlen(b->name) ? -1 : 1) : strcmp(a->name, b->name);
}

static void add_frameless(void *context, uint64_t start, uint64_t end, bool is_function) {
    hl_functions *stretches = context;
    if (!is_function && end - start >= 16) /* Less is only padding. */
        HL_PUSH(*stretches, (hl_function){start, end - start, NULL});
}

const hl_functions *hl_mapped_functions(hl_mapped_module *module) {
    if (module->has_symbols)
        return &module->functions;
    module->has_symbols = true;
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; hl_image_symbol(&module->image, i, &symbol, &name); i++)
        if (hl_is_function(&symbol))
            HL_PUSH(module->functions, (hl_function){symbol.st_value, symbol.st_size, name});
    if (module->functions.count)
        qsort(module->functions.items, module->functions.count, sizeof *module->functions.items, compare_functions);
    if (module->has_halide)
        hl_image_walk_code(&module->image, add_frameless, &module->frameless);
    return &module->functions;
}

static const hl_function *holder(const hl_functions *functions, uint64_t address) {
    size_t low = 0;
    for (size_t high = functions->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (functions->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - functions->items[low - 1].address < functions->items[low - 1].size
               ? &functions->items[low - 1]
               : NULL;
}

const hl_function *hl_mapped_function_at(hl_mapped_module *module, uint64_t address) {
    return holder(hl_mapped_functions(module), address - module->base);
}

bool hl_mapped_is_frameless(hl_mapped_module *module, uint64_t address) {
    hl_mapped_functions(module);
    return holder(&module->frameless, address - module->base);
}

/* The two integers in its data that shim/hook/stripped.c goes by, and then a message of its own. */
static bool has_stripped_runtime(const hl_image *image) {
    static const uint8_t MARKER[] = {0xff, 0xff, 0xff, 0xff, 1, 0, 0, 0};
    static const char MESSAGE[] = "Could not write to trace file";
    bool has_marker = false;
    Elf64_Phdr segment;
    for (size_t i = 0; !has_marker && hl_image_segment(image, i, &segment); i++) {
        const uint8_t *bytes = hl_image_file_bytes(image, segment.p_offset, segment.p_filesz);
        has_marker = bytes && segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
                     memmem(bytes, segment.p_filesz, MARKER, sizeof MARKER);
    }
    return has_marker && memmem(image->file, image->size, MESSAGE, strlen(MESSAGE));
}

bool hl_mapped_may_have_halide(const hl_mapped_module *module) {
    static const char STOCK_TRACE[] = "halide_default_trace";
    const hl_image *image = &module->image;
    uint64_t size;
    /* The compiler has the runtime's names, and the autoschedulers' pipelines are not the user's. */
    if (!image->file || strstr(module->path, "/libHalide.") || strstr(module->path, "libautoschedule_"))
        return false;
    return hl_uses_runtime(image) || hl_carries_texts(image) ||
           (image->is_stripped ? has_stripped_runtime(image)
                               : hl_image_find(image, STOCK_TRACE, strlen(STOCK_TRACE), &size));
}
