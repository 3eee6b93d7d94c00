/* The file, the frame around the sections, and the small pieces that they share. */
#include "monitor/export/html/sections.h"
#include "monitor/parts.h"
#include "monitor/text/lines.h"
#include "monitor/text/name.h"
#include "monitor/text/outfile.h"
#include "proto/recording/overwrite.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_STYLE_BYTES = 1 << 20 };

static FILE *open_text(char **text, size_t *size) {
    FILE *out = open_memstream(text, size);
    if (!out)
        hl_out_of_memory();
    return out;
}

static void close_text(FILE *out) {
    if (ferror(out) || fclose(out) != 0)
        hl_out_of_memory();
}

static bool is_writable(const char *path, hl_error *error) {
    char *copy = hl_strdup(path);
    bool writable = access(path, W_OK) == 0 || (errno == ENOENT && access(dirname(copy), W_OK) == 0) ||
                    hl_fail_errno(error, "cannot write %s", path);
    free(copy);
    return writable;
}

static char *read_style(hl_error *error) {
    size_t size;
    char *path = hl_find_part("hlive-page.css", error);
    char *bytes = path ? hl_read_whole(path, MOST_STYLE_BYTES, &size, error) : NULL;
    char *style = bytes ? hl_text_copy(bytes, size, error) : NULL;
    free(bytes);
    free(path);
    return style;
}

hl_page *hl_page_new(const char *path, bool force, hl_error *error) {
    char *style =
        hl_may_overwrite(path, HL_FILE_PAGE, force, error) && is_writable(path, error) ? read_style(error) : NULL;
    if (!style)
        return NULL;
    hl_page *page = hl_alloc(1, sizeof *page);
    *page = (hl_page){
        .path = path, .style = style, .to_trace = "hlive report --measure -o page.html -- PROGRAM", .views = 1};
    page->out = open_text(&page->body, &page->body_size);
    return page;
}

static bool write_file(const hl_page *page, hl_error *error) {
    FILE *out = hl_outfile_open(page->path, error);
    if (!out)
        return false;
    hl_html(out,
            HL_PAGE_START "\n<meta charset=\"utf-8\">\n<meta http-equiv=\"Content-Security-Policy\" "
                          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
                          "<meta name=\"viewport\" content=\"width=device-width\">\n<title>%s</title>\n",
            page->title);
    fprintf(out, "<style>\n%s</style>\n<nav><a href=\"#top\"><b>hlive</b></a>", page->style);
    for (size_t i = 0; i < page->sections.count; i++)
        hl_html(out, "<a href=\"#s%zu\">%s</a>", i, page->sections.items[i]);
    fprintf(out, "</nav>\n<main>%s</section></main>\n</html>\n", page->body);
    return hl_outfile_close(out, page->path, error);
}

bool hl_page_close(hl_page *page, hl_error *error) {
    if (!page)
        return true;
    close_text(page->out);
    bool written = !page->title || write_file(page, error);
    hl_digest_free(page->digests[0]);
    hl_digest_free(page->digests[1]);
    hl_map_fini(&page->colours);
    free(page->sections.items);
    free(page->title);
    free(page->style);
    free(page->body);
    free(page);
    return written;
}

hl_digest *hl_page_add_digest(hl_page *page, uint64_t budget) {
    if (!page)
        return NULL;
    hl_digest **next = &page->digests[page->digests[0] != NULL];
    return *next = hl_digest_new(budget);
}

void hl_page_heading(hl_page *page, const char *command, const char *title, const char *detail) {
    page->title = hl_format("%s: hlive %s", title, command);
    hl_html(page->out, "<section id=\"top\"><header><h1>%s</h1><p>hlive %s%s<code>%s</code></p></header>\n", title,
            command, detail ? " of " : "", detail ? detail : "");
}

void hl_page_section(hl_page *page, const char *title) {
    hl_html(page->out, "</section>\n<section id=\"s%zu\"><h2>%s</h2>\n", page->sections.count, title);
    HL_PUSH(page->sections, title);
}

hl_colour hl_page_colour(hl_page *page, const char *func) {
    if (!func)
        return HL_COLOUR_NO_FUNC;
    uint64_t key = hl_hash(func, hl_func_stem_length(func));
    if (!hl_map_get(&page->colours, key))
        hl_map_set(&page->colours, key, page->colours.count + 1);
    return hl_colour_func(hl_map_get(&page->colours, key) - 1);
}

void hl_page_switch(hl_page *page, const char *const *labels) {
    int group = page->switches++;
    for (int i = 0; labels[i]; i++)
        hl_html(page->out,
                "<input type=\"radio\" class=\"on%d\" name=\"r%d\" id=\"r%d-%d\"%s><label for=\"r%d-%d\">%s</label>", i,
                group, group, i, i ? "" : " checked", group, i, labels[i]);
}

void hl_page_bar(hl_page *page, const char *name, hl_colour colour, double length, const char *figure) {
    hl_html(page->out,
            "<code title=\"%s\">%s</code><span class=\"bar\"><i style=\"width:%.1f%%;background:#%06x\"></i></span>"
            "<span>%s</span>\n",
            name, name, 100 * HL_MIN(length, 1), colour, figure);
}

void hl_page_fix(hl_page *page, const char *fix) {
    char *lines = hl_strdup(fix);
    for (char *end = lines; (end = strstr(end, "); "));)
        end[2] = '\n';
    hl_html(page->out, "<pre class=\"fix\">%s</pre>", lines);
    free(lines);
}

void hl_page_missing(hl_page *page, const char *what, const char *command) {
    hl_html(page->out, "<p class=\"missing\">%s <code>%s</code></p>\n", what, command);
}

FILE *hl_printout_begin(hl_printout *printout) {
    return printout->out = open_text(&printout->text, &printout->size);
}

void hl_printout_end(hl_printout *printout, hl_page *page) {
    close_text(printout->out);
    hl_html(page->out,
            "<details class=\"more\"><summary>Every figure, as the command prints it</summary>"
            "<pre>%s</pre></details>\n",
            printout->text);
    free(printout->text);
}
