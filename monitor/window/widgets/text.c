/* Measuring, shortening and wrapping text. */
#include "monitor/text/text.h"
#include "monitor/window/widgets/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ELLIPSIS "…"

static hl_face face_of(int style) {
    return (hl_face)HL_MIN((style & ~HL_TEXT_KEEP_END) >> 2, HL_FACE_TITLE);
}

/* The bytes of printable `text` that fit in `room` pixels. */
static size_t fit(hl_ui *ui, hl_face face, const char *text, int room, int *width) {
    const char *end = text;
    *width = 0;
    for (const char *at = text; *at; end = at) {
        int advance = hl_fonts_next(ui->fonts, face, &at)->advance;
        if (advance > room - *width)
            break;
        *width += advance;
    }
    return (size_t)(end - text);
}

static int measure(hl_ui *ui, hl_face face, const char *printable) {
    int width;
    fit(ui, face, printable, INT32_MAX, &width);
    return width;
}

/* A printable copy, with room for an ellipsis more, which lasts for the frame. Nearly all text needs no change. */
static char *keep_printable(hl_ui *ui, const char *text) {
    const char *end = text;
    while (*end >= ' ' && *end <= '~')
        end++;
    if (!*end)
        return hl_ui_keep(ui, text, (size_t)(end - text) + 1, sizeof ELLIPSIS);
    char *escaped = hl_printable(text), *kept = hl_ui_keep(ui, escaped, strlen(escaped) + 1, sizeof ELLIPSIS);
    free(escaped);
    return kept;
}

float hl_ui_text_width(hl_ui *ui, int style, const char *text) {
    return (float)measure(ui, face_of(style), keep_printable(ui, text)) / ui->scale;
}

/* Puts an ellipsis in place of what does not fit, and returns the width that is left. */
static int shorten(hl_ui *ui, hl_face face, char *text, int room, bool keep_end) {
    const char *end = text + strlen(text);
    int dots = measure(ui, face, ELLIPSIS), width;
    while (keep_end && end > text && (unsigned char)end[-1] < 0x80 && measure(ui, face, end - 1) <= (room - dots) / 2)
        end--;
    int end_width = measure(ui, face, end);
    size_t kept = fit(ui, face, text, room - dots - end_width, &width);
    if (!kept) {
        *text = 0;
        return 0;
    }
    memmove(text + kept + strlen(ELLIPSIS), end, strlen(end) + 1);
    memcpy(text + kept, ELLIPSIS, sizeof ELLIPSIS - 1);
    return width + dots + end_width;
}

static float draw_line(hl_ui *ui, hl_rect rect, int style, hl_colour colour, const char *text) {
    if (!(rect.w > 0 && rect.h > 0))
        return 0;
    hl_face face = face_of(style);
    hl_pixel_box box = hl_ui_box(ui, rect);
    char *shown = keep_printable(ui, text);
    int room = box.x1 - box.x0, width = measure(ui, face, shown);
    /* Rounding the corners to pixels can cost an exact fit one. */
    if (width > room + 1) {
        hl_ui_tooltip(ui, rect, "%s", shown);
        width = shorten(ui, face, shown, room, style & HL_TEXT_KEEP_END);
    }
    /* Hinting can put an underscore just below the line. */
    int height = hl_fonts_height(ui->fonts, face), descent = (int)ceilf(ui->scale);
    box.x0 += style & HL_TEXT_RIGHT ? room - width : style & HL_TEXT_CENTER ? (room - width) / 2 : 0;
    box.y0 += (box.y1 - box.y0 - height + 1) / 2;
    hl_draw *draw =
        hl_ui_add(ui, HL_DRAW_TEXT, (hl_pixel_box){box.x0, box.y0, box.x0 + width, box.y0 + height + descent}, colour);
    if (draw) {
        draw->face = face;
        draw->text = shown;
    }
    return (float)width / ui->scale;
}

float hl_ui_text(hl_ui *ui, hl_rect rect, int style, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    return draw_line(ui, rect, style, colour, text);
}

void hl_ui_label(hl_ui *ui, hl_rect *row, int style, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    hl_rect place = hl_cut_left(row, hl_ui_text_width(ui, style, text));
    draw_line(ui, place, style, colour, text);
    hl_cut_left(row, HL_PAD);
}

/* Draws the lines downwards from the top of `area`, unless `colour` is 0, and returns their height. */
static float wrap(hl_ui *ui, hl_rect area, int style, hl_colour colour, const char *text) {
    hl_face face = face_of(style);
    float step = face == HL_FACE_TITLE ? 24 : face == HL_FACE_SMALL ? 14 : HL_LINE, height = 0;
    char *rest = hl_ui_keep(ui, text, strlen(text) + 1, 0);
    for (char *raw; (raw = strsep(&rest, "\n"));) {
        const char *line = keep_printable(ui, raw);
        do {
            int width;
            size_t length = fit(ui, face, line, (int)lroundf(area.w * ui->scale), &width);
            const char *space = line[length] ? memrchr(line, ' ', length + 1) : NULL;
            if (space && space > line)
                length = (size_t)(space - line);
            if (!length)
                length = strlen(line);
            hl_rect place = {area.x, area.y + height, area.w, step};
            /* The last line that fits is given all that is left, and so ends in an ellipsis. */
            bool is_last = height + 2 * step > area.h + 1;
            if (colour && height + step <= area.h + 1 && hl_ui_visible(ui, place))
                hl_ui_text(ui, place, style, colour, "%.*s", (int)(is_last ? strlen(line) : length), line);
            height += step;
            line += length + strspn(line + length, " ");
        } while (*line);
    }
    return height;
}

void hl_ui_paragraph(hl_ui *ui, hl_rect *area, int style, hl_colour colour, const char *format, ...) {
    HL_FORMAT_TEXT(format);
    hl_cut_top(area, wrap(ui, *area, style, colour, text));
}

float hl_ui_paragraph_height(hl_ui *ui, float width, int style, const char *text) {
    return wrap(ui, (hl_rect){0, 0, width, 0}, style, 0, text);
}

void hl_ui_empty(hl_ui *ui, hl_rect rect, const char *title, const char *advice) {
    float width = fminf(rect.w - 4 * HL_PAD, 460);
    float height = hl_ui_paragraph_height(ui, width, HL_TEXT_BOLD, title) + HL_GAP_SIZE +
                   hl_ui_paragraph_height(ui, width, 0, advice);
    hl_rect area = hl_centered(rect, width, height);
    hl_ui_paragraph(ui, &area, HL_TEXT_BOLD | HL_TEXT_CENTER, HL_COLOUR_TEXT, "%s", title);
    hl_cut_top(&area, HL_GAP_SIZE);
    hl_ui_paragraph(ui, &area, HL_TEXT_CENTER, HL_COLOUR_DIM, "%s", advice);
}
