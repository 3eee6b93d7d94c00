#include "monitor/text/line_diff.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CELLS = 1 << 24 };

/* Cell i * (b_count + 1) + j has the length of the longest common subsequence of the lines from a[i] and b[j] on. */
static uint16_t *common_lengths(char *const *a, size_t a_count, char *const *b, size_t b_count) {
    size_t width = b_count + 1;
    if (a_count + 1 > MOST_CELLS / width)
        return NULL;
    uint16_t *lengths = hl_alloc((a_count + 1) * width, sizeof *lengths);
    for (size_t i = a_count; i--;) {
        uint16_t *row = lengths + i * width, *below = row + width;
        for (size_t j = b_count; j--;)
            row[j] = (uint16_t)(strcmp(a[i], b[j]) == 0 ? below[j + 1] + 1 : HL_MAX(below[j], row[j + 1]));
    }
    return lengths;
}

hl_line_diff hl_diff_lines(char *const *a, size_t a_count, char *const *b, size_t b_count) {
    size_t head = 0, a_end = a_count, b_end = b_count;
    while (head < a_end && head < b_end && strcmp(a[head], b[head]) == 0)
        head++;
    while (a_end > head && b_end > head && strcmp(a[a_end - 1], b[b_end - 1]) == 0)
        a_end--, b_end--;
    uint16_t *lengths =
        a_end > head && b_end > head ? common_lengths(a + head, a_end - head, b + head, b_end - head) : NULL;
    size_t width = b_end - head + 1;
    hl_line_diff diff = {0};
    for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
        char mark = ' ';
        if (i >= head && i < a_end && j < b_end) {
            const uint16_t *cell = lengths ? lengths + (i - head) * width + (j - head) : NULL;
            if (!cell || strcmp(a[i], b[j]) != 0)
                mark = !cell || cell[width] >= cell[1] ? '-' : '+';
        } else if (i >= head && (i < a_end || j < b_end)) {
            mark = i < a_end ? '-' : '+';
        }
        HL_PUSH(diff, (hl_diff_line){mark, {i, j}});
        i += mark != '+';
        j += mark != '-';
    }
    free(lengths);
    return diff;
}
