#include "monitor/window/shell/display.h"

#include <SDL_clipboard.h>

static int modifiers_of(int held) {
    return (held & KMOD_SHIFT ? HL_SHIFT : 0) | (held & KMOD_CTRL ? HL_CTRL : 0) | (held & KMOD_LALT ? HL_ALT : 0);
}

/* 0 for a key that types, which comes again as text in the user's layout. */
static int key_of(SDL_Keycode code, int modifiers) {
    static const struct {
        SDL_Keycode code;
        int key;
    } special[] = {
        {SDLK_BACKSPACE, HL_KEY_BACKSPACE},
        {SDLK_TAB, HL_KEY_TAB},
        {SDLK_RETURN, HL_KEY_ENTER},
        {SDLK_KP_ENTER, HL_KEY_ENTER},
        {SDLK_ESCAPE, HL_KEY_ESCAPE},
        {SDLK_DELETE, HL_KEY_DELETE},
        {SDLK_LEFT, HL_KEY_LEFT},
        {SDLK_RIGHT, HL_KEY_RIGHT},
        {SDLK_UP, HL_KEY_UP},
        {SDLK_DOWN, HL_KEY_DOWN},
        {SDLK_HOME, HL_KEY_HOME},
        {SDLK_END, HL_KEY_END},
        {SDLK_PAGEUP, HL_KEY_PAGE_UP},
        {SDLK_PAGEDOWN, HL_KEY_PAGE_DOWN},
        {SDLK_F1, '?'},
    };
    for (size_t i = 0; i < HL_COUNT(special); i++)
        if (special[i].code == code)
            return special[i].key | modifiers;
    return (modifiers & HL_CTRL) && code > ' ' && code < 127 ? HL_CTRL | code : 0;
}

static bool take_key(hl_display_input *input, const SDL_KeyboardEvent *event) {
    input->now.modifiers = modifiers_of(event->keysym.mod);
    if (event->type == SDL_KEYUP)
        return false;
    input->now.key = key_of(event->keysym.sym, input->now.modifiers);
    if (input->now.key == (HL_CTRL | 'v')) {
        char *pasted = SDL_GetClipboardText();
        snprintf(input->text, sizeof input->text, "%s", pasted);
        SDL_free(pasted);
        input->now.text = input->text;
    }
    return input->now.key != 0;
}

static bool take_button(hl_display_input *input, const SDL_MouseButtonEvent *event) {
    hl_ui_input *now = &input->now;
    bool down = event->type == SDL_MOUSEBUTTONDOWN;
    now->x = (float)event->x * input->points_a_unit;
    now->y = (float)event->y * input->points_a_unit;
    if (event->button == SDL_BUTTON_LEFT) {
        now->down = now->pressed = down;
        now->released = !down;
        now->double_click = down && event->clicks == 2;
    }
    now->right_pressed = down && event->button == SDL_BUTTON_RIGHT;
    return true;
}

bool hl_display_take(hl_display_input *input, const SDL_Event *event) {
    hl_ui_input *now = &input->now;
    switch (event->type) {
    case SDL_MOUSEMOTION:
        now->x = (float)event->motion.x * input->points_a_unit;
        now->y = (float)event->motion.y * input->points_a_unit;
        return false;
    case SDL_MOUSEWHEEL:
        now->wheel_x += event->wheel.preciseX;
        now->wheel_y += event->wheel.preciseY;
        return false;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
        return take_button(input, &event->button);
    case SDL_KEYDOWN:
    case SDL_KEYUP:
        return take_key(input, &event->key);
    case SDL_TEXTINPUT:
        if (now->modifiers & (HL_CTRL | HL_ALT))
            return false;
        snprintf(input->text, sizeof input->text, "%s", event->text.text);
        now->text = input->text;
        now->key = input->text[1] ? 0 : (unsigned char)input->text[0];
        return true;
    case SDL_WINDOWEVENT:
        if (event->window.event == SDL_WINDOWEVENT_LEAVE && !now->down)
            now->x = now->y = -1;
        if (event->window.event == SDL_WINDOWEVENT_FOCUS_LOST)
            now->modifiers = 0;
        return false;
    default:
        return false;
    }
}

void hl_display_input_done(hl_display_input *input) {
    hl_ui_input last = input->now;
    input->now = (hl_ui_input){.x = last.x, .y = last.y, .down = last.down, .modifiers = last.modifiers};
}
