/* The result of `tune`, for programs. */
#include "monitor/text/json.h"
#include "monitor/tune/tune.h"

static void put_steps(hl_json *parent, const hl_tuned *tuned) {
    hl_json steps = hl_json_array(parent, "steps", HL_JSON_ROWS);
    for (size_t i = 0; i < tuned->steps.count; i++) {
        const hl_tuned_step *step = &tuned->steps.items[i];
        HL_JSON_PUT(&steps,
                    HL_JSON_OBJECT(NULL, HL_JSON_STRING("kind", step->kind), HL_JSON_STRING("func", step->func),
                                   HL_JSON_STRING("fix", step->fix),
                                   step->failure ? HL_JSON_NULL("speedup") : HL_JSON_DOUBLE("speedup", step->speedup),
                                   HL_JSON_BOOL("kept", step->kept), HL_JSON_STRING("outcome", step->outcome),
                                   HL_JSON_STRING("reason", step->reason), HL_JSON_STRING("failure", step->failure)));
    }
    hl_json_end(&steps);
}

static void put_yardsticks(hl_json *parent, const hl_tuned *tuned) {
    hl_json list = hl_json_array(parent, "autoschedulers", HL_JSON_ROWS);
    for (size_t i = 0; i < tuned->yardsticks.count; i++) {
        const hl_yardstick *one = &tuned->yardsticks.items[i];
        HL_JSON_PUT(&list, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", one->name),
                                          one->failure ? HL_JSON_NULL("run_ns") : HL_JSON_UINT("run_ns", one->ns),
                                          HL_JSON_BOOL("wins", one->wins), HL_JSON_STRING("failure", one->failure),
                                          HL_JSON_BOOL("replaces_schedule", one->replaces),
                                          HL_JSON_OBJECT("schedule", HL_JSON_STRING("python", one->python),
                                                         HL_JSON_STRING("cpp", one->cpp))));
    }
    hl_json_end(&list);
}

static void put_pipeline(hl_json *parent, const hl_tuned *tuned) {
    hl_json pipeline = hl_json_object(parent, NULL, HL_JSON_BLOCK);
    HL_JSON_PUT(&pipeline, HL_JSON_STRING("name", tuned->name), HL_JSON_UINT("before_ns", tuned->before_ns),
                HL_JSON_UINT("after_ns", tuned->after_ns),
                HL_JSON_OBJECT("speedup", HL_JSON_DOUBLE("low", tuned->low), HL_JSON_DOUBLE("high", tuned->high)),
                HL_JSON_BOOL("outputs_agree", tuned->outputs_agree), HL_JSON_BOOL("outputs_exact", tuned->is_exact),
                HL_JSON_DOUBLE("error", tuned->error), HL_JSON_DOUBLE("tolerance", tuned->tolerance),
                HL_JSON_UINT("off_by_one", tuned->off_by_one), HL_JSON_UINT("search_ns", tuned->search_ns),
                HL_JSON_BOOL("cut_short", tuned->is_cut_short),
                HL_JSON_OBJECT("schedule", HL_JSON_STRING("python", tuned->python), HL_JSON_STRING("cpp", tuned->cpp)));
    put_steps(&pipeline, tuned);
    put_yardsticks(&pipeline, tuned);
    hl_json_strings(&pipeline, "notes", tuned->notes.items, tuned->notes.count);
    hl_json_end(&pipeline);
}

void hl_tuning_print_json(const hl_tuning *tuning, FILE *out) {
    hl_json root = hl_json_object(&(hl_json){.out = out}, NULL, HL_JSON_BLOCK);
    hl_json pipelines = hl_json_array(&root, "pipelines", HL_JSON_BLOCK);
    for (size_t i = 0; i < tuning->count; i++)
        if (!tuning->items[i].failure)
            put_pipeline(&pipelines, &tuning->items[i]);
    hl_json_end(&pipelines);
    hl_json skipped = hl_json_array(&root, "skipped", HL_JSON_ROWS);
    for (size_t i = 0; i < tuning->count; i++)
        if (tuning->items[i].failure)
            HL_JSON_PUT(&skipped, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", tuning->items[i].name),
                                                 HL_JSON_STRING("reason", tuning->items[i].failure)));
    hl_json_end(&skipped);
    hl_json_end(&root);
}
