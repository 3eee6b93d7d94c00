#include "tests/unit/shim/rig.h"

#include "proto/trace/probe.h"
#include "shim/handler.h"
#include "tests/unit/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/hlive-test-XXXXXX";

int rig_set_up(void **state) {
    (void)state;
    if (!mkdtemp(folder) || setenv("XDG_RUNTIME_DIR", folder, 1) || setenv("HLIVE_RING_KB", *state ? *state : "16", 1))
        return 1;
    unsetenv(HL_SESSION_VARIABLE);
    hl_shim_init();
    return !hl_shim_start();
}

static void remove_file(void *context, const char *path) {
    (void)context;
    unlink(path);
}

int rig_tear_down(void **state) {
    (void)state;
    hl_rundir dir;
    hl_error error;
    if (!hl_rundir_open(&dir, &error))
        return 1;
    hl_rundir_walk(&dir, "", remove_file, NULL);
    return rmdir(dir.path) || rmdir(folder);
}

hl_merge *rig_attach(hl_merge_options options) {
    hl_error error;
    options.pid = getpid();
    hl_merge *merge = hl_merge_open(&options, &error);
    if (!merge)
        fail_msg("%s", error.message);
    return merge;
}

hl_halide_event rig_event(const hl_fields *fields, const char *func) {
    hl_halide_event event = {.func = func};
    if (fields->layout == HL_LAYOUT_OLD) {
        event.old_lanes = (uint16_t)fields->lanes;
        event.old = (__typeof__(event.old)){fields->kind, fields->parent, fields->value_index, fields->dimensions, 0};
    } else {
        event.new = (__typeof__(event.new)){fields->lanes,       fields->kind,      fields->parent, 0,
                                            fields->value_index, fields->dimensions};
    }
    return event;
}

uint32_t rig_scope(hl_kind kind, const char *func, uint32_t parent) {
    static _Thread_local hl_halide_event event;
    event = rig_event(&(hl_fields){.layout = HL_LAYOUT_OLD, .kind = kind, .parent = parent}, func);
    return (uint32_t)hl_trace(NULL, &event);
}

void rig_tag(const char *func, const char *text, uint32_t parent) {
    hl_halide_event event = rig_event(&(hl_fields){.layout = HL_LAYOUT_OLD, .kind = HL_TAG, .parent = parent}, func);
    event.tag = text;
    hl_trace(NULL, &event);
}

void rig_access(hl_kind kind, const char *func, uint32_t parent, int32_t x, int32_t value) {
    hl_halide_event event = rig_event(&(hl_fields){HL_LAYOUT_OLD, kind, 1, parent, 1, 0}, func);
    event.bits = 32;
    event.coords = &x;
    event.value = &value;
    hl_trace(NULL, &event);
}

static void print_path(FILE *out, const hl_stream *stream, const hl_scope *scope) {
    if (!scope)
        return;
    print_path(out, stream, scope->outer);
    fprintf(out, "/%s%s", scope->kind == HL_BEGIN_TASK ? "#" : "", hl_stream_name(stream, scope->name));
}

void rig_assert_next(hl_merge *merge, const char *expected) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const hl_stream *stream = hl_merge_stream(merge);
    for (const hl_event *event; (event = hl_merge_next(merge, 0));) {
        hl_probe_kind probe = hl_probe_of(event).kind;
        if (event->kind == HL_NOTE || (event->kind == HL_PROBE && (hl_is_sample(probe) || probe == HL_PROBE_ARGUMENT)))
            continue;
        fprintf(out, "%s%s", ftell(out) ? " " : "", event->flags & HL_IMPLIED ? "(" : "");
        if (hl_is_access(event->kind) || hl_is_begin(event->kind)) {
            fputc(event->kind == HL_LOAD ? 'L' : event->kind == HL_STORE ? 'S' : '+', out);
            print_path(out, stream, event->scope);
        } else if (hl_is_end(event->kind)) {
            fprintf(out, "-%s", event->scope ? hl_stream_name(stream, event->scope->name) : "?");
        } else {
            fputs(event->text ? event->text : "gap", out);
        }
        fputs(event->flags & HL_IMPLIED ? ")" : "", out);
    }
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}
