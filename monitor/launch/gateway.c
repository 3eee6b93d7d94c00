#include "monitor/launch/gateway.h"

#include "monitor/launch/relay.h"
#include "monitor/launch/signals.h"
#include "monitor/text/text.h"
#include "proto/net/link.h"
#include "proto/wire.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { TOKEN_BYTES = 16, TOKEN_DIGITS = 2 * TOKEN_BYTES, MAX_GUESTS = 64, WAIT_MS = 50 };

typedef struct guest {
    hl_gateway *gateway;
    hl_route route;
    hl_bytes hello;
    hl_order order;
    _Atomic(hl_link *) relay; /* Set once it has answered. */
    pthread_t thread;
    atomic_bool dismissed;
} guest;

struct hl_gateway {
    hl_order order;
    hl_link *link;
    char token[TOKEN_DIGITS + 1];
    char *url;
    HL_ARRAY(guest *) guests;
};

static bool make_token(char token[TOKEN_DIGITS + 1], hl_error *error) {
    uint8_t bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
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
    hl_gateway *gateway = hl_alloc(1, sizeof *gateway);
    hl_rundir dir;
    hl_process process;
    if (hl_order_init(&gateway->order, error) && hl_relay_find_process(pid, &dir, &process, error) &&
        make_token(gateway->token, error) && listen_on(gateway, host, port, error)) {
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

static bool pass_hello(void *context, const char *url, bool *refused, hl_error *error) {
    guest *one = context;
    *refused = one->dismissed;
    hl_letter answer;
    hl_link *relay = hl_link_dial(url, HL_MAX_ANSWER, error);
    if (!relay || !hl_link_call(relay, one->hello.items, one->hello.count, &answer, error)) {
        hl_link_close(relay);
        return false;
    }
    one->relay = relay;
    hl_link_send(one->gateway->link, one->route, answer.bytes, answer.size);
    return true;
}

static void *pass_answers(void *context) {
    guest *one = context;
    hl_error error;
    if (!hl_relay_reach(&one->order, pass_hello, one, &error)) {
        refuse(one->gateway, one->route, error.message);
        return NULL;
    }
    while (!one->dismissed) {
        hl_letter letter;
        bool broken = hl_link_broken(one->relay);
        if (hl_link_receive(one->relay, WAIT_MS, &letter)) {
            hl_link_send(one->gateway->link, one->route, letter.bytes, letter.size);
        } else if (broken) {
            hl_link_peer_drop(one->route.peer);
            break;
        }
    }
    return NULL;
}

static void admit(hl_gateway *gateway, const hl_letter *letter, bool lossless) {
    guest *one = hl_alloc(1, sizeof *one);
    one->gateway = gateway;
    one->route = letter->route;
    one->order = gateway->order;
    one->order.lossless = lossless;
    hl_bytes_add(&one->hello, letter->bytes, letter->size);
    if (gateway->guests.count < MAX_GUESTS && pthread_create(&one->thread, NULL, pass_answers, one) == 0) {
        HL_PUSH(gateway->guests, one);
        hl_say("a viewer has come");
        return;
    }
    refuse(gateway, letter->route, "the program has too many viewers already");
    free(one->hello.items);
    free(one);
}

static void take_letter(hl_gateway *gateway, const hl_letter *letter) {
    for (size_t i = 0; i < gateway->guests.count; i++) {
        guest *one = gateway->guests.items[i];
        if (one->route.peer == letter->route.peer) {
            if (one->relay)
                hl_link_send(one->relay, (hl_route){0}, letter->bytes, letter->size);
            return;
        }
    }
    hl_message message;
    hl_error error;
    if (!hl_wire_read(letter->bytes, letter->size, &message, &error))
        refuse(gateway, letter->route, error.message);
    else if (message.type != HL_MESSAGE_HELLO || !is_token(gateway, message.text))
        refuse(gateway, letter->route, "the token is wrong; use the whole URL that 'hlive serve' printed");
    else
        admit(gateway, letter, message.lossless);
}

static void dismiss_guests(hl_gateway *gateway, bool all) {
    size_t kept = 0;
    for (size_t i = 0; i < gateway->guests.count; i++) {
        guest *one = gateway->guests.items[i];
        if (!all && hl_link_peer_present(one->route.peer)) {
            gateway->guests.items[kept++] = one;
            continue;
        }
        one->dismissed = true;
        pthread_join(one->thread, NULL);
        hl_link_close(one->relay);
        free(one->hello.items);
        free(one);
        if (!all)
            hl_say("a viewer has left");
    }
    gateway->guests.count = kept;
}

static bool program_runs(const hl_gateway *gateway) {
    hl_rundir dir;
    hl_process process;
    hl_error unused;
    return hl_rundir_find(gateway->order.pid, &dir, &process, &unused);
}

void hl_gateway_run(hl_gateway *gateway) {
    for (uint64_t check_at = 0; !hl_interrupted;) {
        hl_letter letter;
        if (hl_link_receive(gateway->link, WAIT_MS, &letter))
            take_letter(gateway, &letter);
        dismiss_guests(gateway, false);
        if (gateway->guests.count || hl_now() < check_at)
            continue;
        check_at = hl_now() + HL_SECOND / 2;
        if (!program_runs(gateway)) {
            hl_say("the program has ended");
            break;
        }
    }
    dismiss_guests(gateway, true);
    hl_link_close(gateway->link);
    free(gateway->guests.items);
    free(gateway->url);
    free(gateway);
}
