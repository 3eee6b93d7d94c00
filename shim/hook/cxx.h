/* The few types of libstdc++ that libHalide's functions take, spelled out as it lays them out. The mangled names of
 * those functions vouch for the layouts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A std::string of a short text, to pass by const reference. libstdc++ has two kinds: the present one, and the old
 * copy-on-write one that _GLIBCXX_USE_CXX11_ABI=0 selects. Both start with a pointer to the text. */
typedef struct hl_cxx_string {
    const char *text;
    size_t length, capacity, unused;
    struct {
        size_t length, capacity;
        int sharers; /* Beside its owner; -1 makes a copy take a text of its own. */
        _Alignas(size_t) char text[64];
    } old; /* The old kind keeps these in front of its text. */
} hl_cxx_string;

/* Makes one that is of both kinds at once. A longer text is cut. */
void hl_cxx_string_init(hl_cxx_string *string, const char *text, size_t length);

/* A std::string of the present kind. A short text lies in `room`. */
typedef struct hl_cxx_new_string {
    const char *text;
    size_t length;
    char room[16];
} hl_cxx_new_string;

enum { HL_CXX_STRING_BYTES = 32, HL_CXX_OLD_STRING_BYTES = 8 };

/* Makes one of the kind that has that `size`, with a text of any length, which it keeps in hl_cxx_text_room bytes. */
void hl_cxx_string_place(void *string, size_t size, const char *text, void *room);
size_t hl_cxx_text_room(size_t length);
/* Destroys one that libstdc++ has made, and that is not empty. */
void hl_cxx_string_fini(void *string, size_t size);

typedef struct hl_cxx_vector {
    char *begin, *end, *capacity;
} hl_cxx_vector;

static inline size_t hl_cxx_vector_bytes(const hl_cxx_vector *vector) {
    return (size_t)(vector->end - vector->begin);
}

/* The program's operator delete. */
void hl_cxx_delete(void *memory);
/* What has been written to a std::ostringstream. */
const char *hl_cxx_stream_text(const void *stream, size_t *length);

/* The text of a std::string of either kind. */
static inline const char *hl_cxx_string_text(const void *string) {
    return *(const char *const *)string;
}

/* Calls `print`, an operator<<, with a std::ostream and `object`, and then `read` with what it printed. False if the
 * process has no shared libstdc++. */
bool hl_cxx_print(void *(*print)(void *stream, const void *object), const void *object,
                  void (*read)(const char *text, size_t length, void *context), void *context);

/* Calls `work`, and catches any C++ exception that leaves it. False if there was one, or the process has no shared
 * libstdc++ with which to catch it; `work` is then not called. */
bool hl_cxx_try(void (*work)(void *context), void *context);
/* Throws an exception for that to catch. It returns only if the process has no shared libstdc++. */
void hl_cxx_throw(void);
