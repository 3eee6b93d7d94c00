/* What the user asks of the cursor, and the list of breakpoints. The cursor's thread carries it out. */
#include "monitor/player/state.h"

/* Announces the request, and releases the lock. */
static void post(hl_player *player) {
    hl_player_announce(player);
    pthread_mutex_unlock(&player->lock);
}

static void set_goal(hl_player *player, hl_goal goal) {
    goal.is_set = true;
    goal.serial = player->goal.serial + 1;
    player->goal = goal;
    player->has_hit = player->following = false;
    /* Much time may pass before the first packet. */
    bool is_start = !goal.position && hl_content_is_untraced(player->content);
    player->moment = is_start ? hl_timeline_extent(player->timeline).from[HL_AXIS_TIME] : 0;
}

/* Nobody wants to trail a running program by the length of a pause. */
static void catch_up(hl_player *player) {
    if (!player->source->live || !player->reading || !hl_content_is_untraced(player->content) ||
        player->clock_speed > 0 || player->goal.is_set)
        return;
    uint64_t next = hl_timeline_traced(player->timeline, player->reached).begin;
    if (next < player->reached)
        return;
    set_goal(player, (hl_goal){.position = HL_MIN(next, hl_player_length(player))});
    player->following = true;
}

void hl_player_play(hl_player *player) {
    pthread_mutex_lock(&player->lock);
    if (player->drained && !player->reading && !player->goal.is_set && !player->has_hit)
        set_goal(player, (hl_goal){.position = 0});
    if (!player->playing)
        catch_up(player);
    player->playing = true;
    player->has_hit = false;
    post(player);
}

void hl_player_pause(hl_player *player) {
    pthread_mutex_lock(&player->lock);
    player->playing = player->following = false;
    /* These two may take any time. */
    if (player->goal.is_step || player->goal.position == UINT64_MAX)
        player->goal.is_set = false;
    post(player);
}

void hl_player_set_speed(hl_player *player, double speed) {
    pthread_mutex_lock(&player->lock);
    player->speed = speed;
    post(player);
}

void hl_player_set_clock_speed(hl_player *player, double speed) {
    pthread_mutex_lock(&player->lock);
    player->clock_speed = speed;
    if (hl_content_is_untraced(player->content))
        player->following = false;
    if (player->playing)
        catch_up(player);
    post(player);
}

void hl_player_seek_time(hl_player *player, uint64_t time) {
    pthread_mutex_lock(&player->lock);
    uint64_t position = hl_timeline_position_at(player->timeline, time);
    set_goal(player, (hl_goal){.position = HL_MIN(position, hl_player_length(player))});
    player->moment = time;
    post(player);
}

void hl_player_seek(hl_player *player, uint64_t position) {
    pthread_mutex_lock(&player->lock);
    set_goal(player, (hl_goal){.position = position});
    post(player);
}

void hl_player_go_present(hl_player *player) {
    const hl_source *source = player->source;
    pthread_mutex_lock(&player->lock);
    /* A program has been read ahead of the cursor, and the first NaN may lie just there. */
    set_goal(player,
             (hl_goal){.is_step = source->live, .seen = player->furthest, .position = hl_player_length(player)});
    player->playing = true;
    player->following = !hl_player_paces_program(player);
    post(player);
}

bool hl_player_capture(hl_player *player, hl_error *error) {
    if (!player->source->capture_next_run)
        return hl_fail(error, "only a running program's run can be captured");
    /* First, lest the run be passed over, or the answer come before it is awaited. */
    hl_player_go_present(player);
    pthread_mutex_lock(&player->lock);
    player->capturing = true;
    post(player);
    if (player->source->capture_next_run(player->source, error))
        return true;
    pthread_mutex_lock(&player->lock);
    player->capturing = false;
    post(player);
    return false;
}

static uint32_t kinds_of(hl_step step) {
    if (step == HL_STEP_TASK)
        return 1U << HL_BEGIN_TASK | 1U << HL_END_TASK;
    if (step == HL_STEP_RUN)
        return 1U << HL_BEGIN_PIPELINE | 1U << HL_END_PIPELINE;
    uint32_t kinds = 0;
    for (unsigned kind = 0; kind < HL_KIND_COUNT; kind++)
        kinds |= (uint32_t)(hl_is_begin(kind) || hl_is_end(kind)) << kind;
    return kinds;
}

static hl_goal step_from(hl_player *player, uint64_t position, hl_step step, bool forwards) {
    if (!forwards && !position)
        return (hl_goal){0};
    if (step == HL_STEP_PACKET)
        return (hl_goal){.is_step = forwards, .position = forwards ? position + 1 : position - 1};
    uint64_t packet = hl_timeline_find(player->timeline, forwards ? position : position - 1, kinds_of(step), forwards);
    if (packet != UINT64_MAX)
        return (hl_goal){.is_step = forwards, .position = packet + 1};
    if (!forwards)
        return (hl_goal){0};
    return (hl_goal){.is_step = true, .position = UINT64_MAX, .kinds = player->reading ? kinds_of(step) : 0};
}

void hl_player_step(hl_player *player, hl_step step, bool forwards) {
    pthread_mutex_lock(&player->lock);
    /* Steps that come faster than they are made add up. */
    uint64_t length = hl_player_length(player);
    uint64_t from = player->goal.is_set ? HL_MIN(player->goal.position, length) : player->reached;
    /* From between two packets, the first step back is to the earlier one. */
    bool is_between =
        player->moment && from && player->moment > hl_timeline_convert(player->timeline, HL_AXIS_PACKETS, from - 1);
    from += is_between && !forwards;
    set_goal(player, step_from(player, from, step, forwards));
    player->playing = false;
    post(player);
}

bool hl_player_add_break(hl_player *player, const hl_condition *condition, hl_error *error) {
    size_t index = 0;
    while (index < player->breaks.count && strcmp(player->breaks.items[index].text, condition->text) != 0)
        index++;
    if (index == HL_MAX_BREAKPOINTS)
        return hl_fail(error, "more than %d breakpoints, which is the limit", HL_MAX_BREAKPOINTS);
    pthread_mutex_lock(&player->lock);
    if (index == player->breaks.count)
        HL_PUSH(player->breaks, *condition);
    player->breaks.items[index].enabled = condition->enabled;
    player->breaks_serial++;
    post(player);
    return true;
}

void hl_player_remove_break(hl_player *player, size_t index) {
    pthread_mutex_lock(&player->lock);
    hl_condition *removed = &player->breaks.items[index];
    memmove(removed, removed + 1, (--player->breaks.count - index) * sizeof *removed);
    player->breaks_serial++;
    post(player);
}

void hl_player_enable_break(hl_player *player, size_t index, bool enabled) {
    pthread_mutex_lock(&player->lock);
    player->breaks.items[index].enabled = enabled;
    player->breaks_serial++;
    post(player);
}

const hl_condition *hl_player_break(hl_player *player, size_t index) {
    return index < player->breaks.count ? &player->breaks.items[index] : NULL;
}

bool hl_player_hit(hl_player *player, hl_hit *hit) {
    pthread_mutex_lock(&player->lock);
    bool has_hit = player->has_hit && !player->view.behind;
    if (has_hit)
        *hit = player->hit;
    pthread_mutex_unlock(&player->lock);
    return has_hit;
}
