#include "monitor/relay/server.h"

#include "proto/os/clock.h"
#include "proto/recording/batch.h"
#include "proto/recording/code_batch.h"
#include "proto/recording/snapshot.h"
#include "proto/wire/headroom.h"
#include "proto/wire/link.h"

#include <stdlib.h>

enum {
    WEIGHT_A_PACKET = 4,
    PINGS_A_TIMEOUT = 5,
    MAX_MESSAGES_AT_ONCE = 1024, /* So that a flood cannot keep the relay from the rings. */
    /* A program that is never caught up with and opens no scope gives no sign of where "now" was. */
    MAX_PACKETS_AFTER_LEAVE = 1 << 24,
};

#define BATCH_PERIOD (6 * HL_MILLISECOND)
#define MAX_SILENCE (600 * HL_SECOND)
#define NEVER UINT64_MAX

/* Positions count the weight of all batches so far. */
typedef struct batch {
    uint64_t position, weight;
    hl_bytes bytes;
} batch;

typedef struct viewer {
    hl_route route; /* Of its latest request that gets an answer. */
    bool lossless, waiting;
    bool captures; /* It has asked for a run that has yet to be put. */
    bool silent, done;
    int catch_ups; /* Since it asked to leave. */
    uint64_t heard_at;
    uint64_t position, last_position;   /* Of its next batch, and of its stream's end, or NEVER. */
    uint64_t leave_time, leave_packets; /* When it asked to leave, or 0. */
    uint64_t filter_turn;               /* Higher for a later one; 0 if it has set none. */
    hl_filter filter;
    hl_bytes codes; /* The answer that follows its snapshot, or empty. */
} viewer;

struct hl_server {
    hl_server_options options;
    hl_link *link;
    HL_ARRAY(viewer) viewers;
    hl_demand demand;
    hl_encoder *encoder;        /* While there is demand. */
    HL_ARRAY(batch) history;    /* Oldest first. */
    uint64_t position, packets; /* Of the batch in the encoder. */
    uint64_t code_position;     /* Of the latest batch that has code, plus one; or 0. */
    uint64_t sealed_at, tended_at;
    uint64_t filter_turns, filter_turn; /* So far, and of the filter in force. */
    bool room, ended;
    char *trouble;
    hl_bytes out;
};

hl_server *hl_server_open(const char *socket_path, const hl_server_options *options, hl_error *error) {
    char *url = hl_format("ipc://%s", socket_path);
    hl_link *link = hl_link_listen(url, HL_MAX_REQUEST, error);
    free(url);
    if (!link)
        return NULL;
    hl_server *server = hl_alloc(1, sizeof *server);
    *server = (hl_server){.options = *options, .link = link, .room = true};
    return server;
}

void hl_server_close(hl_server *server) {
    hl_link_close(server->link);
    if (server->encoder)
        hl_encoder_free(server->encoder);
    for (size_t i = 0; i < server->history.count; i++)
        free(server->history.items[i].bytes.items);
    free(server->history.items);
    for (size_t i = 0; i < server->viewers.count; i++)
        free(server->viewers.items[i].codes.items);
    free(server->viewers.items);
    free(server->trouble);
    free(server->out.items);
    free(server);
}

static bool is_lossless(const viewer *one) {
    return (one->lossless || one->captures) && !one->silent;
}

static bool holds_back(const viewer *one) {
    return is_lossless(one) && one->last_position == NEVER;
}

/* Drops the batches that nobody will be given, and finds whether there is room for more. */
static void trim_history(hl_server *server) {
    uint64_t wanted = server->position, owed = server->position;
    server->room = true;
    for (size_t i = 0; i < server->viewers.count; i++) {
        const viewer *one = &server->viewers.items[i];
        if (one->done)
            continue;
        wanted = HL_MIN(wanted, one->position);
        if (is_lossless(one))
            owed = HL_MIN(owed, one->position);
        if (is_lossless(one) && server->position - one->position >= HL_SERVER_CREDIT)
            server->room = false;
    }
    size_t dropped = 0;
    for (; dropped < server->history.count; dropped++) {
        batch *oldest = &server->history.items[dropped];
        bool too_old = server->position - oldest->position > HL_SERVER_HISTORY && oldest->position < owed;
        if (oldest->position >= wanted && !too_old)
            break;
        free(oldest->bytes.items);
    }
    server->history.count -= dropped;
    if (dropped)
        memmove(server->history.items, server->history.items + dropped, server->history.count * sizeof(batch));
}

static void seal_batch(hl_server *server) {
    if (!server->encoder || !hl_encoder_size(server->encoder))
        return;
    batch sealed = {.position = server->position};
    hl_encoder_finish(server->encoder, &sealed.bytes);
    sealed.weight = sealed.bytes.count + server->packets * WEIGHT_A_PACKET;
    HL_PUSH(server->history, sealed);
    server->position += sealed.weight;
    server->packets = 0;
    server->sealed_at = hl_now();
    trim_history(server);
}

bool hl_server_put(hl_server *server, const hl_event *event) {
    size_t size = hl_encoder_put(server->encoder, server->options.stream, event);
    server->packets += hl_event_packets(event);
    if (event->kind == HL_CODE)
        server->code_position = server->position + 1;
    if (HL_UNLIKELY(size + server->packets * WEIGHT_A_PACKET >= HL_SERVER_CREDIT))
        seal_batch(server);
    return server->room;
}

bool hl_server_has_room(const hl_server *server) {
    return server->room;
}

size_t hl_server_viewers(const hl_server *server) {
    return server->viewers.count;
}

static void update_demand(hl_server *server) {
    hl_demand demand = HL_DEMAND_NONE;
    for (size_t i = 0; i < server->viewers.count; i++) {
        const viewer *one = &server->viewers.items[i];
        if (!one->done)
            demand = HL_MAX(demand, holds_back(one) ? HL_DEMAND_LOSSLESS : HL_DEMAND_NEVER_BLOCK);
    }
    if (demand == server->demand)
        return;
    if (demand == HL_DEMAND_NONE) {
        hl_encoder_free(server->encoder);
        server->encoder = NULL;
        server->packets = 0;
    } else if (!server->encoder) {
        server->encoder = hl_encoder_new();
    }
    server->demand = demand;
    server->options.demand(server->options.context, demand);
}

static void update_filter(hl_server *server) {
    uint64_t turn = 0;
    const hl_filter *filter = NULL;
    for (size_t i = 0; i < server->viewers.count; i++) {
        const viewer *one = &server->viewers.items[i];
        if (!one->done && one->filter_turn > turn) {
            turn = one->filter_turn;
            filter = &one->filter;
        }
    }
    if (turn != server->filter_turn && !server->ended)
        server->options.filter(server->options.context, filter);
    server->filter_turn = turn;
}

static void set_filter(hl_server *server, viewer *one, const hl_filter *filter) {
    one->filter = *filter;
    one->filter_turn = ++server->filter_turns;
    update_filter(server);
}

static void send_text(hl_server *server, hl_route route, hl_message_type type, const char *text) {
    hl_wire_write(&(hl_message){.type = type, .text = text}, &server->out);
    hl_link_send(server->link, route, server->out.items, server->out.count);
}

static void send_snapshot(hl_server *server, viewer *one) {
    seal_batch(server);
    one->position = server->position;
    /* No more often than needed: the pings of a crowd can come faster than they are read, and then hold up its reads.
     */
    uint64_t period = server->options.timeout / PINGS_A_TIMEOUT / HL_MILLISECOND;
    uint32_t ping_ms = (uint32_t)HL_MIN(HL_MAX(period, (uint64_t)HL_PING_MS), (uint64_t)HL_MAX_PING_MS);
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_SNAPSHOT, .ping_ms = ping_ms}, &server->out);
    hl_snapshot_write(server->options.stream, NULL, &server->out);
    hl_link_send(server->link, one->route, server->out.items, server->out.count);
}

/* Just after its snapshot, from which these batches decode. */
static void prepare_codes(const hl_server *server, viewer *one) {
    const hl_code_set *codes = server->options.codes;
    if (!codes || !codes->codes.count)
        return;
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_BATCHES}, &one->codes);
    hl_bytes bytes = {0};
    for (size_t i = 0; i < codes->codes.count; i++) {
        bytes.count = 0;
        hl_encode_code(server->options.stream, codes->codes.items[i]->code, codes->codes.items[i]->thread, &bytes);
        hl_wire_add_batch(&one->codes, &bytes);
    }
    free(bytes.items);
}

static void send_codes(hl_server *server, viewer *one) {
    hl_link_send(server->link, one->route, one->codes.items, one->codes.count);
    free(one->codes.items);
    one->codes = (hl_bytes){0};
}

static void send_batches(hl_server *server, viewer *one) {
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_BATCHES}, &server->out);
    uint64_t enough = one->position + HL_SERVER_CREDIT;
    for (size_t i = 0; i < server->history.count && one->position < enough; i++) {
        const batch *next = &server->history.items[i];
        if (next->position == one->position && one->position < one->last_position) {
            hl_wire_add_batch(&server->out, &next->bytes);
            one->position += next->weight;
        }
    }
    hl_link_send(server->link, one->route, server->out.items, server->out.count);
}

static void answer(hl_server *server, viewer *one) {
    if (one->codes.count) {
        send_codes(server, one);
    } else if (one->position >= one->last_position) {
        send_text(server, one->route, HL_MESSAGE_END, server->trouble);
        one->done = true;
    } else if (one->position == server->position) {
        return;
    } else if (!server->history.count || one->position < server->history.items[0].position) {
        bool misses_code = one->position < server->code_position;
        send_snapshot(server, one);
        if (misses_code)
            prepare_codes(server, one);
    } else {
        send_batches(server, one);
    }
    one->waiting = false;
}

static void welcome(hl_server *server, hl_route route, const hl_message *hello) {
    if (server->ended) {
        /* The viewer tries again, and finds a new relay if the program still runs. */
        hl_link_peer_drop(route.peer);
        return;
    }
    hl_error full;
    if (!hl_has_room_for_viewer(server->viewers.count, 1, &full)) {
        send_text(server, route, HL_MESSAGE_REFUSED, full.message);
        return;
    }
    HL_PUSH(server->viewers, (viewer){.route = route,
                                      .lossless = hello->lossless,
                                      .heard_at = hl_now(),
                                      .position = server->position,
                                      .last_position = NEVER});
    viewer *one = &server->viewers.items[server->viewers.count - 1];
    if (*hello->filter.globs || hello->filter.region.dims)
        set_filter(server, one, &hello->filter);
    update_demand(server);
    send_snapshot(server, one);
    prepare_codes(server, one);
}

static viewer *find_viewer(const hl_server *server, uint32_t peer) {
    for (size_t i = 0; i < server->viewers.count; i++)
        if (server->viewers.items[i].route.peer == peer)
            return &server->viewers.items[i];
    return NULL;
}

static void take_message(hl_server *server, const hl_link_message *incoming) {
    hl_message message;
    hl_error error;
    viewer *one = find_viewer(server, incoming->route.peer);
    if (!hl_wire_read(incoming->bytes, incoming->size, &message, &error)) {
        send_text(server, incoming->route, HL_MESSAGE_REFUSED, error.message);
        return;
    }
    if (!one) {
        if (message.type == HL_MESSAGE_HELLO)
            welcome(server, incoming->route, &message);
        else
            send_text(server, incoming->route, HL_MESSAGE_REFUSED, "the relay does not know this viewer");
        return;
    }
    one->heard_at = hl_now();
    if (message.type == HL_MESSAGE_READ) {
        one->route = incoming->route;
        one->waiting = !one->done;
    } else if (message.type == HL_MESSAGE_FILTER) {
        set_filter(server, one, &message.filter);
    } else if (message.type == HL_MESSAGE_CAPTURE && !server->ended && server->options.capture) {
        one->captures = true;
        update_demand(server);
        server->options.capture(server->options.context, &message.capture);
    } else if (message.type == HL_MESSAGE_LEAVE && !one->leave_time) {
        if (one->captures && !server->ended)
            server->options.capture(server->options.context, NULL);
        one->leave_time = one->heard_at;
        one->leave_packets = server->options.stream->packets;
    }
}

static void take_messages(hl_server *server, int wait_ms) {
    hl_link_message incoming;
    for (int i = 0; i < MAX_MESSAGES_AT_ONCE && hl_link_receive(server->link, i ? 0 : wait_ms, &incoming); i++)
        take_message(server, &incoming);
}

static void check_viewers(hl_server *server, uint64_t now) {
    /* If it was the relay that stood still, the viewers' words are still on their way. */
    bool stood_still = now - server->tended_at > server->options.timeout / 2;
    size_t kept = 0;
    for (size_t i = 0; i < server->viewers.count; i++) {
        viewer *one = &server->viewers.items[i];
        if (stood_still && !one->silent)
            one->heard_at = now;
        one->silent = now - one->heard_at > server->options.timeout;
        bool given_up = now - one->heard_at > server->options.timeout + MAX_SILENCE;
        if (given_up)
            hl_link_peer_drop(one->route.peer);
        if (!given_up && hl_link_peer_present(one->route.peer))
            server->viewers.items[kept++] = *one;
        else
            free(one->codes.items);
    }
    server->viewers.count = kept;
    server->tended_at = now;
}

static void end_streams_of_leavers(hl_server *server, bool caught_up) {
    const hl_stream *stream = server->options.stream;
    for (size_t i = 0; i < server->viewers.count; i++) {
        viewer *one = &server->viewers.items[i];
        if (!one->leave_time || one->last_position != NEVER)
            continue;
        /* The first catching up may be with a moment before the request. */
        one->catch_ups += caught_up;
        if (one->catch_ups > 1 || stream->time > one->leave_time ||
            stream->packets - one->leave_packets > MAX_PACKETS_AFTER_LEAVE) {
            seal_batch(server);
            one->last_position = server->position;
        }
    }
}

static void answer_viewers(hl_server *server) {
    for (size_t i = 0; i < server->viewers.count; i++) {
        viewer *one = &server->viewers.items[i];
        if (!one->waiting)
            continue;
        if (one->position == server->position && hl_now() - server->sealed_at > BATCH_PERIOD)
            seal_batch(server);
        answer(server, one);
    }
    update_demand(server);
    update_filter(server);
    trim_history(server);
}

void hl_server_tend(hl_server *server, bool caught_up, int wait_ms) {
    end_streams_of_leavers(server, caught_up);
    if (wait_ms)
        answer_viewers(server);
    take_messages(server, wait_ms);
    check_viewers(server, hl_now());
    answer_viewers(server);
}

void hl_server_end_captures(hl_server *server) {
    for (size_t i = 0; i < server->viewers.count; i++)
        server->viewers.items[i].captures = false;
}

void hl_server_end(hl_server *server, const char *trouble) {
    seal_batch(server);
    server->ended = true;
    server->trouble = trouble ? hl_strdup(trouble) : NULL;
    for (size_t i = 0; i < server->viewers.count; i++)
        server->viewers.items[i].last_position = HL_MIN(server->viewers.items[i].last_position, server->position);
}
