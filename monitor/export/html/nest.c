/* The loop nest with its heat, and the statement that it is the outline of. */
#include "monitor/export/html/sections.h"

#include <stdlib.h>

/* For the whole page. */
enum { MOST_ROWS = 1500, MOST_INSTRUCTIONS = 5000, MOST_STATEMENT_BYTES = 600000 };
enum { LEAST_INSTRUCTIONS = 24, LEAST_FOLDED = 3, FEW_PLACES = 40, LONGEST_LINE = 400 };

/* A place with less of the time starts folded. */
static const double open_share = 0.05;

typedef struct nest {
    hl_page *page;
    const hl_shown_pipeline *pipeline;
    const hl_timed_nest *timed;
    const hl_code_map *map;
    double *own, *total; /* By place. */
    double least;        /* Places with less in all are left out. */
    int hottest;
} nest;

static const char *keyword(hl_stmt_kind kind) {
    static const char *const words[] = {
        [HL_STMT_PIPELINE] = "pipeline", [HL_STMT_PRODUCE] = "produce", [HL_STMT_CONSUME] = "consume",
        [HL_STMT_PARALLEL] = "parallel", [HL_STMT_LOOP] = "for",        [HL_STMT_ALLOCATE] = "realize"};
    return kind < HL_COUNT(words) && words[kind] ? words[kind] : "";
}

static void put_share(hl_page *page, double share) {
    if (share > 0)
        hl_html(page->out, "<span>%.1f%%</span>", 100 * share);
    else
        hl_html(page->out, "<span></span>");
}

/* All of a row but its end, so that more can follow the name. */
static void put_cells(hl_page *page, double total, double own, int depth, hl_stmt_kind kind, const char *name,
                      const char *func) {
    hl_html(page->out, "<span class=\"bar\"><i style=\"width:%.1f%%;background:#%06x\"></i></span>",
            100 * HL_MIN(total, 1), hl_colour_heat(0.25 + 0.75 * total));
    put_share(page, total);
    put_share(page, own);
    hl_html(page->out,
            "<code style=\"padding-left:%dpx\"><s style=\"background:#%06x\"></s><em class=\"%s\">%s</em> %s",
            14 * HL_MIN(depth, 30), hl_page_colour(page, func), keyword(kind), keyword(kind), name);
}

static bool is_shown(const nest *self, int place) {
    return !place || self->total[place] >= self->least;
}

static bool is_open(const nest *self, int place) {
    return self->total[place] >= open_share || self->map->places.count < FEW_PLACES ||
           (self->hottest >= place && self->hottest < HL_MAX(self->map->places.items[place].end, place + 1));
}

/* Opens the place's element. Returns whether that is one which must be closed. */
static bool put_place(const nest *self, int index) {
    hl_page *page = self->page;
    const hl_place *place = &self->map->places.items[index];
    bool has_assembly = self->pipeline->basis == HL_BY_SAMPLES && self->own[index] >= 0.002, folds = has_assembly;
    for (int inner = index + 1; inner < place->end; inner++)
        folds |= is_shown(self, inner);
    if (folds)
        hl_html(page->out, "<details%s><summary>", is_open(self, index) ? " open" : "");
    else
        hl_html(page->out, "<div class=\"leaf\">");
    put_cells(page, self->total[index], self->own[index], place->depth, place->kind, place->name,
              place->func < 0 ? NULL : self->map->funcs.items[place->func].name);
    if (place->line >= 0)
        hl_html(page->out, " <small>line %d</small>", place->line + 1);
    hl_html(page->out, folds ? "</code></summary>\n" : "</code></div>\n");
    if (has_assembly) {
        hl_html(page->out, "<details class=\"code\"%s><summary style=\"--depth:%d\">assembly</summary>",
                index == self->hottest ? " open" : "", HL_MIN(place->depth, 30) + 1);
        hl_put_assembly(page, self->pipeline->summary->timed, self->timed->code, index,
                        LEAST_INSTRUCTIONS + (size_t)(self->own[index] * MOST_INSTRUCTIONS) / page->views);
        hl_html(page->out, "</details>\n");
    }
    return folds;
}

/* Without samples, a Func's share goes to its first production. */
static void find_shares(nest *self) {
    const hl_place *places = self->map->places.items;
    bool *has_share = hl_alloc(self->map->funcs.count, sizeof *has_share);
    for (size_t i = 0; i < self->map->places.count; i++) {
        if (self->pipeline->basis == HL_BY_SAMPLES) {
            self->own[i] = hl_share_of(self->timed->own[i].elapsed, self->pipeline->summary->timed->work.elapsed);
        } else if (places[i].kind == HL_STMT_PRODUCE && places[i].func >= 0 && !has_share[places[i].func]) {
            const hl_shown_func *func = hl_shown_func_named(self->pipeline, places[i].name);
            self->own[i] = func ? func->share : 0;
            has_share[places[i].func] = true;
        }
        self->hottest = self->own[i] > self->own[self->hottest] ? (int)i : self->hottest;
    }
    for (size_t i = self->map->places.count; i-- > 0;) {
        self->total[i] += self->own[i];
        if (places[i].outer >= 0)
            self->total[places[i].outer] += self->total[i];
    }
    free(has_share);
}

/* Returns how many places are left out. */
static size_t fit_rows(nest *self) {
    for (;; self->least = HL_MAX(2 * self->least, 1e-5)) {
        size_t rows = 0;
        for (int i = 0; i < (int)self->map->places.count; i++)
            rows += is_shown(self, i);
        if (rows <= HL_MAX(MOST_ROWS / self->page->views, 1))
            return self->map->places.count - rows;
    }
}

static int next_sibling(const nest *self, int place) {
    return HL_MAX(self->map->places.items[place].end, place + 1);
}

/* Where several cold places follow each other from this one, opens a fold around them and returns its end; else 0. */
static int begin_cold_fold(const nest *self, int first) {
    const hl_place *places = self->map->places.items;
    int end = first, count = 0;
    double total = 0;
    for (; end < (int)self->map->places.count && places[end].outer == places[first].outer && !is_open(self, end);
         end = next_sibling(self, end)) {
        count += is_shown(self, end);
        total += self->total[end];
    }
    if (count < LEAST_FOLDED)
        return 0;
    char *name = hl_format("(%d smaller)", count);
    hl_html(self->page->out, "<details><summary>");
    put_cells(self->page, total, 0, places[first].depth, HL_STMT_DETAIL, name, NULL);
    hl_html(self->page->out, "</code></summary>\n");
    free(name);
    return end;
}

static void begin_table(hl_page *page) {
    hl_html(page->out, "<div class=\"nest\"><div class=\"leaf heads\"><span></span><span>total</span><span>own</span>"
                       "<span></span></div>\n");
}

static void put_compiled_nest(hl_page *page, const hl_shown_pipeline *pipeline, const hl_timed_nest *timed) {
    const hl_code_map *map = timed->code->map;
    size_t count = map->places.count;
    nest self = {page, pipeline, timed, map, hl_alloc(count, sizeof(double)), .total = hl_alloc(count, sizeof(double))};
    find_shares(&self);
    size_t left_out = fit_rows(&self);
    HL_ARRAY(int) ends = {0};
    begin_table(page);
    for (int i = 0, fold_end = 0; i <= (int)count; i++) {
        for (; ends.count && ends.items[ends.count - 1] <= i; ends.count--)
            hl_html(page->out, "</details>");
        if (i == (int)count || !is_shown(&self, i))
            continue;
        if (i >= fold_end && pipeline->basis && (fold_end = begin_cold_fold(&self, i)))
            HL_PUSH(ends, fold_end);
        if (put_place(&self, i))
            HL_PUSH(ends, next_sibling(&self, i));
    }
    hl_html(page->out, "</div>");
    if (left_out)
        hl_html(page->out, "<p>%zu loops with little or no time are left out.</p>", left_out);
    free(ends.items);
    free(self.own);
    free(self.total);
}

static bool put_implied_nest(hl_page *page, const hl_stmt *stmt, const hl_shown_pipeline *pipeline) {
    const hl_stmt_row *rows = stmt->outline.items;
    int first = hl_stmt_find(stmt, -1, HL_STMT_PIPELINE, pipeline->name);
    if (first < 0 || rows[first].end <= first + 1)
        return false;
    begin_table(page);
    int end = HL_MIN(rows[first].end, first + (int)(MOST_ROWS / page->views));
    double *before = hl_alloc((size_t)rows[first].end + 1, sizeof *before); /* The shares of the rows before each. */
    for (int i = first; i < rows[first].end; i++) {
        const hl_stmt_line *line = &stmt->lines.items[rows[i].line];
        const hl_shown_func *func = line->kind == HL_STMT_PRODUCE ? hl_shown_func_named(pipeline, line->name) : NULL;
        before[i + 1] = before[i] + (func ? func->share : 0);
    }
    for (int i = first; i < end; i++) {
        const hl_stmt_line *line = &stmt->lines.items[rows[i].line];
        hl_html(page->out, "<div class=\"leaf\">");
        put_cells(page, HL_MIN(before[rows[i].end] - before[i], 1), before[i + 1] - before[i],
                  rows[i].depth - rows[first].depth, line->kind, line->name ? line->name : "",
                  hl_stmt_func(stmt, rows[i].line));
        hl_html(page->out, "</code></div>\n");
    }
    hl_html(page->out, "</div>");
    free(before);
    if (end < rows[first].end)
        hl_html(page->out, "<p>%d more rows are left out.</p>", rows[first].end - end);
    return true;
}

void hl_put_nest(hl_page *page, const hl_subject *subject, const hl_shown_pipeline *pipeline) {
    const hl_pipeline_summary *summary = pipeline->summary;
    bool has_loops = summary && summary->nests.count && summary->nests.items[0].code->map->places.count > 1;
    for (size_t i = 0; has_loops && i < HL_MIN(summary->nests.count, 2); i++)
        put_compiled_nest(page, pipeline, &summary->nests.items[i]);
    if (has_loops && summary->nests.count > 2)
        hl_html(page->out, "<p>It ran with %zu more schedules.</p>", summary->nests.count - 2);
    if (!has_loops && put_implied_nest(page, &subject->implied, pipeline))
        hl_html(page->out, "<p>This is the nest that the trace implies, which has no serial loops.</p>");
    if (pipeline->basis == HL_BY_WORK)
        hl_html(page->out, "<p>Shares are of the loads and stores, Func by Func.</p>");
    if (pipeline->basis != HL_BY_SAMPLES)
        hl_page_missing(page, "The time of each loop, and its assembly, need samples of untraced code:", HL_TO_SAMPLE);
    else if (!has_loops)
        hl_page_missing(page, "The loops of a pipeline that was compiled ahead of time need its statement:",
                        "hlive profile --stmt FILE --listing FILE -o page.html -- PROGRAM");
}

void hl_put_statement(hl_page *page, const hl_shown_pipeline *pipeline) {
    const hl_stmt *stmt = hl_shown_statement(pipeline);
    if (!stmt)
        return;
    hl_html(page->out, "<details class=\"more\"><summary>The lowered statement, %s lines</summary><pre>",
            hl_count_text(stmt->lines.count).text);
    long end = ftell(page->out) + (long)(MOST_STATEMENT_BYTES / page->views);
    size_t shown = 0;
    for (; shown < stmt->lines.count && ftell(page->out) < end; shown++) {
        const hl_stmt_line *line = &stmt->lines.items[shown];
        char *text = hl_format("%5zu  %*s%.*s%s\n", shown + 1, HL_MIN(line->indent, 80), "", LONGEST_LINE, line->text,
                               strlen(line->text) > LONGEST_LINE ? " …" : "");
        hl_html(page->out, "%s", text);
        free(text);
    }
    if (shown < stmt->lines.count)
        hl_html(page->out, "(%s more lines are left out)", hl_count_text(stmt->lines.count - shown).text);
    hl_html(page->out, "</pre></details>\n");
}
