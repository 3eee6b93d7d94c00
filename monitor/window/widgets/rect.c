#include "monitor/window/widgets/ui.h"

static float at_most(float wanted, float left) {
    return HL_MAX(0, HL_MIN(wanted, left));
}

hl_rect hl_cut_left(hl_rect *rect, float width) {
    hl_rect strip = {rect->x, rect->y, at_most(width, rect->w), rect->h};
    rect->x += strip.w;
    rect->w -= strip.w;
    return strip;
}

hl_rect hl_cut_right(hl_rect *rect, float width) {
    width = at_most(width, rect->w);
    rect->w -= width;
    return (hl_rect){rect->x + rect->w, rect->y, width, rect->h};
}

hl_rect hl_cut_top(hl_rect *rect, float height) {
    hl_rect strip = {rect->x, rect->y, rect->w, at_most(height, rect->h)};
    rect->y += strip.h;
    rect->h -= strip.h;
    return strip;
}

hl_rect hl_cut_bottom(hl_rect *rect, float height) {
    height = at_most(height, rect->h);
    rect->h -= height;
    return (hl_rect){rect->x, rect->y + rect->h, rect->w, height};
}

hl_rect hl_inset(hl_rect rect, float dx, float dy) {
    return (hl_rect){rect.x + dx, rect.y + dy, HL_MAX(0, rect.w - 2 * dx), HL_MAX(0, rect.h - 2 * dy)};
}

hl_rect hl_centered(hl_rect rect, float width, float height) {
    width = at_most(width, rect.w);
    height = at_most(height, rect.h);
    return (hl_rect){rect.x + (rect.w - width) / 2, rect.y + (rect.h - height) / 2, width, height};
}

hl_rect hl_intersect(hl_rect a, hl_rect b) {
    float x = HL_MAX(a.x, b.x), y = HL_MAX(a.y, b.y);
    return (hl_rect){x, y, at_most(a.x + a.w - x, b.x + b.w - x), at_most(a.y + a.h - y, b.y + b.h - y)};
}

bool hl_contains(hl_rect rect, float x, float y) {
    return x >= rect.x && x < rect.x + rect.w && y >= rect.y && y < rect.y + rect.h;
}
