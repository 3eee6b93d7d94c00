#include "monitor/pipeline/schedule/fix.h"

#include "monitor/text/name.h"

#include <stdlib.h>
#include <string.h>

/* Takes the format's next word, and the argument that it stands for if it is a conversion. */
static char *take_word(const char **format, va_list *args) {
    *format += strspn(*format, "(), ");
    const char *word = *format;
    int length = (int)strcspn(word, "(), ");
    *format += length;
    if (!length)
        return NULL;
    if (*word != '%')
        return hl_format("%.*s", length, word);
    if (word[length - 1] == 's')
        return hl_strdup(va_arg(*args, const char *));
    if (length == 2)
        return hl_format("%d", va_arg(*args, int));
    return hl_format("%lld", va_arg(*args, long long));
}

/* As Halide names it, but for the suffixes. */
static void name_result(hl_directive *directive) {
    const char *func = directive->func, *consumer = directive->args.count ? directive->args.items[0] : NULL;
    int stem = (int)hl_func_stem_length(func);
    bool is_in = !strcmp(directive->method, "in");
    free(directive->result);
    directive->result = NULL;
    if (!strcmp(directive->method, "rfactor"))
        directive->result = hl_format("%.*s_intm", stem, func);
    else if (is_in && consumer)
        directive->result = hl_format("%.*s_in_%.*s", stem, func, (int)hl_func_stem_length(consumer), consumer);
    else if (is_in)
        directive->result = hl_format("%.*s_global_wrapper", stem, func);
}

hl_directive *hl_fix_add(hl_fix *fix, const char *func, int stage, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *method = take_word(&format, &args);
    hl_directive directive = {.func = hl_strdup(func), .stage = stage, .method = method ? method : hl_strdup("")};
    for (char *arg; (arg = take_word(&format, &args));)
        HL_PUSH(directive.args, arg);
    va_end(args);
    name_result(&directive);
    HL_PUSH(*fix, directive);
    return &fix->items[fix->count - 1];
}

void hl_directive_add_arg(hl_directive *directive, const char *arg) {
    HL_PUSH(directive->args, hl_strdup(arg));
    name_result(directive);
}

void hl_fix_append(hl_fix *fix, const hl_fix *more) {
    for (size_t i = 0, count = more->count; i < count; i++) {
        hl_directive from = more->items[i];
        hl_directive *to = hl_fix_add(fix, from.func, from.stage, "%s", from.method);
        for (size_t a = 0; a < from.args.count; a++)
            hl_directive_add_arg(to, from.args.items[a]);
    }
}

static bool same_directive(const hl_directive *a, const hl_directive *b) {
    bool same = !strcmp(a->func, b->func) && a->stage == b->stage && !strcmp(a->method, b->method) &&
                a->args.count == b->args.count;
    for (size_t i = 0; same && i < a->args.count; i++)
        same = !strcmp(a->args.items[i], b->args.items[i]);
    return same;
}

bool hl_fix_equal(const hl_fix *a, const hl_fix *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = same_directive(&a->items[i], &b->items[i]);
    return same;
}

void hl_fix_fini(hl_fix *fix) {
    for (size_t i = 0; i < fix->count; i++) {
        hl_directive *directive = &fix->items[i];
        for (size_t a = 0; a < directive->args.count; a++)
            free(directive->args.items[a]);
        free(directive->args.items);
        free(directive->func);
        free(directive->method);
        free(directive->result);
    }
    free(fix->items);
    *fix = (hl_fix){0};
}
