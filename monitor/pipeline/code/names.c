#include "monitor/pipeline/code/names.h"

#include "monitor/text/name.h"
#include "proto/base/bytes.h"
#include "proto/base/strings.h"

#include <ctype.h>
#include <stdlib.h>

static const char TASK[] = "par_for_", DIGITS[] = "0123456789";

/* Where "_s0_" or the like starts, or NULL. */
static const char *find_stage(const char *text) {
    for (const char *at = text; (at = strstr(at, "_s")); at++) {
        size_t digits = strspn(at + 2, DIGITS);
        if (digits && at[2 + digits] == '_' && at > text)
            return at;
    }
    return NULL;
}

bool hl_is_runtime_symbol(const char *symbol) {
    static const char *const prefixes[] = {"halide_",          "_halide_", "_ZN6Halide", "_ZNK6Halide",
                                           "_ZN12_GLOBAL__N_", "_ZZ",      "_ZL"};
    for (size_t i = 0; i < HL_COUNT(prefixes); i++)
        if (strncmp(symbol, prefixes[i], strlen(prefixes[i])) == 0)
            return !hl_task_loop(symbol); /* A pipeline may be called "halide_blur". */
    return false;
}

const char *hl_task_loop(const char *symbol) {
    const char *last = NULL;
    for (const char *at = symbol; (at = strstr(at, TASK)); at++)
        if (at == symbol || at[-1] == '_')
            last = at;
    return last && find_stage(last) ? last : NULL;
}

char *hl_task_symbol(const char *loop) {
    hl_bytes symbol = {0};
    hl_bytes_add(&symbol, TASK, strlen(TASK));
    for (; *loop; loop++) {
        if (isalnum((unsigned char)*loop))
            hl_bytes_byte(&symbol, (unsigned char)*loop);
        else
            hl_bytes_add(&symbol, "___", *loop == '.' || *loop == '_' ? 1 : *loop == '$' ? 2 : 3);
    }
    hl_bytes_byte(&symbol, 0);
    return (char *)symbol.items;
}

char *hl_task_name(const char *symbol, const char *pipeline) {
    static const char NUMBERED[] = "_par_for_task";
    const char *at = hl_task_loop(symbol), *numbered = strstr(symbol, NUMBERED);
    if (!at)
        return numbered ? hl_format("task %s", numbered + strlen(NUMBERED)) : hl_strdup(symbol);
    bool is_old = at == symbol;
    at += strlen(TASK);
    size_t length = strlen(pipeline);
    if (is_old && strncmp(at, pipeline, length) == 0 && at[length] == '_' && find_stage(at + length + 1))
        at += length + 1;
    const char *stage = find_stage(at);
    if (!stage)
        return hl_strdup(symbol);
    char *loop = hl_strdup(at), *out = loop;
    for (; *at; at++) {
        if (at[0] == '_' && at[1] == '_' && at + 1 != stage) {
            *out++ = '$';
            at++;
        } else {
            *out++ = (char)(*at == '_' && at >= stage ? '.' : *at);
        }
    }
    *out = 0;
    loop[hl_func_stem_length(loop)] = 0;
    return loop;
}

bool hl_is_entry_symbol(const char *symbol, const char *pipeline) {
    for (const char *colons; (colons = strstr(pipeline, "::"));)
        pipeline = colons + 2;
    if (strncmp(symbol, "_Z", 2) != 0)
        return strcmp(symbol, pipeline) == 0;
    char *mangled = hl_format("%zu%s", strlen(pipeline), pipeline);
    bool found = strstr(symbol, mangled);
    free(mangled);
    return found;
}

bool hl_is_wrapper_symbol(const char *symbol) {
    return hl_ends_with(symbol, "_argv") || hl_ends_with(symbol, "_metadata") ||
           (strncmp(symbol, "_Z", 2) == 0 &&
            (strstr(symbol, "_argvE") || strstr(symbol, "_argvP") || strstr(symbol, "_metadata")));
}

hl_block_name hl_block_name_read(const char *name) {
    static const char *const words[][2] = {
        [HL_BLOCK_FOR] = {"for ", "_for_"},
        [HL_BLOCK_END_FOR] = {"end for ", "_end_for_"},
        [HL_BLOCK_PRODUCE] = {"produce ", "_produce_"},
        [HL_BLOCK_CONSUME] = {"consume ", "_consume_"},
    };
    size_t digits = strspn(name, DIGITS);
    for (hl_block_kind kind = HL_BLOCK_FOR; kind <= HL_BLOCK_CONSUME && digits < 9; kind++) {
        const char *word = words[kind][digits > 0];
        if (strncmp(name + digits, word, strlen(word)) == 0)
            return (hl_block_name){kind, (int)strtol(name, NULL, 10), name + digits + strlen(word)};
    }
    return (hl_block_name){HL_BLOCK_PLAIN, 0, name};
}

static bool is_word_among(const char *word, const char *const *words) {
    size_t length = strcspn(word, ".0123456789");
    for (; *words; words++)
        if (strlen(*words) == length && memcmp(word, *words, length) == 0)
            return true;
    return false;
}

size_t hl_block_stem_length(const char *rest) {
    static const char *const added[] = {
        "",    "preheader", "lr",       "ph",    "us",     "prol",  "epil",      "peel",         "loopexit",
        "new", "split",     "backedge", "outer", "thread", "lver",  "ldist",     "orig",         "critedge",
        "i",   "sink",      "cont",     "else",  "unr",    "lcssa", "unr-lcssa", "epilog-lcssa", NULL};
    /* A loop's first variable is the user's, whatever it is called. */
    const char *stage = strstr(rest, ".s"),
               *from = stage && isdigit((unsigned char)stage[2]) ? strchr(stage + 1, '.') : NULL;
    for (const char *at = from ? from + 1 : rest; (at = strchr(at, '.')); at++) {
        size_t length = strcspn(at + 1, ".");
        if (is_word_among(at + 1, added) || memchr(at + 1, ' ', length) || (length > 9 && strstr(at, "_crit_edge")))
            return (size_t)(at - rest);
    }
    return strlen(rest);
}

bool hl_block_is_before(const char *added) {
    return strstr(added, ".preheader") || strstr(added, ".ph") || strstr(added, ".lver.check");
}
