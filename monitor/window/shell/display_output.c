/* Puts a frame's pixels on the screen. */
#include "monitor/window/shell/display.h"

#include <stdlib.h>

static SDL_Surface *spare_of_size(hl_display_output *self, int width, int height) {
    if (self->spare && self->spare->w == width && self->spare->h == height)
        return self->spare;
    SDL_FreeSurface(self->spare);
    self->spare = SDL_CreateRGBSurfaceWithFormat(0, width, height, 32, SDL_PIXELFORMAT_XRGB8888);
    hl_damage_fini(&self->damage);
    if (self->texture)
        SDL_DestroyTexture(self->texture);
    if (self->renderer)
        self->texture =
            SDL_CreateTexture(self->renderer, SDL_PIXELFORMAT_XRGB8888, SDL_TEXTUREACCESS_STATIC, width, height);
    return self->renderer && !self->texture ? NULL : self->spare;
}

SDL_Surface *hl_display_surface(hl_display_output *self) {
    int width, height;
    if (!self->renderer)
        return SDL_GetWindowSurface(self->window);
    return SDL_GetRendererOutputSize(self->renderer, &width, &height) == 0 ? spare_of_size(self, width, height) : NULL;
}

/* This fails when a resize has overtaken the frame, and then another is due anyway. */
static void present(hl_display_output *self, const SDL_Surface *surface, const SDL_Rect *rects, size_t count) {
    if (!self->renderer) {
        SDL_UpdateWindowSurfaceRects(self->window, rects, (int)count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const char *row = (const char *)surface->pixels + (ptrdiff_t)rects[i].y * surface->pitch;
        SDL_UpdateTexture(self->texture, &rects[i], row + (ptrdiff_t)rects[i].x * 4, surface->pitch);
    }
    SDL_RenderCopy(self->renderer, self->texture, NULL, NULL);
    SDL_RenderPresent(self->renderer);
}

bool hl_display_paint(hl_display_output *self, const hl_ui *ui, SDL_Surface *surface) {
    uint32_t format = surface->format->format;
    bool is_ours = format == SDL_PIXELFORMAT_XRGB8888 || format == SDL_PIXELFORMAT_ARGB8888;
    SDL_Surface *target = is_ours ? surface : spare_of_size(self, surface->w, surface->h);
    if (!target)
        return false;
    if (hl_ui_scale(ui) != self->scale || surface->pixels != self->pixels)
        hl_damage_fini(&self->damage);
    self->scale = hl_ui_scale(ui);
    self->pixels = surface->pixels;
    hl_damage_paint(&self->damage, ui, (hl_surface){target->pixels, target->pitch / 4}, surface->w, surface->h);
    size_t count = self->damage.parts.count;
    SDL_Rect *rects = hl_alloc(count + 1, sizeof *rects);
    for (size_t i = 0; i < count; i++) {
        hl_pixel_box part = self->damage.parts.items[i];
        rects[i] = (SDL_Rect){part.x0, part.y0, part.x1 - part.x0, part.y1 - part.y0};
    }
    bool ok = target == surface || SDL_BlitSurface(target, NULL, surface, NULL) == 0;
    if (ok && count)
        present(self, surface, rects, count);
    free(rects);
    return ok;
}

void hl_display_close(hl_display_output *self) {
    hl_damage_fini(&self->damage);
    SDL_FreeSurface(self->spare);
    if (self->renderer)
        SDL_DestroyRenderer(self->renderer);
    if (self->window)
        SDL_DestroyWindow(self->window);
}
