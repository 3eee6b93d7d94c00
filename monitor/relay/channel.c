#include "monitor/relay/channel.h"

#include "monitor/relay/server.h"
#include "proto/os/clock.h"

#include <stdlib.h>

enum { WEIGHT_A_PACKET = 4 };

void hl_channel_seal(hl_channel *channel) {
    if (!channel->encoder || !hl_encoder_size(channel->encoder))
        return;
    hl_kept_batch sealed = {.position = channel->position};
    hl_encoder_finish(channel->encoder, &sealed.bytes);
    sealed.weight = sealed.bytes.count + channel->packets * WEIGHT_A_PACKET;
    HL_PUSH(channel->history, sealed);
    channel->position += sealed.weight;
    channel->packets = 0;
    channel->sealed_at = hl_now();
}

static bool encode(hl_channel *channel, const hl_event *event) {
    size_t size = hl_encoder_put(channel->encoder, channel->stream, event);
    channel->packets += hl_event_packets(event);
    if (event->kind == HL_CODE)
        channel->code_position = channel->position + 1;
    if (HL_LIKELY(size + channel->packets * WEIGHT_A_PACKET < HL_SERVER_CREDIT))
        return false;
    hl_channel_seal(channel);
    return true;
}

static bool encode_sifted(hl_channel *channel) {
    bool filled = false;
    for (const hl_event *event; (event = hl_sieve_next(channel->sieve));)
        filled |= encode(channel, event);
    return filled;
}

bool hl_channel_put(hl_channel *channel, const hl_event *event) {
    if (!channel->encoder)
        return false;
    if (!channel->sieve)
        return encode(channel, event);
    hl_sieve_put(channel->sieve, event);
    return encode_sifted(channel);
}

void hl_channel_branch(hl_channel *channel, hl_channel *shared, uint64_t position, const hl_filter *filter) {
    hl_channel_seal(shared);
    hl_sieve *sieve = hl_sieve_new(shared->stream, filter);
    *channel = (hl_channel){&sieve->stream, sieve, hl_encoder_new(), .position = shared->position,
                            .code_position = shared->code_position};
    for (size_t i = 0; i < shared->history.count; i++) {
        const hl_kept_batch *batch = &shared->history.items[i];
        hl_kept_batch copy = {batch->position, batch->weight, {0}};
        if (batch->position < position)
            continue;
        hl_bytes_add(&copy.bytes, batch->bytes.items, batch->bytes.count);
        HL_PUSH(channel->history, copy);
    }
    encode_sifted(channel);
}

void hl_channel_set_filter(hl_channel *channel, const hl_filter *filter) {
    hl_sieve_set_filter(channel->sieve, filter);
    encode_sifted(channel);
}

void hl_channel_set_open(hl_channel *channel, bool open) {
    if (open == (channel->encoder != NULL))
        return;
    hl_encoder_free(channel->encoder);
    channel->encoder = open ? hl_encoder_new() : NULL;
    channel->packets = 0;
}

void hl_channel_trim(hl_channel *channel, uint64_t wanted, uint64_t owed) {
    size_t dropped = 0;
    for (; dropped < channel->history.count; dropped++) {
        hl_kept_batch *oldest = &channel->history.items[dropped];
        bool too_old = channel->position - oldest->position > HL_SERVER_HISTORY && oldest->position < owed;
        if (oldest->position >= wanted && !too_old)
            break;
        free(oldest->bytes.items);
    }
    channel->history.count -= dropped;
    if (dropped)
        memmove(channel->history.items, channel->history.items + dropped,
                channel->history.count * sizeof(hl_kept_batch));
}

void hl_channel_fini(hl_channel *channel) {
    hl_encoder_free(channel->encoder);
    hl_channel_trim(channel, UINT64_MAX, UINT64_MAX);
    free(channel->history.items);
    hl_sieve_free(channel->sieve);
}
