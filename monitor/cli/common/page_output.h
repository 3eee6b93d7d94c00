/* -o FILE.html, for `profile`, `report`, `tune` and `diff`. */
#pragma once

#include "monitor/export/html/page.h"
#include "monitor/options/command.h"

/* -o and --force, for a command whose -o has no other meaning. */
extern const hl_option hl_page_options[];

/* A command's `run`, with the page that was asked for, or NULL. Its arguments lack the -o that named the page. */
typedef int hl_run_with_page(const hl_args *args, hl_page *page, hl_error *error);

/* Runs it, and writes the page if it filled that in. Unless the command `records`, any other -o is bad usage. */
int hl_run_for_page(hl_run_with_page *run, const hl_args *args, bool records, hl_error *error);
