#include "monitor/pipeline/code/machine.h"

#include "monitor/text/lines.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_INSTRUCTIONS = 1 << 22 };

typedef struct byte_range {
    uint64_t address;
    const char *hex;
    size_t size;
} byte_range;

typedef HL_ARRAY(byte_range) byte_ranges;

/* For anything that starts with its address. */
static int by_address(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void sort_symbols(hl_machine_code *machine) {
    if (machine->symbols.count)
        qsort(machine->symbols.items, machine->symbols.count, sizeof(hl_code_symbol), by_address);
}

/* Reads a number and the space after it. */
static bool read_field(char **text, uint64_t *number) {
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    return *(*text)++ == ' ';
}

static size_t read_symbols(hl_machine_code *machine, char *text) {
    size_t bad = 0;
    for (char *line; (line = hl_next_line(&text));) {
        hl_code_symbol symbol = {0};
        if (!*line)
            continue;
        if (read_field(&line, &symbol.address) && read_field(&line, &symbol.size)) {
            symbol.name = hl_strdup(line);
            HL_PUSH(machine->symbols, symbol);
        } else {
            bad++;
        }
    }
    sort_symbols(machine);
    return bad;
}

static size_t read_ranges(byte_ranges *ranges, char *text) {
    size_t bad = 0;
    for (char *line; (line = hl_next_line(&text));) {
        uint64_t address;
        if (!*line)
            continue;
        size_t digits = read_field(&line, &address) ? strspn(line, "0123456789abcdefABCDEF") : 0;
        if (digits && digits % 2 == 0 && !line[digits] && address + digits / 2 > address)
            HL_PUSH(*ranges, (byte_range){address, line, digits / 2});
        else
            bad++;
    }
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(byte_range), by_address);
    return bad;
}

static unsigned digit_value(char digit) {
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | 32) - 'a' + 10);
}

/* The first symbol at or after the address. */
static size_t symbol_from(const hl_machine_code *machine, uint64_t address) {
    size_t low = 0, high = machine->symbols.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (machine->symbols.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const hl_code_symbol *hl_machine_symbol(const hl_machine_code *machine, uint64_t address) {
    size_t at = symbol_from(machine, address);
    return at < machine->symbols.count && machine->symbols.items[at].address == address ? &machine->symbols.items[at]
                                                                                        : NULL;
}

/* Decodes the bytes from `offset` on. No instruction runs over a symbol, so junk before a function does it no harm. */
static void decode(hl_code_map *map, uint64_t address, size_t offset) {
    hl_machine_code *machine = map->machine;
    size_t symbol = symbol_from(machine, address);
    hl_code_frame frame = {0};
    bool falls_through = false;
    while (offset < machine->bytes.count && map->instructions.count < MAX_INSTRUCTIONS) {
        for (; symbol < machine->symbols.count && machine->symbols.items[symbol].address <= address; symbol++)
            frame = (hl_code_frame){0};
        size_t left = machine->bytes.count - offset;
        if (symbol < machine->symbols.count)
            left = HL_MIN(left, machine->symbols.items[symbol].address - address);
        const uint8_t *bytes = machine->bytes.items + offset;
        hl_instruction instruction = {.address = address, .place = -1, .line = -1, .target = -1, .size = 1};
        hl_operation operation = {.offset = (uint32_t)offset, .allocates = -1};
        /* The JIT leaves zeros between functions, and any number of them. */
        if (falls_through || *bytes || machine->isa != &hl_isa_x86_64) {
            machine->isa->decode(bytes, left, &frame, &instruction, &operation);
            HL_PUSH(map->instructions, instruction);
            HL_PUSH(machine->operations, operation);
            falls_through = operation.flow <= HL_FLOW_BRANCH || (falls_through && operation.flow == HL_FLOW_PADDING);
        }
        address += instruction.size;
        offset += instruction.size;
    }
}

static void decode_ranges(hl_code_map *map, const byte_ranges *ranges) {
    hl_bytes *bytes = &map->machine->bytes;
    for (size_t i = 0; i < ranges->count;) {
        uint64_t start = ranges->items[i].address, end = start;
        size_t offset = bytes->count;
        for (; i < ranges->count && ranges->items[i].address <= end; i++) {
            const byte_range *range = &ranges->items[i];
            for (size_t at = end - range->address; at < range->size; at++, end++)
                hl_bytes_byte(bytes, digit_value(range->hex[2 * at]) << 4 | digit_value(range->hex[2 * at + 1]));
        }
        decode(map, start, offset);
    }
    if (map->instructions.count == MAX_INSTRUCTIONS)
        hl_code_note(map, "Only the first %d instructions of %s were read.", MAX_INSTRUCTIONS, map->name);
}

/* The instruction that starts at the address, or -1. */
static int starting_at(const hl_code_map *map, uint64_t address) {
    int found = hl_code_map_find(map, address);
    return found >= 0 && map->instructions.items[found].address == address ? found : -1;
}

static void link_branches(hl_code_map *map) {
    hl_machine_code *machine = map->machine;
    hl_instruction *instructions = map->instructions.items;
    int count = (int)map->instructions.count;
    for (int i = 0; i < count; i++)
        if (instructions[i].traits & (HL_INSTRUCTION_BRANCH | HL_INSTRUCTION_CALL))
            instructions[i].target = starting_at(map, machine->operations.items[i].refers);
}

void hl_machine_link_symbols(hl_code_map *map) {
    hl_machine_code *machine = map->machine;
    const hl_instruction *instructions = map->instructions.items;
    int count = (int)map->instructions.count;
    sort_symbols(machine);
    /* Of symbols that overlap, the first has the instructions. */
    for (int s = 0, taken = 0; s < (int)machine->symbols.count; s++) {
        hl_code_symbol *symbol = &machine->symbols.items[s];
        int first = starting_at(map, symbol->address);
        symbol->first = symbol->end = 0;
        if (first < taken)
            continue;
        taken = first;
        while (taken < count && instructions[taken].address - symbol->address < symbol->size)
            taken++;
        symbol->first = first;
        symbol->end = taken;
    }
}

static char *copy_section(const hl_code_map *map, hl_code_section section) {
    return hl_strdup(map->code->sections[section] ? map->code->sections[section] : "");
}

void hl_machine_code_read(hl_code_map *map) {
    hl_machine_code *machine = map->machine = hl_alloc(1, sizeof *machine);
    hl_bytes_byte(&machine->remarks, 0);
    char *symbols = copy_section(map, HL_CODE_SYMBOLS), *hex = copy_section(map, HL_CODE_BYTES);
    char *name = copy_section(map, HL_CODE_MACHINE);
    name[strcspn(name, "\r\n")] = 0;
    byte_ranges ranges = {0};
    size_t bad = read_symbols(machine, symbols) + read_ranges(&ranges, hex);
    if (bad)
        hl_code_note(map, "The machine code and symbols of %s are damaged: %zu of their lines could not be read.",
                     map->name, bad);
    machine->isa = strcmp(name, hl_isa_x86_64.name) == 0    ? &hl_isa_x86_64
                   : strcmp(name, hl_isa_aarch64.name) == 0 ? &hl_isa_aarch64
                                                            : NULL;
    if (machine->isa) {
        decode_ranges(map, &ranges);
        link_branches(map);
        hl_machine_link_symbols(map);
        if (machine->isa->lacks)
            hl_code_note(map, "%s", machine->isa->lacks);
    } else if (ranges.count) {
        hl_code_note(map, "The code of %s is for the machine \"%.40s\"; hlive reads x86-64 and aarch64.", map->name,
                     name);
    }
    free(ranges.items);
    free(symbols);
    free(hex);
    free(name);
}

void hl_machine_code_free(hl_machine_code *machine) {
    for (size_t i = 0; i < machine->symbols.count; i++)
        free(machine->symbols.items[i].name);
    free(machine->symbols.items);
    free(machine->bytes.items);
    free(machine->operations.items);
    free(machine->remarks.items);
    free(machine);
}
