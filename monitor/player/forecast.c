#include "monitor/player/forecast.h"

#include "monitor/analysis/model/tag.h"

#include <stdlib.h>

void hl_forecast_fini(hl_forecast *forecast) {
    free(forecast->by_name.items);
    free(forecast->declared.items);
}

static void declare(hl_forecast *forecast, const hl_event *tag) {
    hl_declaration declaration;
    if (!tag->text || !hl_parse_declaration(tag->text, &declaration))
        return;
    double elements = (double)declaration.type_count;
    for (unsigned d = 0; d < declaration.dims; d++)
        elements *= (double)(declaration.box.max[d] - declaration.box.min[d]);
    /* More than any machine holds: Halide has only the range of an index's type to go by. */
    if (elements < 1 || elements > 1e11)
        return;
    HL_RESERVE(forecast->by_name, (size_t)tag->name + 1);
    hl_func_progress *func = &forecast->by_name.items[tag->name];
    if (!func->declared)
        HL_PUSH(forecast->declared, tag->name);
    *func = (hl_func_progress){.declared = (uint64_t)elements};
}

void hl_forecast_put(hl_forecast *forecast, const hl_stream *stream, const hl_event *event) {
    if (event->kind == HL_TAG)
        declare(forecast, event);
    if (event->kind == HL_BEGIN_PIPELINE && !forecast->open_runs++) {
        while (forecast->declared.count)
            forecast->by_name.items[forecast->declared.items[--forecast->declared.count]].declared = 0;
        forecast->pipeline = event->name;
        forecast->begin = event->scope->packet;
    }
    for (size_t i = 0; hl_is_end(event->kind) && i < stream->closed.count; i++)
        if (stream->closed.items[i]->kind == HL_BEGIN_PIPELINE && !--forecast->open_runs) {
            forecast->last_pipeline = forecast->pipeline;
            forecast->last_length = stream->packets - forecast->begin;
        }
}

/* 0 if the tags give nothing to go by. */
static double share_stored(const hl_forecast *forecast) {
    double stored = 0, declared = 0;
    for (size_t i = 0; i < forecast->declared.count; i++) {
        const hl_func_progress *func = &forecast->by_name.items[forecast->declared.items[i]];
        if (func->loaded && !func->stored)
            continue; /* An input. */
        stored += (double)HL_MIN(func->stored, func->declared);
        declared += (double)func->declared;
    }
    return stored > 0 ? stored / declared : 0;
}

double hl_forecast_length(const hl_forecast *forecast, const hl_stream *stream, double read) {
    if (!forecast->open_runs && forecast->last_length)
        return (double)forecast->last_length;
    double seen = (double)(stream->packets - forecast->begin), share = share_stored(forecast);
    /* Where nothing tells, or the run has outlasted what did, guess that it is half done: the pace then doubles
     * every few seconds. */
    double length = share > 0 && share < 1 ? seen / share : 2 * seen;
    if (forecast->pipeline == forecast->last_pipeline && seen < (double)forecast->last_length)
        length = (double)forecast->last_length;
    if (read > 0) {
        double rest_of_file = (double)stream->packets / read - (double)forecast->begin;
        length = share > 0 ? HL_MIN(length, rest_of_file) : rest_of_file;
    }
    return length;
}
