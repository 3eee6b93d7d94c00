#include "monitor/cli/commands.h"
#include "monitor/cli/common/model_input.h"
#include "monitor/text/table.h"

#include <stdlib.h>

static void print_json(const hl_model_input *input) {
    hl_json list = hl_json_array(&(hl_json){.out = stdout}, NULL, HL_JSON_BLOCK);
    for (hl_func **func = input->funcs; *func; func++)
        HL_JSON_PUT(&list, HL_JSON_OBJECT(NULL, HL_JSON_STRING("func", (*func)->name),
                                          HL_JSON_UINT("dimensionality", (*func)->dims)));
    hl_json_end(&list);
}

static int print(const hl_model_input *input, const hl_args *args, hl_error *error) {
    (void)error;
    if (hl_args_get(args, "json")) {
        print_json(input);
        return HL_EXIT_OK;
    }
    hl_table table;
    hl_table_init(&table, (const char *const[]){"Func", ">Dimensions", "Size", "Type", "Pipeline", NULL});
    for (hl_func **func = input->funcs; *func; func++) {
        char *size = hl_func_size_text(*func), *type = hl_func_type_text(*func);
        hl_table_cell(&table, "%s", (*func)->name);
        hl_table_cell(&table, "%u", (*func)->dims);
        hl_table_cell(&table, "%s", size);
        hl_table_cell(&table, "%s", type);
        hl_table_cell(&table, "%s", (*func)->pipeline);
        free(size);
        free(type);
    }
    hl_table_finish(&table, stdout);
    return HL_EXIT_OK;
}

static int run(const hl_args *args, hl_error *error) {
    if (args->operand_count)
        return hl_input_refuse_operand(args->operands[0], error);
    return hl_model_input_run((hl_model_input_plan){.model.no_elements = true, .then = print}, args, error);
}

static const hl_option options[] = {{"json", 0, NULL, "Print [{func, dimensionality}]"}, {0}};

const hl_command hl_cmd_list = {
    .name = "list",
    .summary = "List the Funcs in a recording",
    .usage = "-t FILE [--json]",
    .details = "One row a pipeline and Func. Inlined Funcs leave no events, so they are not listed.",
    .examples = "hlive list -t blur.hlive\nhlive list -t blur.hltrace --json",
    .options = {hl_input_options, options, hl_model_input_options},
    .run = run,
};
