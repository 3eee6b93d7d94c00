#include "proto/trace/event.h"

const char *hl_kind_name(unsigned kind) {
    static const char *const names[HL_KIND_COUNT] = {
        "load",
        "store",
        "begin_realization",
        "end_realization",
        "produce",
        "end_produce",
        "consume",
        "end_consume",
        "begin_pipeline",
        "end_pipeline",
        "tag",
        "begin_parallel_task",
        "end_parallel_task",
        "gap",
        "mark",
        "note",
        "probe",
        "code",
    };
    return kind < HL_KIND_COUNT ? names[kind] : "unknown";
}
