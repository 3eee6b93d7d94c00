/* The least and greatest value of a part, and its stores of NaN and infinity. Values are compared as keys (func.h). */
#include "monitor/analysis/model/inner.h"
#include "proto/base/dispatch.h"

/* The least key and the greatest, as a range's start and end. */
#define DEFINE_EXTREMES(type, signed_type)                                                                             \
    HL_INLINE hl_range extremes_##type(const hl_part *part, const void *values, size_t count) {                        \
        typedef type unaligned __attribute__((aligned(1), may_alias));                                                 \
        type flip = (type)part->flip, negate = (type)part->negate, low = (type)UINT64_MAX, high = 0;                   \
        for (size_t i = 0; i < count; i++) {                                                                           \
            type bits = ((const unaligned *)values)[i];                                                                \
            type key = bits ^ flip ^ (negate & (type)((signed_type)bits >> (8 * sizeof bits - 1)));                    \
            low = HL_MIN(low, key);                                                                                    \
            high = HL_MAX(high, key);                                                                                  \
        }                                                                                                              \
        return (hl_range){low, high};                                                                                  \
    }
DEFINE_EXTREMES(uint8_t, int8_t)
DEFINE_EXTREMES(uint16_t, int16_t)
DEFINE_EXTREMES(uint32_t, int32_t)
DEFINE_EXTREMES(uint64_t, int64_t)

HL_INLINE hl_range extremes_body(const hl_part *part, const void *values, size_t count) {
    size_t size = hl_type_bytes(part->type);
    return size == 1   ? extremes_uint8_t(part, values, count)
           : size == 2 ? extremes_uint16_t(part, values, count)
           : size == 4 ? extremes_uint32_t(part, values, count)
                       : extremes_uint64_t(part, values, count);
}
HL_DISPATCHED(hl_range, extremes, return, (const hl_part *part, const void *values, size_t count),
              (part, values, count))

static bool is_finite(const hl_part *part, uint64_t key) {
    uint64_t bits = hl_part_sample(part, key).bits;
    return !hl_value_is_nan(part->type, bits) && !hl_value_is_inf(part->type, bits);
}

/* NaN and infinity sort outside all finite values, so the extremes show whether there are any. */
static HL_NOINLINE void widen(const hl_target *target, const uint8_t *values, size_t count, hl_range keys) {
    hl_part *part = target->part;
    size_t size = hl_type_bytes(part->type);
    if (is_finite(part, keys.start) && is_finite(part, keys.end)) {
        part->low = HL_MIN(part->low, keys.start);
        part->high = HL_MAX(part->high, keys.end);
    } else if (count > 1) {
        for (size_t i = 0; i < count; i++)
            hl_target_take_values(target, values + i * size, 1);
    } else if (target->store) {
        bool is_nan = hl_value_is_nan(part->type, hl_value_read(values, size));
        target->func->figures.nan_stores += is_nan;
        target->func->figures.inf_stores += !is_nan;
    }
}

void hl_target_take_values(const hl_target *target, const void *values, size_t count) {
    const hl_part *part = target->part;
    hl_range keys = count == 1 ? extremes_body(part, values, 1) : extremes(part, values, count);
    if (HL_UNLIKELY(keys.start < part->low || keys.end > part->high))
        widen(target, values, count, keys);
}
