/* Offers a running program over TCP. Each viewer who has the token gets a connection of its own to the program's relay,
 * and messages are passed both ways unread. So the relay never faces the network, and with no viewer there is none. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>

typedef struct hl_gateway hl_gateway;

/* Port 0 takes a free one. */
hl_gateway *hl_gateway_open(int32_t pid, const char *host, int port, hl_error *error);
/* tcp://HOST:PORT/TOKEN */
const char *hl_gateway_url(const hl_gateway *gateway);
/* Serves until hl_interrupted is set, or the program has ended and the viewers have left. Frees the gateway. */
void hl_gateway_run(hl_gateway *gateway);
