#include "tests/unit/support/loop_body.h"

#include "proto/base/alloc.h"
#include "tests/unit/support/test.h"

loop_body loop_body_random(uint64_t *seed) {
    static const uint16_t lanes[] = {1, 1, 1, 2, 4, 8, BODY_MAX_LANES};
    static const char *const funcs[] = {"f", "g", "input", "a_name_that_is_longer_than_any_vector_register"};
    loop_body body = {.lanes = lanes[test_random(seed) % HL_COUNT(lanes)]};
    body.bits = (uint8_t)(8 << test_random(seed) % 4);
    body.rounds = 1 + (uint32_t)(test_random(seed) % 100);
    body.site_count = 1 + (uint32_t)(test_random(seed) % 6);
    for (body_site *site = body.sites; site < body.sites + body.site_count; site++) {
        site->kind = (hl_kind)(test_random(seed) % 2);
        site->func = funcs[test_random(seed) % HL_COUNT(funcs)];
        site->index = test_random(seed) % 2 ? PLAIN : (body_index)(test_random(seed) % BODY_INDEX_COUNT);
        site->offset =
            site->index == PLAIN && test_random(seed) % 8 == 0 ? INT32_MAX - 20 : (int32_t)(test_random(seed) % 3) - 1;
    }
    return body;
}

static int32_t index_of(const loop_body *body, const body_site *site, uint32_t round, uint32_t lane, uint64_t noise) {
    int32_t x = (int32_t)(round * body->lanes + lane + (uint32_t)site->offset);
    switch (site->index) {
    case CLAMPED:
        return HL_MIN(HL_MAX(x, 0), (int32_t)(body->rounds * body->lanes) - 1);
    case HALVED:
        return x >> 1;
    case LOOKED_UP:
        return (int32_t)(noise >> 8 * (lane % 8) & 255);
    case JUMPING: /* The lanes have a stride, which changes now and then. */
        return (int32_t)((noise & 255) + lane * (noise >> 8 & 31 ? 1 : 2));
    default:
        return x;
    }
}

void loop_body_access(const loop_body *body, uint64_t number, body_access *access) {
    const body_site *site = &body->sites[number % body->site_count];
    uint64_t round = number / body->site_count, seed = number, noise = test_random(&seed);
    for (uint32_t lane = 0; lane < body->lanes; lane++) {
        access->coords[lane] = index_of(body, site, (uint32_t)(round % body->rounds), lane, noise);
        access->coords[body->lanes + lane] = (int32_t)(round / body->rounds);
        access->values[lane] = test_random(&seed);
    }
    access->func = site->func;
    access->event = (hl_event){.kind = (uint8_t)site->kind,
                               .type = {HL_UINT, body->bits},
                               .lanes = body->lanes,
                               .dims = BODY_DIMS,
                               .coords = access->coords,
                               .value = access->values};
}
