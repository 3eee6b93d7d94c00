#include "monitor/analysis/advice/stored.h"

#include <cJSON.h>
#include <limits.h>

enum { MOST_STORED = 64 };

static const char *const kinds[] = {
    "storage_order", "gather",     "narrow_vectors", "register_reuse", "needless_buffer", "unroll",
    "allocation",    "fine_tasks", "few_tasks",      "compile_time",   "denormal",        "transfer",
    "scalar",        "serial",     "inlining",       "recompute",      "locality",        "imbalance",
};

static void add_text(cJSON *object, const char *key, const char *text) {
    if (text)
        cJSON_AddStringToObject(object, key, text);
}

char *hl_advice_store(const hl_advice *advice) {
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < advice->count; i++) {
        const hl_advice_finding *finding = &advice->items[i];
        cJSON *object = cJSON_CreateObject();
        add_text(object, "kind", finding->kind);
        add_text(object, "hides", finding->hides);
        add_text(object, "pipeline", finding->pipeline);
        add_text(object, "func", finding->func);
        add_text(object, "loop", finding->loop);
        add_text(object, "message", finding->message);
        add_text(object, "fix", finding->fix_text);
        add_text(object, "fix_python", finding->fix_python);
        cJSON_AddNumberToObject(object, "stage", finding->stage);
        cJSON_AddNumberToObject(object, "stmt_line", finding->stmt_line);
        cJSON_AddNumberToObject(object, "time_share", finding->time_share);
        cJSON_AddNumberToObject(object, "score", finding->score);
        cJSON_AddItemToArray(list, object);
    }
    char *text = cJSON_PrintUnformatted(list);
    cJSON_Delete(list);
    if (!text)
        hl_out_of_memory();
    return text;
}

static const char *text_of(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

static char *copy_of(const cJSON *object, const char *key) {
    return text_of(object, key) ? hl_strdup(text_of(object, key)) : NULL;
}

static const char *kind_of(const cJSON *object, const char *key) {
    for (size_t i = 0; text_of(object, key) && i < HL_COUNT(kinds); i++)
        if (!strcmp(kinds[i], text_of(object, key)))
            return kinds[i];
    return NULL;
}

/* `least` stands in for a number that is missing or out of range. */
static double number_of(const cJSON *object, const char *key, double least, double most) {
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return number >= least && number <= most ? number : least;
}

void hl_advice_restore(hl_advice *advice, const char *text) {
    cJSON *list = cJSON_Parse(text);
    for (const cJSON *at = cJSON_IsArray(list) ? list->child : NULL; at && advice->count < MOST_STORED; at = at->next) {
        if (!cJSON_IsObject(at) || !kind_of(at, "kind") || !text_of(at, "pipeline") || !text_of(at, "message"))
            continue;
        HL_PUSH(*advice, (hl_advice_finding){.kind = kind_of(at, "kind"),
                                             .hides = kind_of(at, "hides"),
                                             .pipeline = copy_of(at, "pipeline"),
                                             .func = copy_of(at, "func"),
                                             .loop = copy_of(at, "loop"),
                                             .message = copy_of(at, "message"),
                                             .fix_text = copy_of(at, "fix"),
                                             .fix_python = copy_of(at, "fix_python"),
                                             .stage = (int)number_of(at, "stage", -1, INT_MAX),
                                             .stmt_line = (int)number_of(at, "stmt_line", 0, INT_MAX),
                                             .place = -1,
                                             .time_share = number_of(at, "time_share", 0, 1),
                                             .saving = number_of(at, "score", 0, 1),
                                             .score = number_of(at, "score", 0, 1)});
    }
    cJSON_Delete(list);
}
