#include "proto/ring/trial.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* More than any output, and little enough for the NUL to be added. */
#define MOST_BYTES (UINT64_C(1) << 38)

typedef union descriptor_room {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_room;

static bool send_all(int socket, const void *bytes, size_t size, int descriptor) {
    descriptor_room room = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&room.header), &descriptor, sizeof descriptor);
    struct iovec rest = {(void *)bytes, size};
    struct msghdr packet = {.msg_iov = &rest, .msg_iovlen = 1, .msg_control = &room};
    packet.msg_controllen = descriptor < 0 ? 0 : sizeof room;
    while (rest.iov_len) {
        ssize_t sent = sendmsg(socket, &packet, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return false;
        rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
        packet.msg_controllen = 0;
    }
    return true;
}

bool hl_trial_send(int socket, hl_trial_message message, const void *bytes, int descriptor) {
    return send_all(socket, &message, sizeof message, descriptor) && send_all(socket, bytes, message.size, -1);
}

bool hl_trial_send_text(int socket, hl_trial_message message, const char *text) {
    message.size = strlen(text);
    return hl_trial_send(socket, message, text, -1);
}

static bool receive_all(int socket, void *bytes, size_t size, int *descriptor) {
    for (struct iovec rest = {bytes, size}; rest.iov_len;) {
        descriptor_room room;
        struct msghdr packet = {.msg_iov = &rest, .msg_iovlen = 1, .msg_control = &room};
        packet.msg_controllen = descriptor ? sizeof room : 0;
        ssize_t got = recvmsg(socket, &packet, 0);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        if (descriptor && CMSG_FIRSTHDR(&packet))
            memcpy(descriptor, CMSG_DATA(&room.header), sizeof *descriptor);
        rest = (struct iovec){(char *)rest.iov_base + got, rest.iov_len - (size_t)got};
    }
    return true;
}

bool hl_trial_receive(int socket, hl_trial_message *message, char **bytes, int *descriptor) {
    *bytes = NULL;
    if (!receive_all(socket, message, sizeof *message, descriptor) || message->size > MOST_BYTES)
        return false;
    char *body = malloc(message->size + 1);
    if (!body || !receive_all(socket, body, message->size, NULL)) {
        free(body);
        return false;
    }
    body[message->size] = 0;
    *bytes = body;
    return true;
}
