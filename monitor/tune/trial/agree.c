#include "monitor/tune/trial/agree.h"

#include "monitor/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { ELEMENTS_FOR_EACH_OFF_BY_ONE = 100 };

static uint64_t bits_at(const hl_trial_output *output, size_t index) {
    size_t size = hl_type_bytes(output->type);
    return hl_value_read(output->bytes + index * size, size);
}

static double value_at(const hl_trial_output *output, size_t index) {
    return hl_value_double(output->type, bits_at(output, index));
}

/* A serial sum of millions of float32s is itself off by a part in a thousand, which its parallel form is not. */
static double tolerance_for(hl_type type, hl_leeway leeway) {
    if (type.bits <= 16)
        return leeway.reassociates ? 5e-2 : 1e-2;
    if (type.bits == 32)
        return leeway.reassociates ? 1e-2 : 1e-4;
    return leeway.reassociates ? 1e-8 : 1e-10;
}

/* An element near zero is often the difference of larger numbers, and has their rounding errors. */
static double root_mean_square(const hl_trial_output *output) {
    long double sum = 0;
    for (size_t i = 0; i < output->count; i++) {
        long double value = value_at(output, i);
        sum += isfinite(value) ? value * value : 0;
    }
    return (double)sqrtl(sum / (long double)output->count);
}

static bool fail_at(const hl_trial_output *reference, const hl_trial_output *output, size_t index, hl_error *why_not) {
    return hl_fail(why_not, "element %s is %s, and not %s", hl_count_text(index).text,
                   hl_value_text(output->type, bits_at(output, index)).text,
                   hl_value_text(output->type, bits_at(reference, index)).text);
}

static bool floats_agree(const hl_trial_output *reference, const hl_trial_output *output, double tolerance,
                         hl_agreement *agreement, hl_error *why_not) {
    double typical = root_mean_square(reference), worst = 0;
    size_t worst_at = 0;
    for (size_t i = 0; i < output->count; i++) {
        double right = value_at(reference, i), got = value_at(output, i);
        if (right == got || (isnan(right) && isnan(got)))
            continue;
        double error = isfinite(right) && isfinite(got) ? fabs(got - right) / fmax(fabs(right), typical) : INFINITY;
        if (error > worst) {
            worst = error;
            worst_at = i;
        }
    }
    if (agreement->tolerance == 0 || worst / tolerance > agreement->error / agreement->tolerance) {
        agreement->error = worst;
        agreement->tolerance = tolerance;
    }
    return worst <= tolerance || fail_at(reference, output, worst_at, why_not);
}

static bool are_neighbours(hl_type type, uint64_t a, uint64_t b) {
    if (type.code == HL_INT) {
        a = (uint64_t)hl_value_signed(type, a);
        b = (uint64_t)hl_value_signed(type, b);
    }
    return a - b == 1 || b - a == 1;
}

static bool integers_agree(const hl_trial_output *reference, const hl_trial_output *output, bool uses_floats,
                           hl_agreement *agreement, hl_error *why_not) {
    size_t allowed = uses_floats ? output->count / ELEMENTS_FOR_EACH_OFF_BY_ONE : 0;
    for (size_t i = 0; i < output->count; i++) {
        uint64_t right = bits_at(reference, i), got = bits_at(output, i);
        if (right == got)
            continue;
        if (!are_neighbours(output->type, right, got) || !allowed--)
            return fail_at(reference, output, i, why_not);
        agreement->off_by_one++;
    }
    return true;
}

static bool buffers_agree(const hl_trial_output *reference, const hl_trial_output *output, hl_leeway leeway,
                          hl_agreement *agreement, hl_error *why_not) {
    if (!hl_type_equal(reference->type, output->type) || reference->count != output->count)
        return hl_fail(why_not, "its type or size is another");
    if (memcmp(reference->bytes, output->bytes, output->count * hl_type_bytes(output->type)) == 0)
        return true;
    agreement->is_exact = false;
    return hl_type_is_float(output->type)
               ? floats_agree(reference, output, tolerance_for(output->type, leeway), agreement, why_not)
               : integers_agree(reference, output, leeway.uses_floats, agreement, why_not);
}

bool hl_outputs_agree(const hl_trial_outputs *reference, const hl_trial_outputs *outputs, hl_leeway leeway,
                      hl_agreement *agreement, hl_error *why_not) {
    *agreement = (hl_agreement){.is_exact = reference->count == outputs->count};
    if (!agreement->is_exact)
        return hl_fail(why_not, "it has %zu outputs, and not %zu", outputs->count, reference->count);
    for (size_t i = 0; i < outputs->count; i++)
        if (!buffers_agree(&reference->items[i], &outputs->items[i], leeway, agreement, why_not))
            return outputs->count == 1 ? hl_fail_within(why_not, "its output differs")
                                       : hl_fail_within(why_not, "its output %zu differs", i + 1);
    return true;
}

void hl_trial_outputs_fini(hl_trial_outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        free(outputs->items[i].bytes);
    free(outputs->items);
    *outputs = (hl_trial_outputs){0};
}
