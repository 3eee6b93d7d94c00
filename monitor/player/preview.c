#include "monitor/player/preview.h"

#include "monitor/player/state.h"

enum { MOST_PACKETS = 1000000 };

void hl_player_preview(hl_player *player, hl_model *model) {
    hl_model_init(model, (hl_model_options){.no_elements = true});
    hl_spool_reader *spool_reader = hl_spool_reader_new(player->past.spool);
    /* The cursor tells of an event that is refused, when it gets there. */
    hl_error error;
    bool ok = hl_spool_reader_seek(spool_reader, 0);
    while (ok && spool_reader->stream.packets < MOST_PACKETS && hl_spool_reader_peek(spool_reader) != HL_AHEAD_NOTHING)
        ok = hl_spool_reader_next(spool_reader, MOST_PACKETS, &error) &&
             hl_model_apply(model, &spool_reader->stream, spool_reader->event, &error);
    hl_spool_reader_free(spool_reader);
}
