#include "monitor/pipeline/schedule/variables.h"

#include "monitor/text/name.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_among(const char *word, const char *words) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_keyword(const hl_sched_variables *self, const char *word) {
    static const char PYTHON[] =
        " and as assert async await break class continue def del elif else except finally for from "
        "global if import in is lambda nonlocal not or pass raise return try while with yield "
        "False None True hl ";
    static const char CPP[] =
        " alignas alignof and asm auto bool break case catch char class compl concept const continue "
        "default delete do double else enum explicit export extern false float for friend goto if "
        "inline int long mutable namespace new not operator or private protected public register "
        "requires return short signed sizeof static struct switch template this throw true try "
        "typedef typename union unsigned using virtual void volatile while xor ";
    return is_among(word, (self->language == HL_SCHED_PYTHON ? PYTHON : CPP) + 1);
}

static bool is_identifier(const hl_sched_variables *self, const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name) && !is_keyword(self, name);
}

/* Halide gives what has no name a letter and a number, and calls implicit Vars _0, _1 and so on. */
static bool is_generated(const char *name, const char *letters) {
    return *name && strchr(letters, *name) && name[1] && !name[1 + strspn(name + 1, "0123456789")];
}

bool hl_sched_is_numbered_var(const char *name) {
    return is_generated(name, "vr");
}

/* Such as "r12$x". */
static bool is_of_unnamed_rdom(const char *name) {
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789") : 0;
    return digits && name[1 + digits] == '$';
}

static bool has_var(const hl_schedule *schedule, const char *name, char kind) {
    HL_SCHED_EACH (func, schedule->funcs) {
        if (kind != 'r' && hl_sched_find_dim(func, name) >= 0)
            return true;
        HL_SCHED_EACH (stage, func->stages) {
            int loop = hl_sched_find_loop(stage, name);
            if (loop >= 0 && (!kind || (kind == 'v') == (stage->loops.items[loop].kind == HL_VAR_PURE)))
                return true;
        }
    }
    return false;
}

static int count_namesakes(const hl_schedule *schedule, const char *name) {
    int count = 0;
    HL_SCHED_EACH (func, schedule->funcs)
        count += hl_same_func_name(func->name, name);
    return count;
}

static bool is_in_use(const hl_sched_variables *self, const char *identifier) {
    HL_SCHED_EACH (known, self->items)
        if (!strcmp(known->identifier, identifier))
            return true;
    return !is_identifier(self, identifier);
}

static char *plain_name(hl_sched_variables *self, const char *name, const char *start) {
    char *plain = hl_sched_format(self->after, "%s%s", isalpha((unsigned char)*name) ? "" : start, name);
    for (char *at = plain; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    return plain;
}

const char *hl_sched_unknown_variable(hl_sched_variables *self, const char *name) {
    return self->language == HL_SCHED_PROSE ? name : plain_name(self, name, "_");
}

/* One that hides none of the program's variables, but perhaps that of the thing itself. */
static const char *new_identifier(hl_sched_variables *self, const char *name, bool is_func, bool is_its_own) {
    static const char BUILT_INS[] =
        " sum product minimum maximum argmin argmax min max abs pow round input range len filter map slice ";
    const char *stem = plain_name(self, name, is_func ? "f" : "v");
    if (is_keyword(self, stem) || (!is_its_own && is_among(stem, BUILT_INS + 1)))
        stem = hl_sched_format(self->after, "%s_%s", stem, is_func ? "func" : "var");
    for (int number = 1;; number++) {
        const char *identifier = number == 1 ? stem : hl_sched_format(self->after, "%s_%d", stem, number);
        bool is_own = is_its_own && !strcmp(identifier, name);
        bool hides_var = has_var(self->before, identifier, 0) && !(is_own && !is_func);
        bool hides_func = count_namesakes(self->before, identifier) && !(is_own && is_func);
        if (!hides_var && !hides_func && !is_in_use(self, identifier))
            return identifier;
    }
}

/* The call of `func` that gives one of its pure Vars or RVars, or NULL. */
static const char *way_to_var(hl_sched_variables *self, const hl_sched_func *func, const hl_sched_variable *var) {
    int dim = var->kind == 'v' ? hl_sched_find_dim(func, var->name) : -1;
    if (dim >= 0)
        return hl_sched_format(self->after, "args()[%d]", dim);
    for (size_t stage = 1; var->kind == 'r' && stage < func->stages.count; stage++)
        for (size_t i = 0; i < func->stages.items[stage].rvars.count; i++)
            if (!strcmp(func->stages.items[stage].rvars.items[i].name, var->name))
                return hl_sched_format(self->after, "rvars(%zu)[%zu]", stage - 1, i);
    return NULL;
}

/* The number in an unnamed Var's or RDom's name changes if the program makes others first, so the text asks a Func for
 * it. The outputs are tried first, since they need no definition. False if no Func has it. */
static bool define_from_func(hl_sched_variables *self, const hl_sched_variable *var) {
    bool is_unnamed = var->kind == 'v' ? is_generated(var->name, "v") : is_of_unnamed_rdom(var->name);
    for (size_t i = self->before->order.count; is_unnamed && !self->before->is_partial && i-- > 0;) {
        int index = self->before->order.items[i];
        const hl_sched_func *func = &self->before->funcs.items[index];
        const char *way = func->is_extern ? NULL : way_to_var(self, func, var);
        if (!way)
            continue;
        const char *owner = hl_sched_func_variable(self, index);
        if (self->language == HL_SCHED_PYTHON)
            hl_append(&self->definitions, "%s = %s.%s\n", var->identifier, owner, way);
        else
            hl_append(&self->definitions, "Halide::%s %s = %s.%s;\n", var->kind == 'r' ? "RVar" : "Var",
                      var->identifier, owner, way);
        return true;
    }
    return false;
}

const char *hl_sched_var_variable(hl_sched_variables *self, char kind, const char *name) {
    const char *dollar = strchr(name, '$');
    if (self->language == HL_SCHED_PROSE)
        return dollar && kind == 'r' ? hl_sched_format(self->after, "%.*s.%s", (int)(dollar - name), name, dollar + 1)
                                     : name;
    HL_SCHED_EACH (known, self->items)
        if (known->kind == kind && !strcmp(known->name, name))
            return known->identifier;
    bool is_known = has_var(self->before, name, kind);
    hl_sched_variable made = {kind, -1, name, name, true};
    if (is_known && !is_generated(name, "vr_") && !is_in_use(self, name) && strcmp(name, HL_SCHED_OUTERMOST) != 0)
        made.needs_definition = false;
    else
        made.identifier = new_identifier(self, name, false, is_known);
    size_t index = self->items.count;
    HL_PUSH(self->items, made);
    if (is_known && define_from_func(self, &made))
        self->items.items[index].needs_definition = false;
    return made.identifier;
}

const char *hl_sched_in_method(hl_sched_language language) {
    return language == HL_SCHED_PYTHON ? "in_" : "in";
}

static char *stem_of(hl_sched_variables *self, const char *name) {
    return hl_sched_format(self->after, "%.*s", (int)hl_func_stem_length(name), name);
}

static bool has_own_variable(hl_sched_variables *self, const hl_sched_func *func) {
    if (func->is_output || self->before->is_partial)
        return true;
    /* The user may name an inline reduction, and still have no variable for it. */
    return func->origin == HL_MADE_BY_USER && is_identifier(self, stem_of(self, func->name)) &&
           !is_generated(func->name, "f") && count_namesakes(self->before, func->name) == 1 &&
           !has_var(self->before, stem_of(self, func->name), 0) &&
           !(func->compute.kind == HL_LEVEL_INLINE && hl_sched_may_be_reduction(func));
}

static char *pipeline_of(hl_sched_variables *self) {
    bool is_python = self->language == HL_SCHED_PYTHON, is_list = self->before->outputs.count > 1;
    char *text = hl_format("%s(%s", is_python ? "hl.Pipeline" : "Halide::Pipeline",
                           !is_list    ? ""
                           : is_python ? "["
                                       : "std::vector<Halide::Func>{");
    HL_SCHED_EACH (output, self->before->outputs)
        hl_append(&text, "%s%s", output == self->before->outputs.items ? "" : ", ",
                  hl_sched_func_variable(self, *output));
    hl_append(&text, "%s)", !is_list ? "" : is_python ? "]" : "}");
    return hl_sched_keep(self->after, text);
}

/* A wrapper is not counted among the pipeline's Funcs, but asking for it again gives the one that is there. */
static const char *way_to(hl_sched_variables *self, int index) {
    const hl_sched_func *func = &self->before->funcs.items[index];
    for (size_t i = 0;
         func->pipeline_index < 0 && func->wraps >= 0 && i < self->before->funcs.items[func->wraps].wrappers.count;
         i++) {
        const hl_sched_wrapper *wrapper = &self->before->funcs.items[func->wraps].wrappers.items[i];
        if (wrapper->wrapper != index)
            continue;
        const char *wrapped = hl_sched_func_variable(self, func->wraps);
        return hl_sched_format(self->after, "%s.%s(%s)", wrapped, hl_sched_in_method(self->language),
                               wrapper->consumer < 0 ? "" : hl_sched_func_variable(self, wrapper->consumer));
    }
    return hl_sched_format(self->after, "%s.get_func(%d)", pipeline_of(self), func->pipeline_index);
}

/* In prose, an ImageParam's Func goes by the ImageParam's name. */
static const char *name_in_prose(hl_sched_variables *self, const hl_sched_func *func) {
    char *stem = stem_of(self, func->name);
    if (func->origin == HL_MADE_IMAGE && func->stages.items[0].calls.count == 1)
        return stem_of(self, self->after->funcs.items[func->stages.items[0].calls.items[0].func].name);
    return count_namesakes(self->after, func->name) > 1 ? func->name : stem;
}

const char *hl_sched_func_variable(hl_sched_variables *self, int index) {
    const hl_sched_func *func = &self->after->funcs.items[index];
    if (self->language == HL_SCHED_PROSE)
        return name_in_prose(self, func);
    HL_SCHED_EACH (known, self->items)
        if (known->func == index)
            return known->identifier;
    bool is_old = (size_t)index < self->before->funcs.count, is_unique = count_namesakes(self->before, func->name) == 1;
    bool is_there = is_old && has_own_variable(self, &self->before->funcs.items[index]);
    const char *name = is_unique || !is_old || is_there ? stem_of(self, func->name) : func->name;
    const char *identifier =
        is_there && is_identifier(self, name)
            ? name
            : new_identifier(self, name, true, is_old && (is_unique || is_there) && func->origin != HL_MADE_REDUCTION);
    HL_PUSH(self->items, (hl_sched_variable){'f', index, func->name, identifier, false});
    if (is_old && !is_there) {
        const char *way = way_to(self, index);
        hl_append(&self->definitions, self->language == HL_SCHED_PYTHON ? "%s = %s\n" : "Halide::Func %s = %s;\n",
                  identifier, way);
    }
    return identifier;
}

/* Octal escapes read the same in both languages. */
static void append_quoted(char **text, const char *name) {
    hl_append(text, "\"");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        hl_append(text, *at < ' ' || *at == 0x7f || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
    hl_append(text, "\"");
}

/* No method gives the Var of a split's loop, so one that has no name is defined by the number that it had. */
static void explain_numbered_vars(const hl_sched_variables *self, char **text) {
    char *names = hl_strdup("");
    HL_SCHED_EACH (known, self->items)
        if (known->needs_definition && hl_sched_is_numbered_var(known->name) && has_var(self->before, known->name, 0))
            hl_append(&names, "%s%s", *names ? ", " : "", known->name);
    if (*names)
        hl_append(text, "%s %s: numbered by Halide in a split. The number changes if more unnamed Vars come first.\n",
                  self->language == HL_SCHED_PYTHON ? "#" : "//", names);
    free(names);
}

static void define_vars(const hl_sched_variables *self, char kind, char **text) {
    const char *type = kind == 'r' ? "RVar" : "Var";
    bool is_first = true;
    HL_SCHED_EACH (known, self->items) {
        if (known->kind != kind || !known->needs_definition)
            continue;
        if (self->language == HL_SCHED_PYTHON)
            hl_append(text, "%s = hl.%s(", known->identifier, type);
        else if (is_first)
            hl_append(text, "Halide::%s %s(", type, known->identifier);
        else
            hl_append(text, ", %s(", known->identifier);
        append_quoted(text, known->name);
        hl_append(text, self->language == HL_SCHED_PYTHON ? ")\n" : ")");
        is_first = false;
    }
    if (!is_first && self->language == HL_SCHED_CPP)
        hl_append(text, ";\n");
}

char *hl_sched_variables_finish(hl_sched_variables *self) {
    char *text = hl_strdup("");
    define_vars(self, 'v', &text);
    define_vars(self, 'r', &text);
    explain_numbered_vars(self, &text);
    hl_append(&text, "%s", self->definitions);
    free(self->definitions);
    free(self->items.items);
    return text;
}
