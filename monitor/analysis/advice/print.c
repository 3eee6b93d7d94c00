#include "monitor/analysis/advice/print.h"

#include "monitor/analysis/advice/rates.h"
#include "monitor/text/wrap.h"

#include <stdlib.h>

char *hl_finding_where(const hl_advice_finding *finding) {
    char *text = finding->saving > 1 ? hl_strdup("wrong values")
                                     : hl_format("%s at stake", hl_share_text(finding->time_share).text);
    if (finding->loop)
        hl_append(&text, " in %s", finding->loop);
    if (finding->stmt_line)
        hl_append(&text, ", .stmt line %d", finding->stmt_line);
    return text;
}

static bool is_of_one_pipeline(const hl_advice *advice) {
    for (size_t i = 1; i < advice->count; i++)
        if (strcmp(advice->items[i].pipeline, advice->items[0].pipeline) != 0)
            return false;
    return true;
}

void hl_advice_print(const hl_advice *advice, FILE *out) {
    for (size_t i = 0; i < advice->count; i++) {
        const hl_advice_finding *finding = &advice->items[i];
        char *lead = hl_format("%3zu. ", i + 1), *text = hl_format("%s: %s", finding->kind, finding->message);
        char *where = hl_finding_where(finding);
        if (!is_of_one_pipeline(advice))
            hl_append(&where, ", of the pipeline %s", finding->pipeline);
        hl_print_wrapped(out, lead, text);
        hl_print_wrapped(out, "     ", where);
        if (finding->fix_text)
            hl_print_wrapped(out, "     fix: ", finding->fix_text);
        free(where);
        free(text);
        free(lead);
    }
}

static hl_json_member known(const char *key, int value, bool is_known) {
    return is_known ? HL_JSON_INT(key, value) : HL_JSON_NULL(key);
}

void hl_advice_put_json(const hl_advice *advice, hl_json *parent) {
    hl_json list = hl_json_array(parent, "findings", HL_JSON_ROWS);
    for (size_t i = 0; i < advice->count; i++) {
        const hl_advice_finding *finding = &advice->items[i];
        HL_JSON_PUT(
            &list,
            HL_JSON_OBJECT(NULL, HL_JSON_STRING("kind", finding->kind), HL_JSON_STRING("func", finding->func),
                           HL_JSON_STRING("pipeline", finding->pipeline), HL_JSON_STRING("message", finding->message),
                           known("stage", finding->stage, finding->stage >= 0), HL_JSON_STRING("loop", finding->loop),
                           known("stmt_line", finding->stmt_line, finding->stmt_line > 0),
                           HL_JSON_DOUBLE("time_share", finding->time_share), HL_JSON_STRING("fix", finding->fix_text),
                           HL_JSON_STRING("fix_python", finding->fix_python)));
    }
    hl_json_end(&list);
}

static bool knows_loops(const hl_times_summary *summary) {
    for (size_t i = 0; i < summary->pipelines.count; i++)
        if (summary->pipelines.items[i].nests.count &&
            summary->pipelines.items[i].nests.items[0].code->map->stmt.lines.count)
            return true;
    return false;
}

void hl_print_profile(const hl_times_summary *summary, FILE *out) {
    hl_evidence_cache cache = {0};
    hl_advice advice = {0};
    hl_advise(&advice, &cache, summary->times);
    hl_times_print(summary, out);
    hl_print_rates(&cache, summary, out);
    if (advice.count)
        fputs("\nFindings, by the time that a fix should save\n", out);
    else if (knows_loops(summary))
        fprintf(out, "\nNo findings: nothing that hlive looks for would save %s.\n",
                hl_share_text(HL_LEAST_SAVING).text);
    else if (summary->pipelines.count)
        fputs("\nNo findings: most of them need the pipeline's statement.\n", out);
    hl_advice_print(&advice, out);
    hl_advice_fini(&advice);
    hl_evidence_cache_fini(&cache);
}

void hl_print_profile_json(const hl_times_summary *summary, FILE *out) {
    hl_evidence_cache cache = {0};
    hl_advice advice = {0};
    hl_advise(&advice, &cache, summary->times);
    hl_json json = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_BLOCK);
    hl_times_put_json(summary, &json);
    hl_advice_put_json(&advice, &json);
    hl_put_rates(&cache, summary, &json);
    hl_json_end(&json);
    hl_advice_fini(&advice);
    hl_evidence_cache_fini(&cache);
}
