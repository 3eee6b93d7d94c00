#include "monitor/cli/common/page_output.h"

#include "monitor/text/text.h"
#include "proto/base/strings.h"

#include <stdlib.h>

const hl_option hl_page_options[] = {
    {"output", 'o', "FILE.html", "Also write a page to share, which needs only a browser"},
    HL_FORCE_OPTION,
    {0},
};

static int run_and_write(hl_run_with_page *run, const hl_args *args, const char *path, hl_error *error) {
    hl_page *page = path ? hl_page_new(path, hl_args_get(args, "force"), error) : NULL;
    if (path && !page)
        return HL_EXIT_FAILED;
    int status = run(args, page, error);
    hl_error failure;
    if (hl_page_close(page, &failure))
        return status;
    hl_say("%s", failure.message);
    return status == HL_EXIT_OK ? HL_EXIT_FAILED : status;
}

int hl_run_for_page(hl_run_with_page *run, const hl_args *args, bool records, hl_error *error) {
    hl_args rest = *args;
    const char *path = NULL;
    rest.given.items = hl_alloc(args->given.count, sizeof *rest.given.items);
    rest.given.count = 0;
    for (size_t i = 0; i < args->given.count; i++) {
        hl_given given = args->given.items[i];
        if (strcmp(given.option->name, "output") == 0 &&
            (hl_ends_with(given.value, ".html") || hl_ends_with(given.value, ".htm")))
            path = given.value;
        else
            rest.given.items[rest.given.count++] = given;
    }
    int status = HL_EXIT_USAGE;
    if (!records && hl_args_get(&rest, "output"))
        hl_fail(error, "-o writes a page, so give it a name that ends in .html");
    else
        status = run_and_write(run, &rest, path, error);
    free(rest.given.items);
    return status;
}
