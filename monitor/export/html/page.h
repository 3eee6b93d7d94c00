/* A page to share: one HTML file that loads nothing and has no script, so that it works the same as an attachment, in a
 * notebook, or behind a strict content policy. What folds, zooms or switches does so by the style sheet alone.
 *
 *     hl_page *page = hl_page_new(path, force, error);
 *     ... feed hl_page_add_digest(page, 0) ...
 *     hl_page_of_profile(page);
 *     bool written = hl_page_close(page, error);
 */
#pragma once

#include "monitor/export/html/digest.h"

typedef struct hl_page hl_page;
struct hl_comparison;
struct hl_gate;
struct hl_report;

/* Checks that the page can be written, before the work that it is of. It leaves the file as it is. */
hl_page *hl_page_new(const char *path, bool force, hl_error *error);
/* Writes the file, unless the page was never filled in, and frees the page. NULL is allowed. */
bool hl_page_close(hl_page *page, hl_error *error);

/* One for the next stream that the page is of, which the page keeps; NULL if `page` is. At most two. */
hl_digest *hl_page_add_digest(hl_page *page, uint64_t budget);

/* Once the digests have ended, one of these fills the page in, or else hl_page_of_tuning (tune/tune.h). They do nothing
 * to NULL. A report's second digest, if it has one, is of the run for --measure. */
void hl_page_of_profile(hl_page *page);
void hl_page_of_report(hl_page *page, const struct hl_report *report);
void hl_page_of_diff(hl_page *page, const struct hl_comparison *comparison, const struct hl_gate *gates,
                     size_t gate_count);
