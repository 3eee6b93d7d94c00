#include "monitor/analysis/advice/stored.h"
#include "monitor/pipeline/profile/profile.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    hl_profile profile;
    hl_error error;
    if (!hl_profile_parse(&profile, (const char *)bytes, size, &error))
        return 0;
    for (size_t p = 0; p < profile.pipelines.count; p++) {
        const hl_profile_pipeline *pipeline = &profile.pipelines.items[p];
        for (size_t i = 0; i < pipeline->entries.count; i++) {
            const hl_profile_entry *entry = &pipeline->entries.items[i];
            if (!entry->name || entry->parent >= (int)i || !isfinite(entry->nested_time) ||
                !isfinite(entry->cost.threads))
                abort();
        }
    }
    hl_advice advice = {0};
    if (profile.findings)
        hl_advice_restore(&advice, profile.findings);
    hl_advice_shorten(&advice);
    hl_advice_fini(&advice);
    hl_profile_fini(&profile);
    return 0;
}
