#include "monitor/rerun/outputs.h"

#include "monitor/tune/trial/agree.h"
#include "proto/ring/outputs.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct output {
    hl_saved_output about;
    hl_trial_output elements;
    bool is_paired;
} output;

typedef struct output_file {
    char *bytes;
    size_t size;
    HL_ARRAY(output) outputs;
} output_file;

/* Reading them would take several times as long as comparing them. */
static bool map_file(output_file *file, const char *path, hl_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return hl_fail_errno(error, "cannot read %s", path);
    off_t size = lseek(descriptor, 0, SEEK_END);
    void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    bool ok = bytes != MAP_FAILED || hl_fail_errno(error, "cannot read %s", path);
    close(descriptor);
    if (ok && bytes)
        *file = (output_file){.bytes = bytes, .size = (size_t)size};
    return ok;
}

static bool read_outputs(output_file *file, const char *path, hl_error *error) {
    if (access(path, F_OK) != 0)
        return hl_fail(error, "hlive did not see the pipeline's arguments, as in a program that is static or stripped");
    if (!map_file(file, path, error))
        return false;
    size_t at = 0;
    for (output one = {0}; file->size - at >= sizeof one.about;) {
        memcpy(&one.about, file->bytes + at, sizeof one.about);
        one.about.name[sizeof one.about.name - 1] = 0;
        hl_type type = one.about.type;
        size_t size = hl_type_is_valid(type) ? hl_type_bytes(type) : 0;
        if (!size || one.about.saved > (file->size - at - sizeof one.about) / size)
            break;
        one.elements = (hl_trial_output){type, one.about.saved, file->bytes + at + sizeof one.about};
        at += sizeof one.about + one.about.saved * size;
        HL_PUSH(file->outputs, one);
    }
    return (at && at == file->size) || hl_fail(error, "the program could not save its outputs; is the disk full?");
}

/* Threads may run pipelines in any order, and a Func may be renamed. There must be one left. */
static output *partner_of(const output *wanted, const output_file *among) {
    output *found = NULL;
    for (size_t i = among->outputs.count; i--;) {
        output *one = &among->outputs.items[i];
        bool has_namesake = found && strcmp(found->about.name, wanted->about.name) == 0;
        if (!one->is_paired && (!has_namesake || strcmp(one->about.name, wanted->about.name) == 0))
            found = one;
    }
    return found;
}

static bool have_same_bounds(const hl_saved_output *a, const hl_saved_output *b) {
    return a->dims == b->dims && a->count == b->count && memcmp(a->min, b->min, sizeof a->min) == 0 &&
           memcmp(a->extent, b->extent, sizeof a->extent) == 0;
}

static uint64_t bits_at(const hl_trial_output *elements, size_t index) {
    size_t size = hl_type_bytes(elements->type);
    return hl_value_read(elements->bytes + index * size, size);
}

static void describe_difference(const hl_saved_output *about, const hl_trial_output sides[2], hl_error *note) {
    size_t count = 0, worst = 0;
    double greatest = -1;
    for (size_t i = 0; i < sides->count; i++) {
        uint64_t a = bits_at(&sides[0], i), b = bits_at(&sides[1], i);
        if (a == b)
            continue;
        double gap = fabs(hl_value_double(about->type, a) - hl_value_double(about->type, b));
        gap = isnan(gap) ? INFINITY : gap;
        worst = gap > greatest ? i : worst;
        greatest = fmax(greatest, gap);
        count++;
    }
    char *element = hl_format("%s(", about->name);
    for (size_t d = 0, rest = worst; d < (size_t)about->dims && d < HL_MAX_DIMS && about->extent[d] > 0; d++) {
        hl_append(&element, "%s%jd", d ? ", " : "", about->min[d] + (intmax_t)(rest % (size_t)about->extent[d]));
        rest /= (size_t)about->extent[d];
    }
    hl_fail(note, "%s of %s elements differ; at worst, %s) is %s and not %s", hl_count_text(count).text,
            hl_count_text(sides->count).text, element, hl_value_text(about->type, bits_at(&sides[1], worst)).text,
            hl_value_text(about->type, bits_at(&sides[0], worst)).text);
    free(element);
}

static hl_output_verdict compare_one(const output *first, const output *latest, hl_error *note) {
    const char *name = latest->about.name;
    if (!hl_type_equal(first->about.type, latest->about.type) || !have_same_bounds(&first->about, &latest->about)) {
        hl_fail(note, "%s has another type or other bounds", name);
        return HL_OUTPUT_DIFFERS;
    }
    hl_trial_output sides[] = {first->elements, latest->elements};
    sides[0].count = sides[1].count = HL_MIN(sides[0].count, sides[1].count);
    if (!sides[0].count && latest->about.count) {
        hl_fail(note, "%s was still on a GPU when its pipeline returned", name);
        return HL_OUTPUT_UNKNOWN;
    }
    hl_agreement agreement;
    if (!hl_outputs_agree(&(hl_trial_outputs){sides, 1, 1}, &(hl_trial_outputs){sides + 1, 1, 1},
                          (hl_leeway){.uses_floats = true}, &agreement, note)) {
        describe_difference(&latest->about, sides, note);
        return HL_OUTPUT_DIFFERS;
    }
    if (agreement.off_by_one)
        hl_fail(note, "%s of the %s elements of %s are off by one", hl_count_text(agreement.off_by_one).text,
                hl_count_text(sides[0].count).text, name);
    else if (!agreement.is_exact)
        hl_fail(note, "%s is rounded differently, with a relative error of at most %.1g", name, agreement.error);
    return agreement.is_exact ? HL_OUTPUT_SAME : HL_OUTPUT_CLOSE;
}

static hl_output_verdict compare(const output_file *first, const output_file *latest, hl_error *note) {
    static const int gravity[] = {[HL_OUTPUT_CLOSE] = 1, [HL_OUTPUT_UNKNOWN] = 2, [HL_OUTPUT_DIFFERS] = 3};
    if (first->outputs.count != latest->outputs.count) {
        hl_fail(note, "the program has %zu outputs, and not %zu", latest->outputs.count, first->outputs.count);
        return HL_OUTPUT_DIFFERS;
    }
    hl_output_verdict worst = HL_OUTPUT_SAME;
    for (size_t i = 0; i < latest->outputs.count; i++) {
        output *partner = partner_of(&latest->outputs.items[i], first);
        hl_error own = {""};
        hl_output_verdict verdict = compare_one(partner, &latest->outputs.items[i], &own);
        partner->is_paired = true;
        if (gravity[verdict] > gravity[worst]) {
            worst = verdict;
            *note = own;
        }
    }
    return worst;
}

void hl_judge_outputs(hl_version *version, const char *first, uint64_t limit) {
    char *own = hl_version_path(version, HL_OUTPUTS_FILE);
    output_file files[2] = {{0}, {0}};
    hl_error note = {""};
    if (!read_outputs(&files[1], own, &note))
        version->output = HL_OUTPUT_UNKNOWN;
    else if (access(first, F_OK) != 0)
        version->output = HL_OUTPUT_FIRST;
    else
        version->output = read_outputs(&files[0], first, &note) ? compare(files, files + 1, &note) : HL_OUTPUT_UNKNOWN;
    if (*note.message)
        version->output_note = hl_strdup(note.message);
    if (files[1].size >= limit && version->output != HL_OUTPUT_DIFFERS) {
        free(version->output_note);
        version->output_note = hl_format("%s%sonly the first %s of the outputs are compared", note.message,
                                         *note.message ? "; " : "", hl_bytes_text((double)limit).text);
    }
    for (int i = 0; i < 2; i++) {
        if (files[i].bytes)
            munmap(files[i].bytes, files[i].size);
        free(files[i].outputs.items);
    }
    free(own);
}
