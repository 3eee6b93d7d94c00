#include "proto/wire/link.h"

#include "proto/os/clock.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"
#include "proto/os/thread_start.h"
#include "proto/wire/headroom.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { QUEUE_DEPTH = 64, LISTENER_QUEUE_DEPTH = 1024, CLOSE_SECONDS = 1, SPARE_FILES = 8 };

/* Faults of older NNGs. Closing was seen to deadlock in 1.5 and 1.6, and not in 1.11. */
enum { LISTENERS_GO_DEAF = NNG_MINOR_VERSION < 6, CLOSE_MAY_DEADLOCK = NNG_MINOR_VERSION < 11 };

#define LAST_HOP UINT32_C(0x80000000)
#define CALL_TIMEOUT (20 * HL_SECOND)
#define CHECKUP_PERIOD (200 * HL_MILLISECOND)

struct hl_link {
    nng_socket socket;
    int readable; /* A descriptor to poll. */
    int folder;   /* Through which a socket with too long a path is reached, or -1. */
    nng_msg *received;
    atomic_int peers;
    atomic_bool parted; /* Some peer has gone. */

    /* Of a dialer. */
    char *dialed;
    ino_t inode; /* Of the socket file, then. */

    /* Of a listener. */
    char *url;
    int port;
    bool listening;
    nng_listener listener;
    HL_ARRAY(nng_listener) deaf; /* Replaced, but kept open for the peers that came through them. */
    uint64_t checked_at;
};

static void count_peer(nng_pipe pipe, nng_pipe_ev change, void *context) {
    hl_link *link = context;
    if (change == NNG_PIPE_EV_ADD_PRE) {
        link->peers++;
        /* NNG dials again by itself, but whoever answers then knows nothing of this dialer. */
        if (!link->url && link->parted)
            nng_pipe_close(pipe);
    } else {
        link->peers--;
        link->parted = true;
    }
}

/* NNG aborts if it cannot open /dev/urandom, and before 1.11 crashes or hangs if only some of its threads can start. */
static bool has_headroom(hl_error *error) {
    static atomic_bool started;
    size_t cores = (size_t)sysconf(_SC_NPROCESSORS_ONLN), threads = HL_MIN(2 * cores, (size_t)16) + cores + 8;
    bool enough = hl_has_spare_files(SPARE_FILES, error) && (started || hl_has_spare_threads(threads, error));
    if (enough)
        started = true;
    return enough || hl_fail_within(error, "cannot make a socket");
}

static hl_link *open_link(int (*open_socket)(nng_socket *), size_t max_size, hl_error *error) {
    if (!has_headroom(error))
        return NULL;
    hl_link *link = hl_alloc(1, sizeof *link);
    link->folder = -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = open_socket(&link->socket);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure || (failure = nng_socket_set_size(link->socket, NNG_OPT_RECVMAXSZ, max_size)) ||
        (failure = nng_socket_set_int(link->socket, NNG_OPT_SENDBUF, QUEUE_DEPTH)) ||
        (failure = nng_socket_get_int(link->socket, NNG_OPT_RECVFD, &link->readable)) ||
        (failure = nng_pipe_notify(link->socket, NNG_PIPE_EV_ADD_PRE, count_peer, link)) ||
        (failure = nng_pipe_notify(link->socket, NNG_PIPE_EV_REM_POST, count_peer, link))) {
        hl_fail(error, "cannot make a socket: %s", nng_strerror(failure));
        hl_link_close(link);
        return NULL;
    }
    return link;
}

static const char *socket_path(const char *url) {
    return strncmp(url, "ipc://", 6) == 0 ? url + 6 : NULL;
}

/* A socket's address ends at 107 bytes. Caller frees. */
static char *short_url(hl_link *link, const char *url) {
    const char *path = socket_path(url), *name = path ? strrchr(path, '/') : NULL;
    if (name && strlen(path) >= sizeof(struct sockaddr_un){0}.sun_path) {
        char *folder = hl_format("%.*s", (int)(name - path), path);
        link->folder = hl_folder_handle(folder);
        free(folder);
    }
    return link->folder < 0 ? hl_strdup(url) : hl_format("ipc://%s%s", hl_descriptor_path(0, link->folder).text, name);
}

static int start_listener(hl_link *link) {
    int failure = nng_listener_create(&link->listener, link->socket, link->url);
    if (failure)
        return failure;
    if (socket_path(link->url)) {
        unlink(socket_path(link->url));
        failure = nng_listener_set_int(link->listener, NNG_OPT_IPC_PERMISSIONS, 0600);
    } else {
        failure = nng_listener_set_bool(link->listener, NNG_OPT_TCP_KEEPALIVE, true);
    }
    if (failure || (failure = nng_listener_start(link->listener, 0)))
        nng_listener_close(link->listener);
    link->listening = !failure;
    return failure;
}

hl_link *hl_link_listen(const char *url, size_t max_size, hl_error *error) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    hl_link *link = open_link(nng_rep0_open_raw, max_size, error);
    if (!link)
        return NULL;
    link->url = short_url(link, url);
    link->checked_at = hl_now();
    /* So that a busy receiver finds many messages at once. */
    int failure = nng_socket_set_int(link->socket, NNG_OPT_RECVBUF, LISTENER_QUEUE_DEPTH);
    if (failure || (failure = start_listener(link))) {
        hl_fail(error, "cannot listen on %s: %s", url, nng_strerror(failure));
        hl_link_close(link);
        return NULL;
    }
    if (!socket_path(url) && nng_listener_get_int(link->listener, NNG_OPT_TCP_BOUND_PORT, &link->port) == 0) {
        /* A second listener must take the same port. */
        free(link->url);
        link->url = hl_format("%.*s:%d", (int)(strrchr(url, ':') - url), url, link->port);
    }
    return link;
}

static ino_t inode_at(const char *path) {
    struct stat about;
    return path && stat(path, &about) == 0 ? about.st_ino : 0;
}

hl_link *hl_link_dial(const char *url, size_t max_size, hl_error *error) {
    hl_link *link = open_link(nng_req0_open_raw, max_size, error);
    if (!link)
        return NULL;
    link->dialed = short_url(link, url);
    link->inode = inode_at(socket_path(link->dialed));
    nng_dialer dialer;
    int failure = nng_dialer_create(&dialer, link->socket, link->dialed);
    if (!failure && !socket_path(url))
        failure = nng_dialer_set_bool(dialer, NNG_OPT_TCP_KEEPALIVE, true);
    if (failure || (failure = nng_dialer_start(dialer, 0))) {
        hl_fail(error, "cannot connect to %s: %s", url, nng_strerror(failure));
        hl_link_close(link);
        return NULL;
    }
    return link;
}

static void *close_and_free(void *context) {
    hl_link *link = context;
    nng_close(link->socket);
    if (link->received)
        nng_msg_free(link->received);
    if (link->folder >= 0)
        close(link->folder);
    free(link->deaf.items);
    free(link->url);
    free(link->dialed);
    free(link);
    return NULL;
}

/* Where nng_close may deadlock, it is left to a thread that can be left. */
void hl_link_close(hl_link *link) {
    if (!link)
        return;
    pthread_t closer;
    hl_error unheard;
    if (!CLOSE_MAY_DEADLOCK || !hl_thread_start_small(&closer, "hlive-close", close_and_free, link, &unheard)) {
        close_and_free(link);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += CLOSE_SECONDS;
    if (pthread_clockjoin_np(closer, NULL, CLOCK_MONOTONIC, &until) != 0)
        pthread_detach(closer);
}

int hl_link_port(const hl_link *link) {
    return link->port;
}

/* nng_stat_find_listener finds nothing in 1.5. */
static nng_stat *find_counts(nng_stat *all, nng_listener listener) {
    for (nng_stat *scope = nng_stat_child(all); scope; scope = nng_stat_next(scope)) {
        nng_stat *id = strcmp(nng_stat_name(scope), "listener") == 0 ? nng_stat_find(scope, "id") : NULL;
        if (id && nng_stat_value(id) == listener.id)
            return scope;
    }
    return NULL;
}

/* Before NNG 1.6, a client that hangs up before the handshake can stop a listener for good. This count is the only
 * sign of it. */
static bool may_be_deaf(nng_listener listener) {
    nng_stat *all;
    if (nng_stats_get(&all) != 0)
        return false;
    nng_stat *own = find_counts(all, listener), *other = own ? nng_stat_find(own, "other") : NULL;
    bool deaf = other && nng_stat_value(other) > 0;
    nng_stats_free(all);
    return deaf;
}

static void revive_listener(hl_link *link) {
    uint64_t now = hl_now();
    if (now - link->checked_at < CHECKUP_PERIOD)
        return;
    link->checked_at = now;
    /* Closing a listener cuts off its peers, and only a path can be taken from one that is still open. */
    bool alone = link->peers <= 0;
    if (link->listening && (!(alone || socket_path(link->url)) || !may_be_deaf(link->listener)))
        return;
    if (link->listening)
        HL_PUSH(link->deaf, link->listener);
    while (alone && link->deaf.count)
        nng_listener_close(link->deaf.items[--link->deaf.count]);
    start_listener(link);
}

static uint32_t big_endian_at(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

bool hl_link_receive(hl_link *link, int wait_ms, hl_link_message *incoming) {
    if (LISTENERS_GO_DEAF && link->url)
        revive_listener(link);
    nng_msg *message;
    if (nng_recvmsg(link->socket, &message, NNG_FLAG_NONBLOCK) != 0) {
        struct pollfd wanted = {link->readable, POLLIN, 0};
        if (wait_ms <= 0 || poll(&wanted, 1, wait_ms) <= 0 ||
            nng_recvmsg(link->socket, &message, NNG_FLAG_NONBLOCK) != 0)
            return false;
    }
    if (link->received)
        nng_msg_free(link->received);
    link->received = message;
    *incoming = (hl_link_message){.bytes = nng_msg_body(message), .size = nng_msg_len(message)};
    if (link->url && nng_msg_header_len(message) >= 8) {
        const uint8_t *header = nng_msg_header(message);
        incoming->route = (hl_route){big_endian_at(header), big_endian_at(header + 4)};
    }
    return true;
}

bool hl_link_send(hl_link *link, hl_route route, const void *bytes, size_t size) {
    /* All of a listener's peers share one queue, which NNG empties whether or not they read. So that wait is short. */
    int flags = link->url ? 0 : NNG_FLAG_NONBLOCK;
    nng_msg *message;
    if (nng_msg_alloc(&message, 0) == 0) {
        if (nng_msg_append(message, bytes, size) == 0 &&
            (!link->url || nng_msg_header_append_u32(message, route.peer) == 0) &&
            nng_msg_header_append_u32(message, route.request | LAST_HOP) == 0 &&
            nng_sendmsg(link->socket, message, flags) == 0)
            return true;
        nng_msg_free(message);
    }
    if (link->url)
        hl_link_peer_drop(route.peer);
    return false;
}

bool hl_link_call(hl_link *link, const void *bytes, size_t size, hl_link_message *answer, hl_error *error) {
    uint64_t deadline = hl_now() + CALL_TIMEOUT;
    if (!hl_link_send(link, (hl_route){0}, bytes, size))
        return hl_fail(error, "cannot send to the relay");
    for (bool broken = false; !hl_link_receive(link, 20, answer);) {
        if (broken || hl_now() > deadline)
            return hl_fail(error, "the relay %s", broken ? "hung up" : "does not answer");
        /* A deaf listener still shakes hands. Its successor is a new file. */
        broken = link->parted || inode_at(socket_path(link->dialed)) != link->inode;
    }
    return true;
}

bool hl_link_broken(const hl_link *link) {
    return link->parted;
}

bool hl_link_peer_present(uint32_t peer) {
    return nng_socket_id(nng_pipe_socket((nng_pipe){peer})) > 0;
}

void hl_link_peer_drop(uint32_t peer) {
    nng_pipe_close((nng_pipe){peer});
}
