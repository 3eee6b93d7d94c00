#include "monitor/launch/kinds.h"
#include "monitor/launch/piped.h"
#include "monitor/launch/relay.h"

#include <stdlib.h>

typedef struct piped_launch {
    hl_launch launch;
    hl_piped *piped;
} piped_launch;

static int finish_piped(hl_launch *launch) {
    int status = hl_piped_finish(((piped_launch *)launch)->piped);
    free(launch);
    return status;
}

static hl_launch *start_piped(const hl_launch_options *options, hl_source **source, hl_error *error) {
    piped_launch *self = hl_alloc(1, sizeof *self);
    self->launch.finish = finish_piped;
    self->launch.options = *options;
    self->piped = hl_piped_start(&self->launch.options, source, error);
    if (self->piped)
        return &self->launch;
    free(self);
    return NULL;
}

hl_launch *hl_launch_start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    if (options->argv && hl_piped_is_needed(options->argv[0]))
        return start_piped(options, source, error);
    hl_launch plan = {.options = *options};
    if (!hl_order_init(&plan.order, error))
        return NULL;
    plan.order.filter = options->filter;
    hl_launch *launch =
        options->argv ? hl_child_start(&plan, source != NULL, error) : hl_attachment_start(&plan, error);
    if (launch && source)
        *source = launch->source;
    return launch;
}

int hl_launch_finish(hl_launch *launch) {
    return launch->finish(launch);
}
