#include "monitor/player/state.h"

#include "proto/os/clock.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_MESSAGES = 1000 };

bool hl_player_paces_program(const hl_player *player) {
    return player->source->live && player->source->lossless && !hl_content_is_untraced(player->content);
}

void hl_player_signal(hl_player *player) {
    player->signals++;
    pthread_cond_broadcast(&player->changed);
}

void hl_player_redraw(hl_player *player) {
    player->changes++;
    if (!player->woken && player->options.wake && !player->closing)
        player->options.wake(player->options.context);
    player->woken = true;
}

void hl_player_announce(hl_player *player) {
    hl_player_redraw(player);
    hl_player_signal(player);
}

void hl_player_sleep(hl_player *player, uint64_t nanoseconds) {
    if (!nanoseconds) {
        pthread_cond_wait(&player->changed, &player->lock);
        return;
    }
    uint64_t end = hl_now() + nanoseconds;
    struct timespec until = {(time_t)(end / HL_SECOND), (long)(end % HL_SECOND)};
    pthread_cond_timedwait(&player->changed, &player->lock, &until);
}

static void add_message(hl_player *player, hl_severity severity, const char *text) {
    HL_PUSH(player->messages, (hl_player_notice){severity, hl_strdup(text)});
    hl_player_announce(player);
}

void hl_player_say(hl_player *player, hl_severity severity, const char *format, ...) {
    char text[2 * sizeof(hl_error)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (severity != HL_WARNING || player->messages.count < MAX_MESSAGES)
        add_message(player, severity, text);
    else if (player->messages.count == MAX_MESSAGES)
        add_message(player, severity, "there are more warnings, which are not shown");
}

void hl_player_fail(hl_player *player, const hl_error *error) {
    if (player->error && strcmp(player->error, error->message) == 0)
        return;
    add_message(player, HL_FAILURE, error->message);
    if (!player->error)
        player->error = player->messages.items[player->messages.count - 1].text;
}

static bool measure(hl_meter *meter, uint64_t count, uint64_t now) {
    if (now - meter->since < HL_SECOND / 2)
        return false;
    /* After a long sleep, what has just happened says nothing of a rate. */
    double rate = now - meter->since > 4 * HL_SECOND
                      ? 0
                      : (double)(count - meter->count) * (double)HL_SECOND / (double)(now - meter->since);
    bool changed = rate != meter->rate;
    *meter = (hl_meter){now, count, rate};
    return changed;
}

bool hl_player_measure(hl_player *player) {
    uint64_t now = hl_now();
    bool changed = measure(&player->rate, player->played, now);
    return measure(&player->read_rate, hl_spool_describe(player->past.spool).newest, now) || changed;
}
