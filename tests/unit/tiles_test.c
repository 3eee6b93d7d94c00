/* Tiles: packed and borrowed planes, neighbours, and the pool. */
#include "monitor/analysis/model/tiles.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

static const uint16_t plane_bytes[] = {1, 2, 4};

static hl_tile *dense_tile(hl_tiles *tiles, int32_t x) {
    hl_tile *tile = hl_tiles_reach(tiles, (int32_t[]){x, 0}, 2).tile;
    hl_tile_make_dense(tiles, tile);
    return tile;
}

/* Rises along a row of 64 and, far enough to wrap, from row to row; another thread breaks into some rows. */
static uint64_t regular(size_t cell) {
    return cell % 64 / 16 * 6 + cell / 64 * 0x3fffff71U + (cell % 333 == 332 ? 5000 : 0);
}

static void assert_plane(const hl_tiles *tiles, const hl_tile *tile, unsigned plane, const uint8_t *wanted) {
    uint32_t room[HL_TILE_CELLS];
    size_t bytes = plane_bytes[plane];
    assert_memory_equal(hl_tile_read_all(tiles, tile, plane, room), wanted, HL_TILE_CELLS * bytes);
    for (size_t cell = 0; cell < HL_TILE_CELLS; cell++)
        assert_int_equal(hl_tile_read(tile, plane, cell, bytes), hl_value_read(wanted + cell * bytes, bytes));
}

static void a_packed_plane_is_read_in_place_and_copied_to_be_written(void **state) {
    (void)state;
    for (unsigned plane = 0; plane < HL_COUNT(plane_bytes); plane++) {
        hl_tiles tiles, other;
        hl_tiles_init(&tiles, 2, (int64_t[]){0, 0}, 6);
        memcpy(tiles.plane_bytes, plane_bytes, sizeof plane_bytes);
        hl_tiles_init(&other, 2, (int64_t[]){0, 0}, 6);
        memcpy(other.plane_bytes, plane_bytes, sizeof plane_bytes);
        size_t bytes = plane_bytes[plane];
        hl_tile *tile = dense_tile(&tiles, 0);
        uint8_t *cells = hl_tile_plane(&tiles, tile, plane);
        for (size_t cell = 0; cell < HL_TILE_CELLS; cell++)
            memcpy(cells + cell * bytes, &(uint64_t){regular(cell)}, bytes);
        hl_bytes packed = {0};
        hl_tile *saved = hl_memdup(tile, hl_tile_size(&tiles));
        saved->sizes[plane] = (uint16_t)hl_tile_pack(tile, plane, &packed);
        assert_in_range(packed.count, 1, HL_TILE_CELLS * bytes / 5);
        saved->planes[plane] = packed.items;
        saved->packed = saved->owned;
        saved->owned = 0;

        hl_tile *borrower = hl_tiles_set(&other, saved);
        assert_int_equal(other.bytes, tiles.bytes);
        assert_plane(&other, borrower, plane, cells);
        *(uint8_t *)hl_tile_plane(&other, borrower, plane) = 9;
        assert_plane(&tiles, saved, plane, cells);
        *cells = 9;
        assert_plane(&other, borrower, plane, cells);

        hl_tiles_set(&other, saved);
        hl_tiles_coarsen(&other);
        for (uint32_t cell = 1; cell < borrower->cells; cell++)
            assert_int_equal(hl_tile_read(borrower, plane, cell, bytes),
                             hl_tile_read(tile, plane, hl_tile_offset(&other, borrower, cell), bytes));

        for (uint64_t i = 0, seed = 1; i < HL_TILE_CELLS * bytes; i++)
            cells[i] = (uint8_t)test_random(&seed);
        assert_int_equal(hl_tile_pack(tile, plane, &packed), 0);
        hl_tiles_fini(&tiles);
        hl_tiles_fini(&other);
        free(saved);
        free(packed.items);
    }
}

static void the_next_tile_is_the_one_that_is_reached(void **state) {
    (void)state;
    hl_tiles tiles;
    hl_tiles_init(&tiles, 2, (int64_t[]){0, 0}, 6);
    memcpy(tiles.plane_bytes, plane_bytes, sizeof plane_bytes);
    dense_tile(&tiles, -64);
    hl_tile *right = dense_tile(&tiles, 0);
    for (int32_t y = 0; y < 4; y++) {
        if (y == 2)
            hl_tile_erase(&tiles, right);
        hl_spot next = hl_tiles_reach_next(&tiles, hl_tiles_reach(&tiles, (int32_t[]){-7, y}, 2), (int32_t[]){0, y});
        hl_spot wanted = hl_tiles_reach(&tiles, (int32_t[]){0, y}, 2);
        assert_true(next.tile == right && next.cell == wanted.cell && next.room == (y < 2 ? 64 : 1));
    }
    hl_tiles_fini(&tiles);
}

static void blocks_of_a_pool_do_not_overlap(void **state) {
    (void)state;
    enum { BLOCKS = 1000 };
    hl_pool *pool = hl_pool_new();
    uint8_t *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS];
    for (uint64_t round = 0, seed = 1; round < UINT64_C(6) * BLOCKS; round++) {
        bool is_last = round >= UINT64_C(5) * BLOCKS;
        size_t i = is_last ? round % BLOCKS : test_random(&seed) % BLOCKS;
        if (blocks[i]) {
            assert_true(blocks[i][0] == (uint8_t)i && memcmp(blocks[i], blocks[i] + 1, sizes[i] - 1) == 0);
            hl_pool_give(pool, blocks[i], sizes[i]);
        }
        sizes[i] = test_random(&seed) % (UINT64_C(1) << round % 17) + 1;
        blocks[i] = is_last ? NULL : memset(hl_pool_take(pool, sizes[i]), (uint8_t)i, sizes[i]);
    }
    hl_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_plane_is_read_in_place_and_copied_to_be_written),
        cmocka_unit_test(the_next_tile_is_the_one_that_is_reached),
        cmocka_unit_test(blocks_of_a_pool_do_not_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
