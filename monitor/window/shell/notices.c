/* The messages that show for a while over the bottom of the canvas. */
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"

#include <math.h>

#define NOTICE_TIME (7 * HL_SECOND)

void hl_notices_take_message(hl_app *app, hl_app *from) {
    static const hl_colour colours[] = {HL_COLOUR_TEXT, HL_COLOUR_WARNING, HL_COLOUR_ERROR};
    hl_player_notice message = hl_player_message(from->player, from->shell->messages_seen++);
    hl_app_say(app, colours[message.severity], "%s", message.text);
}

void hl_notices_draw(hl_app *app, hl_rect area) {
    while (app->player && app->interactive && app->shell->messages_seen < app->status.message_count)
        hl_notices_take_message(app, app);
    area = hl_inset(area, 2 * HL_PAD, HL_PAD);
    for (size_t i = app->notices.count; i--;) {
        hl_notice *notice = &app->notices.items[i];
        notice->until = notice->until ? notice->until : app->now + NOTICE_TIME;
        if (app->now >= notice->until) {
            hl_app_drop_notice(app, i);
            continue;
        }
        hl_shell_draw_by(app, notice->until);
        float width = fminf(hl_ui_text_width(app->ui, 0, notice->text) + 1, fminf(620, area.w - 24));
        float height = hl_ui_paragraph_height(app->ui, width, 0, notice->text) + 12;
        hl_rect card = hl_centered(hl_cut_bottom(&area, height + 6), width + 24, height),
                inside = hl_inset(card, 12, 6);
        hl_ui_card(app->ui, card);
        hl_ui_paragraph(app->ui, &inside, 0, notice->colour, "%s", notice->text);
    }
}
