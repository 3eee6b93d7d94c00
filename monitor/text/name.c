#include "monitor/text/name.h"

#include <string.h>

/* The length of the name less a final number that follows one of `marks`. */
static size_t stem_length(const char *name, const char *marks) {
    size_t length = strlen(name), digits = length;
    while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9')
        digits--;
    return digits > 1 && digits < length && strchr(marks, name[digits - 1]) ? digits - 1 : length;
}

static bool same_stem(const char *a, const char *b, const char *marks) {
    size_t length = stem_length(a, marks);
    return length == stem_length(b, marks) && memcmp(a, b, length) == 0;
}

size_t hl_func_stem_length(const char *name) {
    return stem_length(name, "$");
}

size_t hl_pipeline_stem_length(const char *name) {
    return stem_length(name, "$_");
}

bool hl_same_func_name(const char *a, const char *b) {
    return same_stem(a, b, "$");
}

bool hl_same_pipeline_name(const char *a, const char *b) {
    return same_stem(a, b, "$_");
}
