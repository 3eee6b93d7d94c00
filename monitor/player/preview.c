#include "monitor/player/preview.h"

#include "monitor/player/state.h"

enum { MOST_EVENTS = 1000000 };

void hl_player_preview(hl_player *player, hl_model *model) {
    hl_model_init(model, (hl_model_options){.no_elements = true});
    hl_tape *tape = hl_tape_new(player->past.spool);
    /* The cursor tells of an event that is refused, when it gets there. */
    hl_error error;
    bool ok = hl_tape_wind(tape, 0);
    for (size_t count = 0; ok && count < MOST_EVENTS && hl_tape_peek(tape) != HL_AHEAD_NOTHING; count++)
        ok = hl_tape_next(tape, &error) && hl_model_apply(model, &tape->stream, tape->event, &error);
    hl_tape_free(tape);
}
