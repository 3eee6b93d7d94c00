#include "monitor/relay/server.h"

#include "monitor/relay/channel.h"
#include "proto/os/clock.h"
#include "proto/recording/code_batch.h"
#include "proto/recording/snapshot.h"
#include "proto/wire/headroom.h"
#include "proto/wire/link.h"

#include <stdlib.h>

enum {
    PINGS_A_TIMEOUT = 5,
    MAX_MESSAGES_AT_ONCE = 1024, /* So that a flood cannot keep the relay from the rings. */
    /* A program that is never caught up with and opens no scope gives no sign of where "now" was. */
    MAX_PACKETS_AFTER_LEAVE = 1 << 24,
};

#define BATCH_PERIOD (6 * HL_MILLISECOND)
#define MAX_SILENCE (600 * HL_SECOND)
#define NEVER UINT64_MAX

typedef struct viewer {
    hl_route route; /* Of its latest request that gets an answer. */
    bool lossless, waiting;
    bool captures; /* It has asked for a run that has yet to be put. */
    bool silent, done, is_first;
    int catch_ups; /* Since it asked to leave. */
    uint64_t heard_at;
    uint64_t position, last_position;   /* Of its next batch, and of its stream's end, or NEVER. */
    uint64_t leave_time, leave_packets; /* When it asked to leave, or 0. */
    hl_channel *channel;
    hl_filter filter;
    hl_bytes codes; /* The answer that follows its snapshot, or empty. */
} viewer;

struct hl_server {
    hl_server_options options;
    hl_link *link;
    HL_ARRAY(viewer) viewers;
    hl_demand demand;
    hl_channel shared;
    HL_ARRAY(hl_channel *) branches; /* Those of the viewers who have their own. */
    hl_filter filter;                /* The program's. */
    bool filters_changed, had_viewer;
    uint64_t tended_at;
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
    *server = (hl_server){.options = *options, .link = link, .shared.stream = options->stream, .room = true};
    if (options->first_filter)
        server->filter = *options->first_filter;
    return server;
}

static void drop_branch(hl_server *server, viewer *one) {
    for (size_t i = server->branches.count; i--;) {
        if (server->branches.items[i] == one->channel) {
            server->branches.items[i] = server->branches.items[--server->branches.count];
            hl_channel_fini(one->channel);
            free(one->channel);
            break;
        }
    }
    one->channel = &server->shared;
}

static void dismiss(hl_server *server, viewer *one) {
    drop_branch(server, one);
    free(one->codes.items);
    server->filters_changed = true;
}

void hl_server_close(hl_server *server) {
    hl_link_close(server->link);
    for (size_t i = 0; i < server->viewers.count; i++)
        dismiss(server, &server->viewers.items[i]);
    hl_channel_fini(&server->shared);
    free((void *)server->branches.items);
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
    uint64_t wanted = server->shared.position, owed = wanted;
    server->room = true;
    for (size_t i = 0; i < server->viewers.count; i++) {
        const viewer *one = &server->viewers.items[i];
        if (one->done)
            continue;
        uint64_t its_due = is_lossless(one) ? one->position : UINT64_MAX;
        if (one->channel->sieve) {
            hl_channel_trim(one->channel, one->position, its_due);
        } else {
            wanted = HL_MIN(wanted, one->position);
            owed = HL_MIN(owed, its_due);
        }
        if (is_lossless(one) && one->channel->position - one->position >= HL_SERVER_CREDIT)
            server->room = false;
    }
    hl_channel_trim(&server->shared, wanted, owed);
}

bool hl_server_put(hl_server *server, const hl_event *event) {
    bool filled = hl_channel_put(&server->shared, event);
    for (size_t i = 0; i < server->branches.count; i++)
        filled |= hl_channel_put(server->branches.items[i], event);
    if (HL_UNLIKELY(filled))
        trim_history(server);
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
    bool shared = false;
    for (size_t i = 0; i < server->viewers.count; i++) {
        const viewer *one = &server->viewers.items[i];
        if (!one->done)
            demand = HL_MAX(demand, holds_back(one) ? HL_DEMAND_LOSSLESS : HL_DEMAND_NEVER_BLOCK);
        shared |= !one->done && !one->channel->sieve;
    }
    hl_channel_set_open(&server->shared, shared);
    if (demand == server->demand)
        return;
    server->demand = demand;
    server->options.demand(server->options.context, demand);
}

/* For good, since its packets are numbered differently from then on. */
static void branch_off(hl_server *server, viewer *one) {
    one->channel = hl_alloc(1, sizeof *one->channel);
    hl_channel_branch(one->channel, &server->shared, one->position, &one->filter);
    HL_PUSH(server->branches, one->channel);
}

static void update_filters(hl_server *server) {
    if (!server->filters_changed || server->ended || !server->options.filter)
        return;
    server->filters_changed = false;
    const hl_filter *first = NULL;
    hl_filter wanted;
    size_t count = 0;
    for (const viewer *one = server->viewers.items; one < server->viewers.items + server->viewers.count; one++) {
        if (one->done)
            continue;
        if (count++)
            hl_filter_widen(&wanted, &one->filter);
        else
            wanted = one->filter;
        first = one->is_first ? &one->filter : first;
    }
    server->filter = *server->options.filter(server->options.context, count ? &wanted : NULL, first);
    for (viewer *one = server->viewers.items; one < server->viewers.items + server->viewers.count; one++)
        if (!one->done && !one->channel->sieve && !hl_filter_same(&one->filter, &server->filter))
            branch_off(server, one);
}

static void set_filter(hl_server *server, viewer *one, const hl_filter *filter) {
    one->filter = *filter;
    if (one->channel->sieve)
        hl_channel_set_filter(one->channel, filter);
    server->filters_changed = true;
    update_filters(server);
}

static void send_text(hl_server *server, hl_route route, hl_message_type type, const char *text) {
    hl_wire_write(&(hl_message){.type = type, .text = text}, &server->out);
    hl_link_send(server->link, route, server->out.items, server->out.count);
}

static void send_snapshot(hl_server *server, viewer *one) {
    hl_channel_seal(one->channel);
    one->position = one->channel->position;
    /* No more often than needed: the pings of a crowd can come faster than they are read, and then hold up its reads.
     */
    uint64_t period = server->options.timeout / PINGS_A_TIMEOUT / HL_MILLISECOND;
    uint32_t ping_ms = (uint32_t)HL_MIN(HL_MAX(period, (uint64_t)HL_PING_MS), (uint64_t)HL_MAX_PING_MS);
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_SNAPSHOT, .ping_ms = ping_ms}, &server->out);
    hl_snapshot_write(one->channel->stream, NULL, &server->out);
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
        hl_encode_code(one->channel->stream, codes->codes.items[i]->code, codes->codes.items[i]->thread, &bytes);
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
    for (size_t i = 0; i < one->channel->history.count && one->position < enough; i++) {
        const hl_kept_batch *next = &one->channel->history.items[i];
        if (next->position == one->position && one->position < one->last_position) {
            hl_wire_add_batch(&server->out, &next->bytes);
            one->position += next->weight;
        }
    }
    hl_link_send(server->link, one->route, server->out.items, server->out.count);
}

static void answer(hl_server *server, viewer *one) {
    const hl_channel *channel = one->channel;
    if (one->codes.count) {
        send_codes(server, one);
    } else if (one->position >= one->last_position) {
        send_text(server, one->route, HL_MESSAGE_END, server->trouble);
        one->done = server->filters_changed = true;
        drop_branch(server, one);
    } else if (one->position == channel->position) {
        return;
    } else if (!channel->history.count || one->position < channel->history.items[0].position) {
        bool misses_code = one->position < channel->code_position;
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
                                      .is_first = !server->had_viewer,
                                      .channel = &server->shared,
                                      .filter = hello->filter,
                                      .position = server->shared.position,
                                      .last_position = NEVER});
    viewer *one = &server->viewers.items[server->viewers.count - 1];
    server->had_viewer = true;
    /* The rings may still hold what a wider filter let through. */
    if (!hl_filter_is_empty(&one->filter) && !hl_filter_same(&one->filter, &server->filter))
        branch_off(server, one);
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
            dismiss(server, one);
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
            hl_channel_seal(one->channel);
            one->last_position = one->channel->position;
        }
    }
}

static void answer_viewers(hl_server *server) {
    for (size_t i = 0; i < server->viewers.count; i++) {
        viewer *one = &server->viewers.items[i];
        if (!one->waiting)
            continue;
        if (one->position == one->channel->position && hl_now() - one->channel->sealed_at > BATCH_PERIOD)
            hl_channel_seal(one->channel);
        answer(server, one);
    }
    update_filters(server);
    update_demand(server);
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
    server->ended = true;
    server->trouble = trouble ? hl_strdup(trouble) : NULL;
    for (size_t i = 0; i < server->viewers.count; i++) {
        viewer *one = &server->viewers.items[i];
        hl_channel_seal(one->channel);
        one->last_position = HL_MIN(one->last_position, one->channel->position);
    }
}
