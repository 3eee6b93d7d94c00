#include "proto/trace/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The length of the glob at `at`; 0 at the end of the list. */
static size_t glob_length(const hl_filter *filter, size_t at) {
    return at < sizeof filter->globs ? strnlen(filter->globs + at, sizeof filter->globs - at) : 0;
}

bool hl_filter_add_func(hl_filter *filter, const char *glob, hl_error *error) {
    size_t at = 0, size = strlen(glob) + 1;
    for (size_t length; (length = glob_length(filter, at));)
        at += length + 1;
    if (size == 1)
        return hl_fail(error, "--func needs a name or a pattern, such as 'blur_*'");
    if (at + size >= sizeof filter->globs)
        return hl_fail(error, "the --func patterns take more than %d bytes, which is the limit", HL_FILTER_GLOB_BYTES);
    memcpy(filter->globs + at, glob, size);
    return true;
}

/* Leaves `*bound` alone if the text has no number here. */
static void read_bound(const char **text, long long *bound) {
    char *end;
    long long number = strtoll(*text, &end, 10);
    if (end != *text)
        *bound = number;
    *text = end;
}

bool hl_filter_set_region(hl_filter *filter, const char *text, hl_error *error) {
    hl_region region = {0};
    const char *at = text;
    do {
        long long low = INT32_MIN, high = INT32_MAX + 1LL;
        read_bound(&at, &low);
        bool colon = *at == ':';
        at += colon;
        read_bound(&at, &high);
        if (!colon || (*at && *at != ','))
            return hl_fail(error, "--region must look like 0:64,16:32, not '%s'", text);
        if (low < INT32_MIN || high > INT32_MAX + 1LL)
            return hl_fail(error, "--region '%s' lies beyond 32-bit coordinates", text);
        if (low >= high)
            return hl_fail(error, "--region '%s' is empty: each range stops before its second number", text);
        if (region.dims == HL_MAX_DIMS)
            return hl_fail(error, "--region has more than %d dimensions, which is the limit", HL_MAX_DIMS);
        region.first[region.dims] = (int32_t)low;
        region.last[region.dims++] = (int32_t)(high - 1);
    } while (*at++);
    filter->region = region;
    return true;
}

void hl_filter_describe(const hl_filter *filter, char text[HL_FILTER_TEXT_BYTES]) {
    _Static_assert(HL_FILTER_TEXT_BYTES > HL_FILTER_GLOB_BYTES / 2 * 9 + HL_MAX_DIMS * 34, "the longest must fit");
    char *end = text;
    *end = 0;
    for (size_t at = 0, length; (length = glob_length(filter, at)); at += length + 1)
        end += sprintf(end, "%s--func %.*s", end == text ? "" : " ", (int)length, filter->globs + at);
    const hl_region *region = &filter->region;
    for (uint32_t d = 0; d < region->dims && d < HL_MAX_DIMS; d++) {
        end += sprintf(end, "%s", d ? "," : end == text ? "--region " : " --region ");
        if (region->first[d] != INT32_MIN)
            end += sprintf(end, "%d", region->first[d]);
        end += region->last[d] == INT32_MAX ? sprintf(end, ":") : sprintf(end, ":%d", region->last[d] + 1);
    }
}

/* If the glob's first item matches the letter, returns the rest of the glob. fnmatch may allocate. */
static const char *match_letter(const char *glob, const char *end, char letter) {
    const char *close = *glob == '[' && end - glob > 2 ? memchr(glob + 2, ']', (size_t)(end - glob - 2)) : NULL;
    if (!close)
        return *glob == '?' || *glob == letter ? glob + 1 : NULL;
    bool negated = glob[1] == '!' || glob[1] == '^', found = false;
    for (const char *at = glob + 1 + negated; at < close; at++) {
        char low = *at;
        if (at + 2 < close && at[1] == '-')
            at += 2;
        found |= letter >= low && letter <= *at;
    }
    return found != negated ? close + 1 : NULL;
}

static bool matches(const char *glob, const char *end, const char *name, const char *name_end) {
    const char *after_star = NULL, *retry = NULL, *rest;
    while (name < name_end) {
        if (glob < end && *glob == '*') {
            after_star = ++glob;
            retry = name;
        } else if (glob < end && (rest = match_letter(glob, end, *name))) {
            glob = rest;
            name++;
        } else if (after_star) {
            glob = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    while (glob < end && *glob == '*')
        glob++;
    return glob == end;
}

bool hl_filter_keeps_func(const hl_filter *filter, const char *name) {
    if (!filter->globs[0])
        return true;
    const char *end = name + strlen(name), *suffix = strrchr(name, '$');
    if (suffix && suffix + 1 + strspn(suffix + 1, "0123456789") != end)
        suffix = NULL;
    for (size_t at = 0, length; (length = glob_length(filter, at)); at += length + 1) {
        const char *glob = filter->globs + at;
        if (matches(glob, glob + length, name, end) || (suffix && matches(glob, glob + length, name, suffix)))
            return true;
    }
    return false;
}

bool hl_filter_is_empty(const hl_filter *filter) {
    return !filter->globs[0] && !filter->region.dims;
}

static bool has_glob(const hl_filter *filter, const char *glob, size_t size) {
    for (size_t at = 0, length; (length = glob_length(filter, at)); at += length + 1)
        if (length == size && memcmp(filter->globs + at, glob, size) == 0)
            return true;
    return false;
}

static bool has_globs(const hl_filter *filter, const hl_filter *other) {
    for (size_t at = 0, length; (length = glob_length(other, at)); at += length + 1)
        if (!has_glob(filter, other->globs + at, length))
            return false;
    return true;
}

bool hl_filter_same(const hl_filter *a, const hl_filter *b) {
    bool same = has_globs(a, b) && has_globs(b, a) && a->region.dims == b->region.dims;
    for (uint32_t d = 0; same && d < a->region.dims && d < HL_MAX_DIMS; d++)
        same = a->region.first[d] == b->region.first[d] && a->region.last[d] == b->region.last[d];
    return same;
}

void hl_filter_widen(hl_filter *filter, const hl_filter *other) {
    bool by_name = filter->globs[0] && other->globs[0];
    for (size_t at = 0, length; by_name && (length = glob_length(other, at)); at += length + 1) {
        hl_error too_many;
        by_name = at + length < sizeof other->globs && (has_glob(filter, other->globs + at, length) ||
                                                        hl_filter_add_func(filter, other->globs + at, &too_many));
    }
    if (!by_name)
        memset(filter->globs, 0, sizeof filter->globs);
    hl_region *region = &filter->region;
    region->dims = region->dims < other->region.dims ? region->dims : other->region.dims;
    for (uint32_t d = 0; d < region->dims && d < HL_MAX_DIMS; d++) {
        region->first[d] = region->first[d] < other->region.first[d] ? region->first[d] : other->region.first[d];
        region->last[d] = region->last[d] > other->region.last[d] ? region->last[d] : other->region.last[d];
    }
}

bool hl_filter_keeps(const hl_filter *filter, const char *name, const hl_event *access) {
    return hl_filter_keeps_func(filter, name) && hl_region_keeps_access(&filter->region, access);
}

bool hl_region_keeps_access(const hl_region *region, const hl_event *access) {
    int32_t coords[HL_MAX_DIMS];
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        for (unsigned dim = 0; dim < access->dims; dim++)
            coords[dim] = hl_event_coord(access, dim, lane);
        if (hl_region_keeps(region, coords, access->dims, 1, 1))
            return true;
    }
    return false;
}
