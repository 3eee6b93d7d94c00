/* Whole messages between processes, over NNG's raw request and reply sockets. This is the only file that calls NNG.
 * The first link starts NNG's threads, which take no signals; after that the process may spawn but never fork.
 * One thread receives from a link. Any may send.
 *
 * Two faults of older NNGs are worked around, in builds with those alone:
 *
 * - Before 1.6, a listener stops accepting after a client hangs up during the handshake. The link notices within 200
 *   ms and listens afresh. Over TCP it can do so only while nobody is connected, so newcomers wait until the others
 *   have left.
 * - 1.5.2 and 1.6.0 can deadlock while they close a socket with a message in flight: a loop that does so hangs
 *   within a hundred closes, where 1.11 passes 40,000. So before 1.11 a link closes on a thread of its own, and goes
 *   on without it after a second. A process that lives on after that no longer frees the connections that it closes. */
#pragma once

#include "proto/base/bytes.h"

typedef struct hl_link hl_link;

/* At a listener, who sent a message and which of theirs it is: where an answer goes. A dialer needs none. */
typedef struct hl_route {
    uint32_t peer, request;
} hl_route;

typedef struct hl_link_message {
    hl_route route;
    const uint8_t *bytes; /* Good until the next hl_link_receive that returns true. */
    size_t size;
} hl_link_message;

/* `url` is ipc://PATH or tcp://HOST:PORT. A peer that sends more than `max_size` bytes at once is cut off. A socket
 * file is private to the user, and replaces whatever is at its path. Since each peer takes a descriptor, listening
 * raises this process's limit of open files as far as it may. */
hl_link *hl_link_listen(const char *url, size_t max_size, hl_error *error);
hl_link *hl_link_dial(const char *url, size_t max_size, hl_error *error);
/* Messages that are still on their way are lost. */
void hl_link_close(hl_link *link);

/* Of a TCP listener, which may have been asked for port 0. */
int hl_link_port(const hl_link *link);
/* False if nothing came in time, or a signal came first. Call it on a listener regularly: it also keeps that alive. */
bool hl_link_receive(hl_link *link, int wait_ms, hl_link_message *incoming);
/* Never waits for a peer. A dialer's fails if too much is unread. If a listener's fails, for want of memory, the peer
 * is cut off, so that it does not wait for the answer. NNG drops answers only to a peer that has 64 of them unread. */
bool hl_link_send(hl_link *link, hl_route route, const void *bytes, size_t size);

/* Of a dialer: sends, and waits some seconds for the answer. */
bool hl_link_call(hl_link *link, const void *bytes, size_t size, hl_link_message *answer, hl_error *error);

/* Of a dialer: its connection has ended, for good. What came before that can still be received. */
bool hl_link_broken(const hl_link *link);
/* Of a listener's peer. */
bool hl_link_peer_present(uint32_t peer);
void hl_link_peer_drop(uint32_t peer);
