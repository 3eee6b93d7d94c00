#include "shim/hook/cxx.h"

#include "shim/hook/module.h"
#include "shim/unwind.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void hl_cxx_string_init(hl_cxx_string *string, const char *text, size_t length) {
    if (length >= sizeof string->old.text)
        length = sizeof string->old.text - 1;
    *string = (hl_cxx_string){string->old.text, length, length, 0, {length, length, -1, {0}}};
    memcpy(string->old.text, text, length);
}

/* What the old kind keeps in front of its text. */
typedef struct text_header {
    size_t length, capacity;
    atomic_int sharers;
} text_header;

size_t hl_cxx_text_room(size_t length) {
    return sizeof(text_header) + (length / sizeof(size_t) + 1) * sizeof(size_t);
}

void hl_cxx_string_place(void *string, size_t size, const char *text, void *room) {
    size_t length = strlen(text);
    text_header *header = room;
    *header = (text_header){length, length, -1};
    memcpy(string, &(hl_cxx_string){.text = memcpy(header + 1, text, length + 1), length, length}, size);
}

void hl_cxx_string_fini(void *string, size_t size) {
    char *text = *(char **)string;
    if (size == HL_CXX_OLD_STRING_BYTES) {
        text_header *header = (text_header *)text - 1;
        if (header->sharers-- <= 0)
            hl_cxx_delete(header);
    } else if (text != (char *)string + offsetof(hl_cxx_string, capacity)) { /* Where a short text is kept. */
        hl_cxx_delete(text);
    }
}

/* A program that replaces operator delete exports it. libstdc++'s own, which may be out of sight, calls free. */
void hl_cxx_delete(void *memory) {
    static void (*_Atomic operator_delete)(void *);
    if (!operator_delete) {
        void (*found)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, "_ZdlPv");
        if (!found)
            dlerror();
        operator_delete = found ? found : free;
    }
    operator_delete(memory);
}

/* A std::ostringstream, as far as the pointers of its buffer, and room for the rest. */
typedef struct string_stream {
    void *vtable, *buffer_vtable;
    const char *get_area[3], *put_start, *put_end;
    void *rest[120];
} string_stream;

const char *hl_cxx_stream_text(const void *stream, size_t *length) {
    const string_stream *known = stream;
    *length = (size_t)(known->put_end - known->put_start);
    return known->put_start;
}

enum {
    CONSTRUCT,
    DESTROY,
    BEGIN_CATCH,
    END_CATCH,
    ALLOCATE_EXCEPTION,
    THROW,
    TYPE_OF_INT,
    FUNCTION_COUNT,
    OPEN_FOR_OUTPUT = 16
};
#define STRING_STREAM(member) "_ZNSt19basic_ostringstreamIcSt11char_traitsIcESaIcEE" member

static int find_functions(struct dl_phdr_info *info, size_t size, void *addresses) {
    (void)size;
    static const char *const NAMES[] = {STRING_STREAM("C1ESt13_Ios_Openmode"),
                                        STRING_STREAM("D1Ev"),
                                        "__cxa_begin_catch",
                                        "__cxa_end_catch",
                                        "__cxa_allocate_exception",
                                        "__cxa_throw",
                                        "_ZTIi"};
    if (!info->dlpi_name || !strstr(info->dlpi_name, "libstdc++"))
        return 0;
    hl_module module;
    hl_module_init(&module, info);
    hl_module_lookup(&module, NAMES, addresses, FUNCTION_COUNT);
    return 1;
}

bool hl_cxx_print(void *(*print)(void *stream, const void *object), const void *object,
                  void (*read)(const char *text, size_t length, void *context), void *context) {
    uintptr_t functions[FUNCTION_COUNT] = {0};
    dl_iterate_phdr(find_functions, functions);
    if (!functions[CONSTRUCT] || !functions[DESTROY])
        return false;
    string_stream stream;
    ((void (*)(string_stream *, int))functions[CONSTRUCT])(&stream, OPEN_FOR_OUTPUT);
    print(&stream, object);
    read(stream.put_start, (size_t)(stream.put_end - stream.put_start), context);
    ((void (*)(string_stream *))functions[DESTROY])(&stream);
    return true;
}

typedef struct catcher {
    jmp_buf place;
    void *volatile exception;
    struct catcher *outer;
} catcher;

static _Thread_local catcher *innermost __attribute__((tls_model("initial-exec")));

/* By the time that the unwinder gets here in its second pass, the frames inside have been cleaned up. */
HL_PERSONALITY(hl_cxx_catch) {
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    if (!(actions & _UA_HANDLER_FRAME))
        return _URC_CONTINUE_UNWIND; /* The thread is being cancelled. */
    innermost->exception = exception;
    longjmp(innermost->place, 1);
}

static HL_UNWIND_FRAME void call_catching(void (*work)(void *context), void *context) {
    HL_SET_PERSONALITY(hl_cxx_catch);
    work(context);
    HL_KEEP_FRAME();
}

bool hl_cxx_try(void (*work)(void *context), void *context) {
    uintptr_t functions[FUNCTION_COUNT] = {0};
    dl_iterate_phdr(find_functions, functions);
    if (!functions[BEGIN_CATCH] || !functions[END_CATCH])
        return false;
    catcher self = {.outer = innermost};
    innermost = &self;
    if (!setjmp(self.place))
        call_catching(work, context);
    innermost = self.outer;
    if (self.exception) {
        ((void *(*)(void *))functions[BEGIN_CATCH])(self.exception);
        ((void (*)(void))functions[END_CATCH])();
    }
    return !self.exception;
}

void hl_cxx_throw(void) {
    uintptr_t functions[FUNCTION_COUNT] = {0};
    dl_iterate_phdr(find_functions, functions);
    if (functions[ALLOCATE_EXCEPTION] && functions[THROW] && functions[TYPE_OF_INT])
        ((void (*)(void *, uintptr_t, void *))functions[THROW])(
            ((void *(*)(size_t))functions[ALLOCATE_EXCEPTION])(sizeof(int)), functions[TYPE_OF_INT], NULL);
}
