#include "monitor/analysis/times/shape.h"

#include "monitor/text/name.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* Halide's name for an unnamed Func, temporary, Var, RDom, buffer or parameter is a letter and a number. */
static bool starts_unnamed(const char *word, const char *at) {
    return strchr("ftvrbp", *at) && is_digit(at[1]) && (at == word || at[-1] == '_');
}

/* Moves `*text` past the word. */
static uint64_t hash_word(const char **text) {
    uint64_t hash = 0;
    const char *word = *text, *at = word;
    while (in_word(*at)) {
        /* In a function's name, "$" has become "__". */
        bool is_mark = *at == '$' || *at == '_', is_numbered = is_mark || starts_unnamed(word, at);
        if (!is_mark)
            hash = hash * 131 + (unsigned char)*at;
        for (at++; is_numbered && is_digit(*at);)
            at++;
    }
    *text = at;
    return hl_mix(hash);
}

static bool opens_loop_or_production(const char *line) {
    static const char *const starts[] = {"for (", "parallel (", "gpu_", "produce "};
    for (size_t i = 0; i < HL_COUNT(starts); i++)
        if (strncmp(line, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* Halide sorts arguments, checks and closures by name, and "f10" comes before "f9". So only the loops have an order. */
static uint64_t hash_text(const char *at) {
    uint64_t ordered = 0, unordered = 0;
    while (*at) {
        at += strspn(at, " \n");
        bool is_loop = opens_loop_or_production(at);
        while (*at && *at != '\n') {
            bool is_number = is_digit(*at);
            if (!in_word(*at)) {
                unordered += strchr("+*/%<>", *at) ? hl_mix((unsigned char)*at) : 0;
                at++;
                continue;
            }
            uint64_t word = hash_word(&at);
            if (is_loop)
                ordered = hl_mix(ordered + word);
            else if (!is_number)
                unordered += word;
        }
    }
    return hl_mix(ordered) + unordered;
}

/* "blur_1" is made up if its Func is "blur$1". But the user may have named Funcs "level_1" and "level_2". */
static size_t stem_length(const char *name, const char *stmt) {
    size_t length = strlen(name), stem = hl_pipeline_stem_length(name);
    if (name[0] == 'f' && length > 1 && strspn(name + 1, "0123456789") == length - 1)
        return 1;
    if (stem == length)
        return length;
    char *func = hl_format("%.*s$%s", (int)stem, name, name + stem + 1);
    bool is_made_up = strstr(stmt, func);
    free(func);
    return is_made_up ? stem : length;
}

uint64_t hl_code_shape(const hl_code *code) {
    const char *name = code->sections[HL_CODE_PIPELINE], *stmt = code->sections[HL_CODE_STMT];
    uint64_t of_name = name ? hl_hash(name, hl_code_is_jit(code) ? stem_length(name, stmt) : strlen(name)) : 0;
    return hl_mix(of_name + (stmt ? hash_text(stmt) : 0));
}
