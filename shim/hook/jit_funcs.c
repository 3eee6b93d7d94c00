#include "shim/hook/jit_funcs.h"

#include "shim/hook/jit_ir.h"
#include "shim/hook/jit_recipe.h"

#include <stdlib.h>

#define FUNCTION(name) "_ZNK6Halide8Internal8Function" name "Ev"
#define DEFINITION(name) "_ZNK6Halide8Internal10Definition" name "Ev"
#define FUNC_SCHEDULE(name) "_ZNK6Halide8Internal12FuncSchedule" name "Ev"
#define STAGE_SCHEDULE(name) "_ZNK6Halide8Internal13StageSchedule" name "Ev"
#define EACH_ACCESSOR(X)                                                                                               \
    X(NAME, FUNCTION("4nameB5cxx11"))                                                                                  \
    X(DIMS, FUNCTION("4argsB5cxx11"))                                                                                  \
    X(TYPES, FUNCTION("12output_types"))                                                                               \
    X(PURE, FUNCTION("10definition"))                                                                                  \
    X(UPDATES, FUNCTION("7updates"))                                                                                   \
    X(IS_EXTERN, FUNCTION("21has_extern_definition"))                                                                  \
    X(EXTERN_ARGUMENTS, FUNCTION("16extern_arguments"))                                                                \
    X(WRAPPERS, FUNCTION("8wrappersB5cxx11"))                                                                          \
    X(SCHEDULE, FUNCTION("8schedule"))                                                                                 \
    X(ARGS, DEFINITION("4args"))                                                                                       \
    X(VALUES, DEFINITION("6values"))                                                                                   \
    X(PREDICATE, DEFINITION("9predicate"))                                                                             \
    X(SPECIALIZATIONS, DEFINITION("15specializations"))                                                                \
    X(STAGE, DEFINITION("8schedule"))                                                                                  \
    X(MEMORY, FUNC_SCHEDULE("11memory_type"))                                                                          \
    X(IS_MEMOIZED, FUNC_SCHEDULE("8memoized"))                                                                         \
    X(IS_ASYNC, FUNC_SCHEDULE("5async"))                                                                               \
    X(COMPUTE_LEVEL, FUNC_SCHEDULE("13compute_level"))                                                                 \
    X(STORE_LEVEL, FUNC_SCHEDULE("11store_level"))                                                                     \
    X(STORAGE, FUNC_SCHEDULE("12storage_dims"))                                                                        \
    X(BOUNDS, FUNC_SCHEDULE("6bounds"))                                                                                \
    X(RVARS, STAGE_SCHEDULE("5rvars"))                                                                                 \
    X(SPLITS, STAGE_SCHEDULE("6splits"))                                                                               \
    X(LOOPS, STAGE_SCHEDULE("4dims"))                                                                                  \
    X(FUSE_LEVEL, STAGE_SCHEDULE("10fuse_level"))                                                                      \
    X(IS_ATOMIC, STAGE_SCHEDULE("6atomic"))                                                                            \
    X(ALLOWS_RACES, STAGE_SCHEDULE("21allow_race_conditions"))                                                         \
    X(ORDER, "_ZN6Halide8Internal17topological_orderERKSt6vectorINS0_8FunctionESaIS2_EERKSt3mapINSt7__cxx1112basic_"   \
             "stringIcSt11char_traitsIcESaIcEEES2_St4lessISD_ESaISt4pairIKSD_S2_EEE")                                  \
    X(HOIST_LEVEL, FUNC_SCHEDULE("19hoist_storage_level")) /* The only one that may be missing. */
#define AS_ENUM(id, symbol) GET_##id,
#define AS_NAME(id, symbol) (symbol),
typedef enum accessor { EACH_ACCESSOR(AS_ENUM) ACCESSOR_COUNT } accessor;

typedef struct describer {
    hl_ir_reader in;
    const hl_compiler *compiler;
    const hl_cxx_vector *outputs;
    uintptr_t accessors[ACCESSOR_COUNT];
} describer;

/* Halide's structs of the same names, less "halide_". An Expr is a pointer. */
typedef struct halide_loop_level_contents {
    int references;
    hl_cxx_new_string func;
    int stage;
    hl_cxx_new_string var;
} halide_loop_level_contents;

typedef struct halide_storage_dim {
    hl_cxx_new_string var;
    const void *alignment, *bound, *fold_factor;
    bool folds_forward;
} halide_storage_dim;

typedef struct halide_bound {
    hl_cxx_new_string var;
    const void *min, *extent, *modulus, *remainder;
} halide_bound;

typedef struct halide_reduction_variable {
    hl_cxx_new_string var;
    const void *min, *extent;
} halide_reduction_variable;

typedef struct halide_split {
    hl_cxx_new_string old, outer, inner;
    const void *factor;
    bool is_exact;
    int tail, split_type;
} halide_split;

typedef struct halide_dim {
    hl_cxx_new_string var;
    int for_type, device_api, dim_type;
} halide_dim;

typedef struct halide_specialization {
    const void *condition, *definition;
    hl_cxx_new_string failure_message;
} halide_specialization;

typedef struct halide_buffer_contents {
    int references;
    hl_cxx_new_string name;
    uint64_t device, device_interface, host, flags;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int dimensions;
} halide_buffer_contents;

typedef struct halide_parameter_contents {
    int references;
    hl_ir_type type;
    int dimensions;
    hl_cxx_new_string name;
} halide_parameter_contents;

typedef struct halide_extern_func_argument {
    enum { ARGUMENT_FUNC = 1, ARGUMENT_BUFFER, ARGUMENT_EXPR, ARGUMENT_IMAGE_PARAM } kind;
    hl_jit_function func;
    const void *buffer_vtable;
    const halide_buffer_contents *buffer;
    const void *expr;
    const halide_parameter_contents *parameter;
} halide_extern_func_argument;

/* Calls a const method that returns a reference. */
static const void *get(const describer *self, accessor method, const void *object) {
    return ((const void *(*)(const void *))self->accessors[method])(object);
}

static const hl_cxx_vector *get_vector(const describer *self, accessor method, const void *object) {
    return get(self, method, object);
}

static bool get_flag(const describer *self, accessor method, const void *object) {
    return ((bool (*)(const void *))self->accessors[method])(object);
}

static void begin_line(describer *self, const char *word) {
    fprintf(self->in.out, "\n%s", word);
}

static void print_enum(describer *self, int value) {
    enum { MAX_ENUM = 63 };
    if (hl_ir_expect(&self->in, value >= 0 && value <= MAX_ENUM))
        fprintf(self->in.out, " %d", value);
}

static void print_func_name(describer *self, const hl_jit_function *func) {
    if (hl_ir_can_read(&self->in, func->group ? func->group : func->weak_group, sizeof(hl_cxx_vector)))
        hl_ir_print_name(&self->in, get(self, GET_NAME, func));
}

/* A LoopLevel's own accessors refuse one that lowering has not locked. */
static void print_level(describer *self, const char *word, const void *level) {
    const halide_loop_level_contents *contents = *(const halide_loop_level_contents *const *)level;
    if (!hl_ir_can_read(&self->in, contents, sizeof *contents))
        return;
    begin_line(self, word);
    hl_ir_print_name(&self->in, &contents->func);
    fprintf(self->in.out, " %d", contents->stage);
    hl_ir_print_name(&self->in, &contents->var);
}

static void print_exprs(describer *self, const char *word, const hl_cxx_vector *exprs) {
    HL_IR_EACH (&self->in, void *, expr, exprs) {
        begin_line(self, word);
        hl_ir_print_expr(&self->in, *expr);
    }
}

static void print_specializations(describer *self, const void *definition) {
    HL_IR_EACH (&self->in, halide_specialization, special, get_vector(self, GET_SPECIALIZATIONS, definition)) {
        if (!hl_ir_can_read(&self->in, special->definition, sizeof(void *)))
            return;
        begin_line(self, "specialization");
        HL_IR_EACH (&self->in, halide_dim, loop,
                    get_vector(self, GET_LOOPS, get(self, GET_STAGE, &special->definition))) {
            hl_ir_print_name(&self->in, &loop->var);
        }
        print_specializations(self, &special->definition);
    }
}

static void print_loops(describer *self, const void *stage) {
    HL_IR_EACH (&self->in, halide_reduction_variable, rvar, get_vector(self, GET_RVARS, stage)) {
        begin_line(self, "rvar");
        hl_ir_print_name(&self->in, &rvar->var);
        hl_ir_print_expr(&self->in, rvar->min);
        hl_ir_print_expr(&self->in, rvar->extent);
    }
    HL_IR_EACH (&self->in, halide_split, split, get_vector(self, GET_SPLITS, stage)) {
        begin_line(self, "split");
        print_enum(self, split->split_type);
        hl_ir_print_name(&self->in, &split->old);
        hl_ir_print_name(&self->in, &split->outer);
        hl_ir_print_name(&self->in, &split->inner);
        print_enum(self, split->tail);
        hl_ir_print_expr(&self->in, split->factor);
    }
    HL_IR_EACH (&self->in, halide_dim, loop, get_vector(self, GET_LOOPS, stage)) {
        begin_line(self, "loop");
        hl_ir_print_name(&self->in, &loop->var);
        print_enum(self, loop->for_type);
        print_enum(self, loop->dim_type);
    }
}

static void print_stage(describer *self, const void *definition, bool is_extern) {
    const void *stage = get(self, GET_STAGE, definition);
    fprintf(self->in.out, "\nstage %d %d", get_flag(self, GET_IS_ATOMIC, stage),
            get_flag(self, GET_ALLOWS_RACES, stage));
    print_level(self, "with", get(self, GET_FUSE_LEVEL, stage));
    print_exprs(self, "arg", get(self, GET_ARGS, definition));
    if (!is_extern) {
        print_exprs(self, "value", get(self, GET_VALUES, definition));
        begin_line(self, "where");
        hl_ir_print_expr(&self->in, *(const void *const *)get(self, GET_PREDICATE, definition));
    }
    print_loops(self, stage);
    print_specializations(self, definition);
}

static void print_image(describer *self, const hl_cxx_new_string *name, int dimensions, const hl_ir_type *type) {
    begin_line(self, "takes_image");
    hl_ir_print_name(&self->in, name);
    print_enum(self, dimensions);
    hl_ir_print_type(&self->in, type);
}

static void print_extern_argument(describer *self, const halide_extern_func_argument *arg) {
    if (arg->kind == ARGUMENT_FUNC) {
        begin_line(self, "takes_func");
        print_func_name(self, &arg->func);
    } else if (arg->kind == ARGUMENT_BUFFER && hl_ir_can_read(&self->in, arg->buffer, sizeof *arg->buffer)) {
        print_image(self, &arg->buffer->name, arg->buffer->dimensions,
                    &(hl_ir_type){.code = arg->buffer->type_code, .bits = arg->buffer->type_bits});
    } else if (arg->kind == ARGUMENT_IMAGE_PARAM && hl_ir_can_read(&self->in, arg->parameter, sizeof *arg->parameter)) {
        print_image(self, &arg->parameter->name, arg->parameter->dimensions, &arg->parameter->type);
    } else if (hl_ir_expect(&self->in, arg->kind == ARGUMENT_EXPR)) {
        begin_line(self, "takes_expr");
        hl_ir_print_expr(&self->in, arg->expr);
    }
}

typedef void entry_printer(describer *self, const hl_cxx_new_string *key, const hl_jit_function *func);

static void print_entries(describer *self, const hl_jit_map_node *node, entry_printer *print) {
    if (!node || self->in.failed)
        return;
    const hl_cxx_new_string *key = (const void *)node->key;
    print_entries(self, node->left, print);
    print(self, key, (const hl_jit_function *)(key + 1));
    print_entries(self, node->right, print);
}

static void print_wrapper(describer *self, const hl_cxx_new_string *consumer, const hl_jit_function *wrapper) {
    begin_line(self, "wrapper");
    hl_ir_print_name(&self->in, consumer);
    print_func_name(self, wrapper);
}

static void print_storage(describer *self, const void *schedule) {
    print_level(self, "compute", get(self, GET_COMPUTE_LEVEL, schedule));
    print_level(self, "store", get(self, GET_STORE_LEVEL, schedule));
    if (self->accessors[GET_HOIST_LEVEL])
        print_level(self, "hoist", get(self, GET_HOIST_LEVEL, schedule));
    HL_IR_EACH (&self->in, halide_storage_dim, dim, get_vector(self, GET_STORAGE, schedule)) {
        begin_line(self, "storage");
        hl_ir_print_name(&self->in, &dim->var);
        hl_ir_print_expr(&self->in, dim->fold_factor);
    }
    HL_IR_EACH (&self->in, halide_bound, bound, get_vector(self, GET_BOUNDS, schedule)) {
        begin_line(self, "bound");
        hl_ir_print_name(&self->in, &bound->var);
        hl_ir_print_expr(&self->in, bound->min);
        hl_ir_print_expr(&self->in, bound->extent);
        hl_ir_print_expr(&self->in, bound->modulus);
    }
}

static void print_func(describer *self, const hl_cxx_new_string *name, const hl_jit_function *func) {
    const void *schedule = get(self, GET_SCHEDULE, func);
    bool is_extern = get_flag(self, GET_IS_EXTERN, func);
    begin_line(self, "func");
    hl_ir_print_name(&self->in, name);
    print_enum(self, ((int (*)(const void *))self->accessors[GET_MEMORY])(schedule));
    fprintf(self->in.out, " %d %d %d\ndims", get_flag(self, GET_IS_MEMOIZED, schedule),
            get_flag(self, GET_IS_ASYNC, schedule), is_extern);
    HL_IR_EACH (&self->in, hl_cxx_new_string, dim, get_vector(self, GET_DIMS, func)) {
        hl_ir_print_name(&self->in, dim);
    }
    begin_line(self, "types");
    HL_IR_EACH (&self->in, hl_ir_type, type, get_vector(self, GET_TYPES, func)) {
        hl_ir_print_type(&self->in, type);
    }
    print_storage(self, schedule);
    print_entries(self, ((const hl_jit_function_map *)get(self, GET_WRAPPERS, func))->root, print_wrapper);
    print_stage(self, get(self, GET_PURE, func), is_extern);
    HL_IR_EACH (&self->in, halide_extern_func_argument, arg, get_vector(self, GET_EXTERN_ARGUMENTS, func)) {
        print_extern_argument(self, arg);
    }
    HL_IR_EACH (&self->in, void *, update, get_vector(self, GET_UPDATES, func)) {
        print_stage(self, update, false);
    }
}

static void print_order(describer *self, const hl_jit_function_map *all) {
    hl_cxx_vector names;
    ((void *(*)(void *, const void *, const void *))self->accessors[GET_ORDER])(&names, self->outputs, all);
    begin_line(self, "order");
    for (char *name = names.begin; name < names.end; name += HL_CXX_STRING_BYTES) {
        hl_ir_print_name(&self->in, (const void *)name);
        hl_cxx_string_fini(name, HL_CXX_STRING_BYTES);
    }
    hl_cxx_delete(names.begin);
}

static void print_pipeline(void *context) {
    describer *self = context;
    hl_jit_function_map all;
    HL_JIT_CALL(self->compiler, FIND_FUNCS, void *, void *, const void *)(&all, self->outputs);
    print_entries(self, all.root, print_func);
    begin_line(self, "outputs");
    HL_IR_EACH (&self->in, hl_jit_function, output, self->outputs) {
        print_func_name(self, output);
    }
    print_order(self, &all);
    hl_jit_function_map_fini(self->compiler, &all);
}

char *hl_jit_describe_funcs(const hl_compiler *compiler, const hl_cxx_vector *outputs) {
    static const char *const SYMBOLS[] = {EACH_ACCESSOR(AS_NAME)};
    describer self = {.compiler = compiler, .outputs = outputs};
    hl_module_lookup(&compiler->module, SYMBOLS, self.accessors, ACCESSOR_COUNT);
    for (int i = 0; i < GET_HOIST_LEVEL; i++)
        if (!self.accessors[i])
            return NULL;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    hl_ir_reader_init(&self.in, compiler, out);
    bool is_whole = hl_cxx_try(print_pipeline, &self) && !self.in.failed && !ferror(out);
    if (fclose(out) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}
