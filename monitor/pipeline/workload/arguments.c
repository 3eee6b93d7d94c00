#include "monitor/pipeline/workload/arguments.h"

#include <stdlib.h>

const hl_call_argument *hl_find_argument(const hl_call_arguments *arguments, const char *name) {
    for (size_t i = 0; i < arguments->count; i++)
        if (!strcmp(arguments->items[i].name, name))
            return &arguments->items[i];
    return NULL;
}

double hl_argument_elements(const hl_argument_probe *buffer) {
    double elements = 1;
    for (int d = 0; d < buffer->dim_count; d++)
        elements *= buffer->dims[d].stride ? HL_MAX(buffer->dims[d].extent, 0) : 1;
    return elements;
}

void hl_call_arguments_append(hl_call_arguments *arguments, const hl_call_arguments *more) {
    for (size_t i = 0; i < more->count; i++) {
        const hl_call_argument *argument = &more->items[i];
        HL_PUSH(*arguments, (hl_call_argument){hl_strdup(argument->name), argument->given, argument->varies});
    }
}

void hl_call_arguments_fini(hl_call_arguments *arguments) {
    for (size_t i = 0; i < arguments->count; i++)
        free(arguments->items[i].name);
    free(arguments->items);
    *arguments = (hl_call_arguments){0};
}
