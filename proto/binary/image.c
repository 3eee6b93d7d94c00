#include "proto/binary/image.h"

#include "proto/base/bytes.h"

enum { MAX_SEGMENTS = 64, MAX_STRING = 4096 };

const uint8_t *hl_image_file_bytes(const hl_image *image, uint64_t offset, uint64_t size) {
    return offset <= image->size && size <= image->size - offset ? image->file + offset : NULL;
}

/* By copying, since a damaged file's tables may lie at any alignment. */
static bool read_item(const hl_image *image, uint64_t table, uint64_t index, void *item, size_t size) {
    const uint8_t *bytes = hl_image_file_bytes(image, table + index * size, size);
    if (bytes)
        memcpy(item, bytes, size);
    return bytes;
}

bool hl_image_segment(const hl_image *image, size_t index, Elf64_Phdr *segment) {
    return index < HL_MIN(image->header.e_phnum, MAX_SEGMENTS) &&
           read_item(image, image->header.e_phoff, index, segment, sizeof *segment);
}

bool hl_image_section(const hl_image *image, size_t index, Elf64_Shdr *section) {
    return index < image->header.e_shnum && read_item(image, image->header.e_shoff, index, section, sizeof *section);
}

const uint8_t *hl_image_bytes(const hl_image *image, uint64_t address, size_t *available) {
    Elf64_Phdr segment;
    for (size_t i = 0; hl_image_segment(image, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
            hl_image_file_bytes(image, segment.p_offset, segment.p_filesz)) {
            *available = segment.p_filesz - into;
            return image->file + segment.p_offset + into;
        }
    }
    *available = 0;
    return NULL;
}

bool hl_image_read(const hl_image *image, uint64_t address, void *bytes, size_t size) {
    size_t available;
    const uint8_t *found = hl_image_bytes(image, address, &available);
    if (found && size <= available)
        memcpy(bytes, found, size);
    return found && size <= available;
}

const char *hl_image_string(const hl_image *image, uint64_t address) {
    size_t available;
    const uint8_t *found = address ? hl_image_bytes(image, address, &available) : NULL;
    return found && memchr(found, 0, HL_MIN(available, MAX_STRING)) ? (const char *)found : NULL;
}

static hl_image_symbols symbols_of(const hl_image *image, const Elf64_Shdr *table) {
    Elf64_Shdr text;
    const uint8_t *strings = hl_image_section(image, table->sh_link, &text) && text.sh_size
                                 ? hl_image_file_bytes(image, text.sh_offset, text.sh_size)
                                 : NULL;
    if (!strings || strings[text.sh_size - 1] || !hl_image_file_bytes(image, table->sh_offset, table->sh_size))
        return (hl_image_symbols){0};
    return (hl_image_symbols){table->sh_offset, table->sh_size / sizeof(Elf64_Sym), text.sh_offset, text.sh_size};
}

static void read_dynamic(hl_image *image, const Elf64_Phdr *dynamic) {
    Elf64_Dyn entry;
    for (size_t i = 0; read_item(image, dynamic->p_offset, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_RELA || entry.d_tag == DT_JMPREL)
            image->relocations[entry.d_tag == DT_JMPREL].address = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_RELASZ || entry.d_tag == DT_PLTRELSZ)
            image->relocations[entry.d_tag == DT_PLTRELSZ].count = entry.d_un.d_val / sizeof(Elf64_Rela);
        else if (entry.d_tag == DT_RELACOUNT)
            image->relative_count = entry.d_un.d_val;
    }
}

bool hl_image_init(hl_image *image, const void *file, size_t size) {
    *image = (hl_image){.file = file, .size = size};
    if (!file || !read_item(image, 0, 0, &image->header, sizeof image->header) ||
        memcmp(image->header.e_ident, ELFMAG, SELFMAG) != 0 || image->header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    Elf64_Shdr section;
    for (size_t i = 0; hl_image_section(image, i, &section); i++)
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            *(section.sh_type == SHT_SYMTAB ? &image->symbols : &image->dynamic_symbols) = symbols_of(image, &section);
    image->is_stripped = !image->symbols.count;
    if (image->is_stripped)
        image->symbols = image->dynamic_symbols;
    Elf64_Phdr segment;
    for (size_t i = 0; hl_image_segment(image, i, &segment); i++)
        if (segment.p_type == PT_DYNAMIC)
            read_dynamic(image, &segment);
    return true;
}

static bool symbol_in(const hl_image *image, const hl_image_symbols *table, size_t index, Elf64_Sym *symbol,
                      const char **name) {
    if (index >= table->count || !read_item(image, table->offset, index, symbol, sizeof *symbol))
        return false;
    *name = symbol->st_name < table->strings_size ? (const char *)image->file + table->strings_offset + symbol->st_name
                                                  : "";
    return true;
}

bool hl_image_symbol(const hl_image *image, size_t index, Elf64_Sym *symbol, const char **name) {
    return symbol_in(image, &image->symbols, index, symbol, name);
}

uint64_t hl_image_find(const hl_image *image, const char *name, size_t length, uint64_t *size) {
    Elf64_Sym symbol;
    const char *found;
    for (size_t i = 0; hl_image_symbol(image, i, &symbol, &found); i++) {
        if (hl_is_function(&symbol) && strncmp(found, name, length) == 0 && !found[length]) {
            *size = symbol.st_size;
            return symbol.st_value;
        }
    }
    return 0;
}

static bool relocation(const hl_image *image, size_t table, uint64_t index, Elf64_Rela *entry) {
    return index < image->relocations[table].count &&
           hl_image_read(image, image->relocations[table].address + index * sizeof *entry, entry, sizeof *entry);
}

/* Some linkers leave the value only in the relocation. All sort the relative ones, and put them first. */
uint64_t hl_image_pointer(const hl_image *image, uint64_t address) {
    uint64_t value = 0;
    hl_image_read(image, address, &value, sizeof value);
    Elf64_Rela entry;
    for (uint64_t low = 0, high = image->relative_count, middle; !value && low < high;) {
        if (!relocation(image, 0, middle = low + (high - low) / 2, &entry))
            break;
        if (entry.r_offset == address)
            return (uint64_t)entry.r_addend;
        if (entry.r_offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return value;
}

uint64_t hl_image_slot(const hl_image *image, const char *name) {
    Elf64_Rela entry;
    Elf64_Sym symbol;
    const char *found;
    for (size_t table = 2; table-- > 0;)
        for (uint64_t i = table ? 0 : image->relative_count; relocation(image, table, i, &entry); i++)
            if (symbol_in(image, &image->dynamic_symbols, ELF64_R_SYM(entry.r_info), &symbol, &found) &&
                strcmp(found, name) == 0)
                return entry.r_offset;
    return 0;
}

bool hl_image_slot_symbol(const hl_image *image, uint64_t slot, Elf64_Sym *symbol, const char **name) {
    Elf64_Rela entry;
    for (size_t table = 2; table-- > 0;)
        for (uint64_t i = table ? 0 : image->relative_count; relocation(image, table, i, &entry); i++)
            if (entry.r_offset == slot && ELF64_R_SYM(entry.r_info))
                return symbol_in(image, &image->dynamic_symbols, ELF64_R_SYM(entry.r_info), symbol, name);
    return false;
}

void hl_image_notes(const hl_image *image, const char *owner,
                    void (*visit)(void *context, uint32_t type, const char *bytes, size_t size), void *context) {
    Elf64_Shdr section;
    for (size_t i = 0; hl_image_section(image, i, &section); i++) {
        const uint8_t *bytes = hl_image_file_bytes(image, section.sh_offset, section.sh_size), *head;
        hl_cursor in = hl_cursor_over(bytes, bytes && section.sh_type == SHT_NOTE ? section.sh_size : 0);
        for (Elf64_Nhdr note; (head = hl_cursor_take(&in, sizeof note));) {
            memcpy(&note, head, sizeof note);
            const uint8_t *name = hl_cursor_take(&in, (note.n_namesz + 3UL) & ~3UL);
            const uint8_t *text = hl_cursor_take(&in, (note.n_descsz + 3UL) & ~3UL);
            if (in.bad)
                break;
            if (note.n_namesz == strlen(owner) + 1 && memcmp(name, owner, note.n_namesz) == 0)
                visit(context, note.n_type, (const char *)text, note.n_descsz);
        }
    }
}

/* The table in .eh_frame_hdr, as every linker writes it: sorted pairs of a function and its entry, from `base`. */
typedef struct frame_table {
    uint64_t base;
    uint32_t count;
} frame_table;

static frame_table find_frames(const hl_image *image) {
    static const uint8_t USUAL_ENCODINGS[] = {1, 0x1b, 0x03, 0x3b};
    struct {
        uint8_t encodings[4];
        uint32_t frames, count;
    } head;
    Elf64_Phdr segment;
    for (size_t i = 0; hl_image_segment(image, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME && hl_image_read(image, segment.p_vaddr, &head, sizeof head) &&
            memcmp(head.encodings, USUAL_ENCODINGS, sizeof USUAL_ENCODINGS) == 0)
            return (frame_table){segment.p_vaddr, head.count};
    return (frame_table){0};
}

static bool function_bounds(const hl_image *image, frame_table table, uint32_t index, uint64_t *start, uint64_t *end) {
    enum { HEAD = 12, SIZE_IN_ENTRY = 12 };
    int32_t pair[2];
    uint32_t size;
    if (index >= table.count || !hl_image_read(image, table.base + HEAD + sizeof pair * index, pair, sizeof pair) ||
        !hl_image_read(image, table.base + (uint64_t)(int64_t)pair[1] + SIZE_IN_ENTRY, &size, sizeof size))
        return false;
    *start = table.base + (uint64_t)(int64_t)pair[0];
    *end = *start + size;
    return true;
}

/* Old linkers put the constants in the segment of the code, so this goes by sections. */
void hl_image_walk_code(const hl_image *image, hl_code_visitor *visit, void *context) {
    frame_table table = find_frames(image);
    uint32_t next = 0;
    uint64_t at = 0, start, end;
    Elf64_Shdr section;
    for (size_t i = 0; hl_image_section(image, i, &section); i++) {
        size_t available;
        if (!(section.sh_flags & SHF_EXECINSTR) || !hl_image_bytes(image, section.sh_addr, &available) ||
            section.sh_size > available)
            continue;
        uint64_t limit = section.sh_addr + section.sh_size;
        at = HL_MAX(at, section.sh_addr);
        for (; function_bounds(image, table, next, &start, &end) && start < limit; next++) {
            if (at < start)
                visit(context, at, start, false);
            if (at <= start && end <= limit)
                visit(context, start, end, true);
            at = HL_MAX(at, end);
        }
        if (at < limit)
            visit(context, at, limit, false);
        at = HL_MAX(at, limit);
    }
}
