#include "monitor/capture/launch/gateway.h"

#include "monitor/capture/launch/relay.h"
#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"
#include "proto/os/thread_start.h"
#include "proto/wire/headroom.h"
#include "proto/wire/link.h"
#include "proto/wire/wire.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { TOKEN_BYTES = 16, TOKEN_DIGITS = 2 * TOKEN_BYTES, WAIT_MS = 50 };
/* Its two connections, and the pipe by which NNG tells of a message. */
enum { VIEWER_FILES = 4 };
/* Longer, since hundreds of idle threads that wake often would starve the one that does the work. */
enum { VIEWER_WAIT_MS = 200 };

typedef struct viewer {
    hl_gateway *gateway;
    hl_route route;
    hl_bytes hello;
    hl_order order;
    pthread_mutex_t lock;
    hl_link *relay; /* From its first answer until it is closed. The viewer's thread sets it, under the lock. */
    pthread_t thread;
    atomic_bool dismissed, finished;
} viewer;

struct hl_gateway {
    hl_order order;
    hl_link *link;
    char token[TOKEN_DIGITS + 1];
    char *url;
    HL_ARRAY(viewer *) viewers;
    size_t present; /* Of those, the ones that are not dismissed. */
};

static bool make_token(char token[TOKEN_DIGITS + 1], hl_error *error) {
    uint8_t bytes[TOKEN_BYTES];
    if (!hl_random_bytes(bytes, sizeof bytes))
        return hl_fail_errno(error, "cannot get random bytes for the token");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* Takes as long wherever the first wrong digit is. */
static bool is_token(const hl_gateway *gateway, const char *text) {
    if (strlen(text) != TOKEN_DIGITS)
        return false;
    volatile int differences = 0;
    for (size_t i = 0; i < TOKEN_DIGITS; i++)
        differences |= text[i] ^ gateway->token[i];
    return !differences;
}

static bool listen_on(hl_gateway *gateway, const char *host, int port, hl_error *error) {
    char *bracketed = hl_format(strchr(host, ':') && *host != '[' ? "[%s]" : "%s", host);
    char *address = hl_format("tcp://%s:%d", bracketed, port);
    gateway->link = hl_link_listen(address, HL_MAX_REQUEST, error);
    /* The address that stands for all of this machine's is of no use to another. */
    char name[256] = "";
    if (strcmp(bracketed, "0.0.0.0") == 0 || strcmp(bracketed, "[::]") == 0)
        gethostname(name, sizeof name - 1);
    if (gateway->link)
        gateway->url =
            hl_format("tcp://%s:%d/%s", *name ? name : bracketed, hl_link_port(gateway->link), gateway->token);
    free(address);
    free(bracketed);
    return gateway->link;
}

hl_gateway *hl_gateway_open(int32_t pid, const char *host, int port, hl_error *error) {
    enum { SPARE_FILES = 16 }; /* For its listener, a first viewer, and that viewer's link to the relay. */
    hl_gateway *gateway = hl_alloc(1, sizeof *gateway);
    hl_rundir dir;
    hl_process process;
    if (hl_has_spare_files(SPARE_FILES, error) && hl_order_init(&gateway->order, error) &&
        hl_relay_find_process(pid, &dir, &process, error) && make_token(gateway->token, error) &&
        listen_on(gateway, host, port, error)) {
        gateway->order.pid = pid;
        return gateway;
    }
    free(gateway);
    return NULL;
}

const char *hl_gateway_url(const hl_gateway *gateway) {
    return gateway->url;
}

static void refuse(hl_gateway *gateway, hl_route route, const char *why) {
    hl_bytes bytes = {0};
    hl_wire_write(&(hl_message){.type = HL_MESSAGE_REFUSED, .text = why}, &bytes);
    hl_link_send(gateway->link, route, bytes.items, bytes.count);
    free(bytes.items);
}

static void set_relay(viewer *one, hl_link *relay) {
    pthread_mutex_lock(&one->lock);
    one->relay = relay;
    pthread_mutex_unlock(&one->lock);
}

static bool pass_hello(void *context, const char *url, bool *refused, hl_error *error) {
    viewer *one = context;
    *refused = one->dismissed;
    hl_link_message answer;
    hl_link *relay = hl_link_dial(url, HL_MAX_ANSWER, error);
    if (!relay || !hl_link_call(relay, one->hello.items, one->hello.count, &answer, error)) {
        hl_link_close(relay);
        return false;
    }
    set_relay(one, relay);
    hl_link_send(one->gateway->link, one->route, answer.bytes, answer.size);
    return true;
}

static void pass_answers(viewer *one) {
    while (!one->dismissed) {
        hl_link_message incoming;
        bool broken = hl_link_broken(one->relay);
        if (hl_link_receive(one->relay, VIEWER_WAIT_MS, &incoming)) {
            hl_link_send(one->gateway->link, one->route, incoming.bytes, incoming.size);
        } else if (broken) {
            hl_link_peer_drop(one->route.peer);
            break;
        }
    }
}

/* Only once nothing is in flight, since NNG 1.5 may otherwise deadlock, and then notices no later disconnection. */
static void leave_relay(viewer *one) {
    hl_link *relay = one->relay;
    set_relay(one, NULL);
    for (hl_link_message unwanted; hl_link_receive(relay, WAIT_MS, &unwanted);) {
    }
    hl_link_close(relay);
}

static void *serve_viewer(void *context) {
    viewer *one = context;
    hl_error error;
    if (hl_relay_reach(&one->order, pass_hello, one, &error)) {
        pass_answers(one);
        leave_relay(one);
    } else {
        refuse(one->gateway, one->route, error.message);
    }
    one->finished = true;
    return NULL;
}

static void free_viewer(viewer *one) {
    free(one->hello.items);
    free(one);
}

static void admit(hl_gateway *gateway, const hl_link_message *incoming, bool lossless) {
    viewer *one = hl_alloc(1, sizeof *one);
    *one = (viewer){
        .gateway = gateway, .route = incoming->route, .order = gateway->order, .lock = PTHREAD_MUTEX_INITIALIZER};
    one->order.lossless = lossless;
    hl_bytes_add(&one->hello, incoming->bytes, incoming->size);
    hl_error error;
    if (hl_has_room_for_viewer(gateway->present, VIEWER_FILES, &error) &&
        hl_thread_start_small(&one->thread, "hlive-viewer", serve_viewer, one, &error)) {
        HL_PUSH(gateway->viewers, one);
        gateway->present++;
        hl_say("a viewer has come");
        return;
    }
    refuse(gateway, incoming->route, error.message);
    free_viewer(one);
}

/* A send fails if the relay has long stopped reading. Nothing but a ping may then be lost without the viewer knowing.
 */
static void pass_request(viewer *one, const hl_link_message *incoming) {
    pthread_mutex_lock(&one->lock);
    bool lost = one->relay && !hl_link_send(one->relay, (hl_route){0}, incoming->bytes, incoming->size);
    pthread_mutex_unlock(&one->lock);
    hl_message message;
    hl_error unused;
    if (lost && !(hl_wire_read(incoming->bytes, incoming->size, &message, &unused) && message.type == HL_MESSAGE_PING))
        hl_link_peer_drop(one->route.peer);
}

static void take_message(hl_gateway *gateway, const hl_link_message *incoming) {
    for (size_t i = 0; i < gateway->viewers.count; i++) {
        if (gateway->viewers.items[i]->route.peer == incoming->route.peer) {
            pass_request(gateway->viewers.items[i], incoming);
            return;
        }
    }
    hl_message message;
    hl_error error;
    if (!hl_wire_read(incoming->bytes, incoming->size, &message, &error))
        refuse(gateway, incoming->route, error.message);
    else if (message.type != HL_MESSAGE_HELLO || !is_token(gateway, message.text))
        refuse(gateway, incoming->route, "the token is wrong; use the whole URL that 'hlive serve' printed");
    else
        admit(gateway, incoming, message.lossless);
}

/* It waits for no viewer's thread, since meanwhile the other viewers would fall silent. */
static void dismiss_gone_viewers(hl_gateway *gateway) {
    size_t kept = 0;
    for (size_t i = 0; i < gateway->viewers.count; i++) {
        viewer *one = gateway->viewers.items[i];
        if (!one->dismissed && !hl_link_peer_present(one->route.peer)) {
            one->dismissed = true;
            gateway->present--;
            hl_say("a viewer has left");
        }
        if (one->dismissed && one->finished) {
            pthread_join(one->thread, NULL);
            free_viewer(one);
        } else {
            gateway->viewers.items[kept++] = one;
        }
    }
    gateway->viewers.count = kept;
}

static void dismiss_all_viewers(hl_gateway *gateway) {
    for (size_t i = 0; i < gateway->viewers.count; i++)
        gateway->viewers.items[i]->dismissed = true;
    for (size_t i = 0; i < gateway->viewers.count; i++) {
        pthread_join(gateway->viewers.items[i]->thread, NULL);
        free_viewer(gateway->viewers.items[i]);
    }
}

static bool program_runs(const hl_gateway *gateway) {
    hl_rundir dir;
    hl_process process;
    hl_error unused;
    return hl_rundir_find(gateway->order.pid, &dir, &process, &unused);
}

void hl_gateway_run(hl_gateway *gateway) {
    for (uint64_t check_at = 0; !hl_interrupted;) {
        hl_link_message incoming;
        for (int i = 0; i < HL_MAX_VIEWERS && hl_link_receive(gateway->link, i ? 0 : WAIT_MS, &incoming); i++)
            take_message(gateway, &incoming);
        dismiss_gone_viewers(gateway);
        if (gateway->viewers.count || hl_now() < check_at)
            continue;
        check_at = hl_now() + HL_SECOND / 2;
        if (!program_runs(gateway)) {
            hl_say("the program %s",
                   hl_pid_runs(gateway->order.pid) ? "called exec and runs on, untraced" : "has ended");
            break;
        }
    }
    dismiss_all_viewers(gateway);
    hl_link_close(gateway->link);
    free(gateway->viewers.items);
    free(gateway->url);
    free(gateway);
}
