#include "proto/trace/code_set.h"

#include <ctype.h>
#include <stdlib.h>

static void free_kept(hl_kept_code *kept) {
    hl_code_free(kept->code);
    hl_map_fini(&kept->returns);
    free(kept);
}

void hl_code_set_fini(hl_code_set *set) {
    for (size_t i = 0; i < set->codes.count; i++)
        free_kept(set->codes.items[i]);
    free(set->codes.items);
    free(set->ranges.items);
    *set = (hl_code_set){0};
}

static void forget(hl_code_set *set, hl_kept_code *kept) {
    size_t count = 0;
    for (size_t i = 0; i < set->ranges.count; i++)
        if (set->ranges.items[i].kept != kept)
            set->ranges.items[count++] = set->ranges.items[i];
    set->ranges.count = count;
    count = 0;
    for (size_t i = 0; i < set->codes.count; i++)
        if (set->codes.items[i] != kept)
            set->codes.items[count++] = set->codes.items[i];
    set->codes.count = count;
    set->bytes -= kept->bytes;
    free_kept(kept);
}

void hl_code_set_forget_process(hl_code_set *set, int32_t pid) {
    for (size_t i = set->codes.count; i--;)
        if (set->codes.items[i]->pid == pid)
            forget(set, set->codes.items[i]);
}

/* The index of the first range that does not lie wholly before the address. */
static size_t search(const hl_code_set *set, int32_t pid, uint64_t address) {
    size_t low = 0;
    for (size_t high = set->ranges.count; low < high;) {
        size_t middle = (low + high) / 2;
        const hl_code_range *range = &set->ranges.items[middle];
        if (range->pid < pid || (range->pid == pid && range->end <= address))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_range(hl_code_set *set, hl_code_range range) {
    size_t at = search(set, range.pid, range.start);
    while (at < set->ranges.count && set->ranges.items[at].pid == range.pid &&
           set->ranges.items[at].start < range.end) {
        hl_code_range *taken = &set->ranges.items[at];
        hl_kept_code *loser = taken->kept;
        memmove(taken, taken + 1, (--set->ranges.count - at) * sizeof *taken);
        if (!--loser->ranges && loser != range.kept)
            forget(set, loser);
    }
    if (at && set->ranges.items[at - 1].kept == range.kept && set->ranges.items[at - 1].end == range.start) {
        set->ranges.items[at - 1].end = range.end;
        return;
    }
    hl_code_range *place = HL_RESERVE(set->ranges, set->ranges.count + 1) + at;
    memmove(place + 1, place, (set->ranges.count++ - at) * sizeof *place);
    *place = range;
    range.kept->ranges++;
}

/* `latest` holds the eight bytes before an address, the last of them lowest. */
static bool ends_in_call(uint64_t latest, bool is_arm) {
    if (is_arm) {
        uint32_t word = __builtin_bswap32((uint32_t)latest);
        return word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000; /* bl, blr */
    }
    if ((uint8_t)(latest >> 32) == 0xe8)
        return true;
    /* FF /2, whose size follows from the byte after the FF. */
    for (unsigned size = 2; size <= 7; size++) {
        unsigned form = (uint8_t)(latest >> 8 * (size - 2)), mode = form >> 6, base = form & 7;
        unsigned offset = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
        if ((uint8_t)(latest >> 8 * (size - 1)) == 0xff && (form >> 3 & 7) == 2 &&
            size == 2 + offset + (mode != 3 && base == 4))
            return true;
    }
    return false;
}

static unsigned digit(char hex) {
    return (unsigned)(hex & 15) + (hex > '9' ? 9 : 0);
}

static void add_ranges(hl_code_set *set, hl_kept_code *kept) {
    const char *machine = kept->code->sections[HL_CODE_MACHINE];
    bool is_arm = machine && strcmp(machine, "aarch64") == 0;
    uint64_t latest = 0;
    for (char *at = kept->code->sections[HL_CODE_BYTES]; at && *at; at += *at == '\n') {
        uint64_t start = strtoull(at, &at, 16), end = start;
        for (at += *at == ' '; isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1]); at += 2) {
            latest = latest << 8 | digit(at[0]) << 4 | digit(at[1]);
            end++;
            if (ends_in_call(latest, is_arm))
                hl_map_set(&kept->returns, end, 1);
        }
        if (end > start)
            add_range(set, (hl_code_range){kept->pid, start, end, kept});
        at += strcspn(at, "\n");
    }
}

static hl_kept_code *least_used(const hl_code_set *set) {
    hl_kept_code *least = set->codes.items[0];
    for (size_t i = 1; i < set->codes.count; i++)
        if (set->codes.items[i]->used < least->used)
            least = set->codes.items[i];
    return least;
}

hl_kept_code *hl_code_set_add(hl_code_set *set, hl_code *code, int32_t pid, uint32_t thread) {
    hl_kept_code *kept = hl_alloc(1, sizeof *kept);
    *kept = (hl_kept_code){.code = code, .thread = thread, .pid = pid, .used = ++set->uses};
    add_ranges(set, kept);
    kept->bytes = kept->returns.capacity * sizeof(hl_map_entry) + kept->ranges * sizeof(hl_code_range);
    for (size_t i = 0; i < HL_CODE_SECTION_COUNT; i++)
        kept->bytes += code->sections[i] ? strlen(code->sections[i]) : 0;
    while (set->codes.count && (set->bytes + kept->bytes > HL_CODE_SET_BYTES || set->codes.count >= HL_CODE_SET_CODES))
        forget(set, least_used(set));
    set->bytes += kept->bytes;
    HL_PUSH(set->codes, kept);
    return kept;
}

static hl_kept_code *holder(const hl_code_set *set, int32_t pid, uint64_t address) {
    size_t at = search(set, pid, address);
    const hl_code_range *range = at < set->ranges.count ? &set->ranges.items[at] : NULL;
    return range && range->pid == pid && range->start <= address ? range->kept : NULL;
}

hl_kept_code *hl_code_set_find(hl_code_set *set, int32_t pid, uint64_t address) {
    hl_kept_code *kept = holder(set, pid, address);
    if (kept)
        kept->used = ++set->uses;
    return kept;
}

bool hl_code_set_follows_call(const hl_code_set *set, int32_t pid, uint64_t address) {
    const hl_kept_code *kept = holder(set, pid, address - 1);
    return kept && hl_map_get(&kept->returns, address);
}
