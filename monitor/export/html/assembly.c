/* A loop's instructions, with the share of each. */
#include "monitor/export/html/sections.h"

#include <stdlib.h>

enum { UNFOLDED = 20 }; /* The rows in view at first. */

typedef struct listed {
    int instruction;
    uint64_t time;
} listed;

static const char *kind_of(const hl_instruction *instruction) {
    return instruction->traits & HL_INSTRUCTION_SPILL    ? "spill"
           : instruction->traits & HL_INSTRUCTION_RELOAD ? "reload"
           : instruction->traits & HL_INSTRUCTION_GATHER ? "gather"
           : instruction->traits & HL_INSTRUCTION_SCALAR ? "scalar"
           : instruction->traits & HL_INSTRUCTION_VECTOR ? "vector"
                                                         : "";
}

/* Where the `length` neighbours begin that have the most time. */
static size_t hottest_stretch(const listed *list, size_t count, size_t length) {
    uint64_t sum = 0, most = 0;
    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        sum += list[i].time - (i >= length ? list[i - length].time : 0);
        if (i + 1 >= length && sum > most) {
            most = sum;
            best = i + 1 - length;
        }
    }
    return best;
}

static void put_instruction(hl_page *page, const hl_code_map *map, listed row, uint64_t total, uint64_t hottest) {
    const hl_instruction *instruction = &map->instructions.items[row.instruction];
    char *text = hl_code_map_disassemble(map, row.instruction);
    int length = (int)strcspn(text, " ");
    char *aligned = hl_format("%-12.*s%s", length, text, text + length);
    hl_html(page->out, "<tr class=\"%s\"><td", kind_of(instruction));
    if (row.time)
        hl_html(page->out, " style=\"--heat:%.0f%%\">%.1f%%", 100 * hl_share_of(row.time, hottest),
                100 * hl_share_of(row.time, total));
    else
        hl_html(page->out, ">");
    hl_html(page->out, "<td>%s<td>%s\n", kind_of(instruction), aligned);
    free(aligned);
    free(text);
}

void hl_put_assembly(hl_page *page, const hl_timed_pipeline *timed, const hl_timed_code *code, int place, size_t most) {
    /* Codes that are alike in their places may differ in their instructions. */
    for (const hl_timed_code *other = timed->codes.items; other < timed->codes.items + timed->codes.count; other++)
        if (other->map && other->like == code->like && other->places[place].time > code->places[place].time)
            code = other;
    HL_ARRAY(listed) list = {0};
    HL_RESERVE(list, 1);
    uint64_t total = 0, hottest = 0;
    for (size_t i = 0; i < code->map->instructions.count; i++) {
        if (code->map->instructions.items[i].place != place)
            continue;
        HL_PUSH(list, (listed){(int)i, code->instructions[i].time});
        total += code->instructions[i].time;
        hottest = HL_MAX(hottest, code->instructions[i].time);
    }
    size_t length = HL_MIN(list.count, most), first = hottest_stretch(list.items, list.count, length);
    size_t unfolded = length < UNFOLDED + UNFOLDED / 2 ? length : UNFOLDED;
    size_t middle = first + hottest_stretch(list.items + first, length, unfolded);
    size_t ends[] = {first, middle, middle + unfolded, first + length};
    hl_html(page->out, "<div class=\"assembly\">");
    for (size_t part = 0; part < 3; part++) {
        bool folds = part != 1 && ends[part + 1] > ends[part];
        if (folds)
            hl_html(page->out, "<details class=\"code\"><summary>%zu %s</summary>", ends[part + 1] - ends[part],
                    part ? "after" : "before");
        hl_html(page->out, "<table>");
        for (size_t i = ends[part]; i < ends[part + 1]; i++)
            put_instruction(page, code->map, list.items[i], total, hottest);
        hl_html(page->out, folds ? "</table></details>" : "</table>");
    }
    hl_html(page->out, "</div><p>");
    if (length < list.count)
        hl_html(page->out, "The hottest %zu of ", length);
    hl_html(page->out, "%zu instructions, with shares of this loop. A sample lands just after a slow one.</p>",
            list.count);
    free(list.items);
}
