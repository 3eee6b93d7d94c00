/* Makes a map from whichever sections agree with the machine code, and says what became of the others. */
#include "monitor/pipeline/code/blocks.h"
#include "monitor/pipeline/code/calls.h"
#include "monitor/pipeline/code/dwarf.h"
#include "monitor/pipeline/code/implied.h"
#include "monitor/pipeline/code/match.h"
#include "monitor/pipeline/code/names.h"
#include "monitor/pipeline/code/tasks.h"
#include "monitor/text/lines.h"
#include "proto/base/strings.h"

#include <stdlib.h>

enum { STACK_TRAITS = HL_INSTRUCTION_SPILL | HL_INSTRUCTION_RELOAD };

typedef struct builder {
    hl_code_map *map;
    hl_listing listing; /* Empty unless it is of this code. */
    hl_code_match match;
    hl_stmt implied;
    hl_places places;
} builder;

/* NULL if it is missing or empty. */
static const char *section(const hl_code_map *map, hl_code_section which) {
    const char *text = map->code->sections[which];
    return text && *text ? text : NULL;
}

static void read_listing(builder *in) {
    hl_code_map *map = in->map;
    if (!section(map, HL_CODE_LISTING) || !map->instructions.count)
        return;
    hl_error error;
    hl_listing_read(&in->listing, section(map, HL_CODE_LISTING), map->machine->isa);
    if (hl_match_listing(&in->match, map, &in->listing, &error))
        return;
    hl_code_note(
        map, "The assembly listing of %s is not of the code that ran, and is ignored: %s.%s", map->name, error.message,
        in->match.is_jit ? "" : " Give the one that was written with the code, by a generator's \"-e assembly\".");
    hl_listing_fini(&in->listing);
}

static bool has_every_task(const hl_places *places, hl_error *error) {
    const hl_machine_code *machine = places->map->machine;
    for (size_t s = 0; s < machine->symbols.count; s++) {
        const hl_code_symbol *symbol = &machine->symbols.items[s];
        if (symbol->end > symbol->first && hl_task_loop(symbol->name) && hl_places_function(places, symbol->name) < 0)
            return hl_fail(error, "it lacks %s", symbol->name);
    }
    return true;
}

static bool use_stmt(builder *in) {
    hl_code_map *map = in->map;
    const char *text = section(map, HL_CODE_STMT);
    hl_error error;
    if (!text)
        return false;
    if (!hl_stmt_parse(&map->stmt, text, strlen(text), &error)) {
        hl_code_note(map, "The .stmt of %s cannot be read: %s.", map->name, error.message);
        return false;
    }
    hl_places_init(&in->places, map, &map->stmt);
    if (has_every_task(&in->places, &error) && hl_place_blocks(&in->listing, &in->places, &error))
        return true;
    hl_code_note(map, "The .stmt of %s is %s, and is ignored: %s.%s", map->name,
                 map->stmt.cut_short ? "cut short" : "not of the code that ran", error.message,
                 in->match.is_jit ? "" : " Give the one that was written with the code, by a generator's \"-e stmt\".");
    hl_places_fini(&in->places);
    hl_places_forget(map);
    hl_stmt_fini(&map->stmt);
    return false;
}

static void do_without_stmt(builder *in) {
    hl_imply_stmt(&in->implied, in->map, &in->listing);
    hl_places_init(&in->places, in->map, &in->implied);
    for (size_t b = 0; b < in->listing.blocks.count; b++)
        in->listing.blocks.items[b].place = in->places.lines[in->listing.blocks.items[b].place].place;
    for (size_t i = 0; i < in->map->places.count; i++)
        in->map->places.items[i].line = -1;
}

static void apply_symbols(const builder *in) {
    hl_code_map *map = in->map;
    for (size_t s = 0; s < map->machine->symbols.count; s++) {
        const hl_code_symbol *symbol = &map->machine->symbols.items[s];
        int line = hl_places_function(&in->places, symbol->name);
        bool is_own = hl_is_entry_symbol(symbol->name, map->name) || hl_is_wrapper_symbol(symbol->name);
        int place = line >= 0 ? in->places.lines[line].place : is_own ? 0 : -1;
        for (int i = symbol->first; i < symbol->end; i++) {
            map->instructions.items[i].place = place;
            map->detail = HL_KNOWS_SYMBOLS;
        }
    }
}

static uint32_t add_remark(const builder *in, const hl_listed_instruction *listed) {
    hl_bytes *remarks = &in->map->machine->remarks;
    size_t start = remarks->count;
    if (in->map->machine->isa->remarks_are_lines) {
        hl_bytes_add(remarks, listed->mnemonic, strlen(listed->mnemonic));
        hl_bytes_add(remarks, " ", *listed->operands != 0);
        hl_bytes_add(remarks, listed->operands, strlen(listed->operands));
    } else if (listed->target >= 0) {
        const char *label = in->listing.blocks.items[listed->target].label;
        hl_bytes_add(remarks, label, strlen(label));
    } else if (listed->symbol && listed->token == HL_TOKEN_CALL) {
        hl_bytes_add(remarks, listed->symbol, hl_listed_symbol_length(listed->symbol));
    } else {
        return 0;
    }
    hl_bytes_byte(remarks, 0);
    return (uint32_t)start;
}

static void apply_listing(const builder *in) {
    hl_code_map *map = in->map;
    map->detail = HL_KNOWS_LOOPS;
    for (size_t i = 0; i < map->instructions.count; i++) {
        hl_instruction *instruction = &map->instructions.items[i];
        hl_operation *operation = &map->machine->operations.items[i];
        if (in->match.block[i] >= 0)
            instruction->place = in->listing.blocks.items[in->match.block[i]].place;
        if (in->match.listed[i] < 0)
            continue;
        const hl_listed_instruction *listed = &in->listing.instructions.items[in->match.listed[i]];
        operation->remark = add_remark(in, listed);
        if (operation->on_stack && listed->on_stack)
            instruction->traits = (instruction->traits & (uint16_t)~STACK_TRAITS) | listed->traits;
        if (listed->line >= 0) {
            instruction->line = listed->line;
            instruction->place = in->places.lines[listed->line].place;
        }
    }
}

/* An instruction that has no line keeps what the listing gave it, or else goes with the one before. */
static void apply_exact_lines(const builder *in) {
    hl_code_map *map = in->map;
    hl_error error;
    int *lines = hl_read_exact_lines(&in->places, section(map, HL_CODE_LINES), &error), last = -1;
    if (!lines) {
        hl_code_note(map, "The DWARF lines of %s are ignored: %s.", map->name, error.message);
        return;
    }
    for (size_t i = 0; i < map->instructions.count; i++) {
        hl_instruction *instruction = &map->instructions.items[i];
        if (hl_machine_symbol(map->machine, instruction->address))
            last = -1;
        if (lines[i] >= 0) {
            instruction->line = lines[i];
            instruction->place = last = in->places.lines[lines[i]].place;
        } else if (last >= 0 && map->detail != HL_KNOWS_LOOPS) {
            instruction->place = last;
        }
    }
    map->detail = HL_KNOWS_LINES;
    free(lines);
}

/* A Func does most of its work at its innermost stores. If their code has another's place, it is merged into that. */
static void find_merged_funcs(const builder *in) {
    hl_code_map *map = in->map;
    const hl_place *places = map->places.items;
    bool *has_code = hl_alloc(map->places.count, sizeof *has_code);
    int *best = hl_alloc(map->funcs.count, sizeof *best);
    for (size_t i = 0; i < map->instructions.count; i++)
        if (map->instructions.items[i].place >= 0)
            has_code[map->instructions.items[i].place] = true;
    for (int line = 0; line < (int)map->stmt.lines.count; line++) {
        int place = in->places.lines[line].place;
        if (map->stmt.lines.items[line].kind != HL_STMT_STORE || place < 0)
            continue;
        int func = hl_places_func(&in->places, hl_stmt_func(&map->stmt, line)), depth = places[place].depth;
        while (place > 0 && !has_code[place])
            place = places[place].outer;
        bool is_apart = places[place].func == func;
        if (func >= 0 && 2 * depth + is_apart > best[func]) {
            best[func] = 2 * depth + is_apart;
            map->funcs.items[func].merged_into = is_apart ? -1 : places[place].func;
        }
    }
    free(has_code);
    free(best);
}

static void note_merged_funcs(hl_code_map *map) {
    enum { MOST_NAMED = 5 };
    const hl_code_func *funcs = map->funcs.items;
    char *names = hl_strdup("");
    size_t count = 0;
    for (size_t i = 0; i < map->funcs.count; i++)
        if (funcs[i].merged_into >= 0 && count++ < MOST_NAMED)
            hl_append(&names, "%s%s under %s", *names ? ", " : "", funcs[i].name, funcs[funcs[i].merged_into].name);
    if (count)
        hl_code_note(map, "In %s, the code of some Funcs is mixed with another's, and counted under that: %s%s.",
                     map->name, names, count > MOST_NAMED ? ", and more" : "");
    free(names);
}

static void note_what_is_missing(hl_code_map *map) {
    char *text = hl_strdup(section(map, HL_CODE_MISSING) ? section(map, HL_CODE_MISSING) : ""), *rest = text;
    for (char *line; (line = hl_next_line(&rest));)
        if (*line)
            hl_code_note(map, "%s: %s%s", map->name, line, hl_ends_with(line, ".") ? "" : ".");
    free(text);
}

hl_code_map *hl_code_map_new(hl_code *code) {
    hl_code_map *map = hl_alloc(1, sizeof *map);
    map->code = code;
    map->name = section(map, HL_CODE_PIPELINE) ? section(map, HL_CODE_PIPELINE) : "";
    builder in = {.map = map};
    note_what_is_missing(map);
    hl_machine_code_read(map);
    read_listing(&in);
    bool has_stmt = use_stmt(&in);
    if (!has_stmt)
        do_without_stmt(&in);
    if (has_stmt && !in.listing.functions.count)
        hl_name_tasks(&in.places);
    apply_symbols(&in);
    if (in.listing.functions.count)
        apply_listing(&in);
    if (has_stmt && section(map, HL_CODE_LINES))
        apply_exact_lines(&in);
    hl_find_allocations(&in.places);
    find_merged_funcs(&in);
    if (map->detail >= HL_KNOWS_LOOPS)
        note_merged_funcs(map);
    for (size_t i = 0; i < map->instructions.count; i++) {
        hl_instruction *instruction = &map->instructions.items[i];
        if (instruction->line < 0 && instruction->place >= 0)
            instruction->line = map->places.items[instruction->place].line;
    }
    hl_places_fini(&in.places);
    hl_stmt_fini(&in.implied);
    hl_match_fini(&in.match);
    hl_listing_fini(&in.listing);
    return map;
}
