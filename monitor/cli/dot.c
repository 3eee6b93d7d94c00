#include "monitor/cli/commands.h"
#include "monitor/cli/common/model_input.h"
#include "monitor/text/outfile.h"
#include "monitor/text/text.h"
#include "proto/base/strings.h"
#include "proto/recording/overwrite.h"

#include <stdlib.h>

typedef struct arrow {
    const hl_func *from, *to;
    bool guessed;
} arrow;

/* The inside of a quoted string. Graphviz reads "&lt;" and the like in a label, but not in a name. */
static void print_text(FILE *out, const char *text, bool label) {
    char *printable = hl_printable(text);
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
        if (*at == '&' && label)
            fputs("amp;", out);
    }
    free(printable);
}

static void print_name(FILE *out, const char *before, const hl_func *func) {
    fprintf(out, "%s\"", before);
    print_text(out, func->name, false);
    fputc('"', out);
}

/* Funcs of one name, from several pipelines, share a node. Returns the Func after them. */
static hl_func **print_node(FILE *out, hl_func **func) {
    const hl_func *first = *func;
    bool shared = func[1] && func[1]->name_id == first->name_id;
    print_name(out, "    ", first);
    fputs(" [label=\"", out);
    print_text(out, first->name, true);
    for (; *func && (*func)->name_id == first->name_id; func++) {
        char *type = hl_func_type_text(*func), *size = hl_func_size_text(*func);
        fprintf(out, "\\n%s%s%s%s", type, *type ? " " : "", size, shared ? " in " : "");
        print_text(out, shared ? (*func)->pipeline : "", true);
        free(type);
        free(size);
    }
    fputs(hl_func_is_input(first) ? "\", shape=ellipse];\n" : "\"];\n", out);
    return func;
}

static int by_names(const void *left, const void *right) {
    const arrow *a = left, *b = right;
    int order = strcmp(a->from->name, b->from->name);
    order = order ? order : strcmp(a->to->name, b->to->name);
    return order ? order : strcmp(a->to->pipeline, b->to->pipeline);
}

static void print_arrow(FILE *out, const arrow *edge, bool with_pipeline) {
    print_name(out, "    ", edge->from);
    print_name(out, " -> ", edge->to);
    if (edge->guessed)
        fputs(" [style=dashed]", out);
    if (with_pipeline) {
        fputs(" [label=\"", out);
        print_text(out, edge->to->pipeline, true);
        fputs("\"]", out);
    }
    fputs(";\n", out);
}

static void print_graph(FILE *out, const hl_model_input *input) {
    const hl_model *model = &input->model;
    fputs("digraph {\n    rankdir=LR;\n    node [shape=box];\n", out);
    for (hl_func **func = input->funcs; *func;)
        func = print_node(out, func);
    arrow *arrows = hl_alloc(model->edges.count, sizeof *arrows);
    size_t count = 0, guessed = 0;
    for (size_t i = 0; i < model->edges.count; i++) {
        const hl_edge *edge = &model->edges.items[i];
        hl_edge_state state = hl_edge_status(model, edge);
        if (state != HL_EDGE_NONE)
            arrows[count++] =
                (arrow){model->funcs.items[edge->from], model->funcs.items[edge->to], state == HL_EDGE_GUESSED};
        guessed += state == HL_EDGE_GUESSED;
    }
    qsort(arrows, count, sizeof *arrows, by_names);
    for (size_t i = 0; i < count; i++)
        print_arrow(out, &arrows[i], input->many_pipelines);
    fputs("}\n", out);
    free(arrows);
    if (guessed)
        hl_say("note: dashed edges are inferred, since this file does not say which thread each load came from; "
               "'hlive record' keeps that");
    if (input->func_count > 1 && !count)
        hl_say("note: there are no edges. They need loads to be traced, as with --trace all");
}

static int write_graph(const hl_model_input *input, const hl_args *args, hl_error *error) {
    const char *path = args->operands[0];
    FILE *out = path ? hl_outfile_open(path, error) : stdout;
    if (!out)
        return HL_EXIT_FAILED;
    print_graph(out, input);
    return !path || hl_outfile_close(out, path, error) ? HL_EXIT_OK : HL_EXIT_FAILED;
}

static int run(const hl_args *args, hl_error *error) {
    const char *path = args->operands[0];
    if (path && (args->operand_count > 1 || !hl_args_get(args, "trace")))
        return hl_input_refuse_operand(args->operands[args->operand_count - 1], error);
    if (path && !hl_ends_with(path, ".dot") && !hl_ends_with(path, ".gv") && !hl_ends_with(path, ".txt")) {
        hl_fail(error, "%s must end in .dot, .gv or .txt; for a picture, pipe to 'dot -Tpng'", path);
        return HL_EXIT_USAGE;
    }
    if (path && !hl_may_overwrite(path, HL_FILE_DOT, hl_args_get(args, "force"), error))
        return HL_EXIT_FAILED;
    return hl_model_input_run((hl_model_input_plan){.model.no_elements = true, .then = write_graph}, args, error);
}

static const hl_option options[] = {
    HL_FORCE_OPTION,
    {0},
};

const hl_command hl_cmd_dot = {
    .name = "dot",
    .summary = "Print a recording's dataflow graph for Graphviz",
    .usage = "-t FILE [OUT.dot]",
    .details = "An edge goes from a loaded Func to the next one stored in the same scope or, failing that, to the\n"
               "one being produced. A dashed edge is inferred: a 28-byte .hltrace does not tell threads apart.",
    .examples = "hlive dot -t blur.hlive | dot -Tsvg > blur.svg\nhlive dot -t blur.hltrace blur.dot",
    .options = {hl_input_options, options, hl_model_input_options},
    .run = run,
};
