/* The fixtures are of one pipeline, which tests/fixtures/code/make.py defines. */
#include "monitor/pipeline/code/align.h"
#include "monitor/pipeline/code/code_map.h"
#include "tests/unit/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static const char *const X86_FIXTURES[] = {"aot14", "jit21"};

static hl_code *load(const char *name) {
    enum { ROOM = 1 << 20 };
    char *path = hl_format(FIXTURES "/code/%s.gz", name), *text = hl_alloc(ROOM, 1), *rest = text;
    gzFile file = gzopen(path, "r");
    assert_non_null(file);
    assert_in_range(gzread(file, text, ROOM), 1, ROOM - 1);
    gzclose(file);
    hl_code *code = hl_alloc(1, sizeof *code);
    for (int section = HL_CODE_PIPELINE; section <= HL_CODE_LISTING; section++)
        code->sections[section] = hl_strdup(strsep(&rest, "\f"));
    free(text);
    free(path);
    return code;
}

/* Takes over the text. */
static hl_code *with(hl_code *code, hl_code_section section, char *text) {
    free(code->sections[section]);
    code->sections[section] = text;
    return code;
}

static hl_code *replaced(hl_code *code, hl_code_section section, const char *old, const char *new) {
    hl_bytes text = {0};
    const char *rest = code->sections[section];
    assert_non_null(strstr(rest, old));
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old)) {
        hl_bytes_add(&text, rest, (size_t)(at - rest));
        hl_bytes_add(&text, new, strlen(new));
    }
    hl_bytes_add(&text, rest, strlen(rest) + 1);
    return with(code, section, (char *)text.items);
}

static hl_code *made_of(const char *bytes, const char *symbols, const char *stmt) {
    hl_code *code = with(hl_alloc(1, sizeof *code), HL_CODE_PIPELINE, hl_strdup("p"));
    with(with(code, HL_CODE_MACHINE, hl_strdup("x86-64")), HL_CODE_BYTES, hl_strdup(bytes));
    return with(with(code, HL_CODE_SYMBOLS, hl_strdup(symbols)), HL_CODE_STMT, hl_strdup(stmt));
}

/* The next instruction from `at` on whose text holds that, or -1. */
static int find_text(const hl_code_map *map, int at, const char *part) {
    for (; at < (int)map->instructions.count; at++) {
        char *text = hl_code_map_disassemble(map, at);
        bool found = strstr(text, part);
        free(text);
        if (found)
            return at;
    }
    return -1;
}

/* Asserts that each such instruction is in a place of that name, and gives the last's. */
static const hl_place *place_of(const hl_code_map *map, const char *mnemonic, const char *name) {
    int place = -1;
    for (int i = -1; (i = find_text(map, i + 1, mnemonic)) >= 0;) {
        place = map->instructions.items[i].place;
        assert_true(place >= 0);
        assert_string_equal(map->places.items[place].name, name);
    }
    assert_true(place >= 0);
    return &map->places.items[place];
}

static void assert_first_line_has(const hl_code_map *map, const hl_place *place, const char *part) {
    assert_non_null(strstr(map->stmt.lines.items[place->line + 1].text, part));
}

static void assert_text(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void assert_only_note(const hl_code_map *map, const char *part) {
    assert_int_equal(map->notes.count, 1);
    assert_non_null(strstr(map->notes.items[0], part));
}

/* "in:image f(image) out:g(f)", with "=" before the Func that one is merged into. */
static char *graph_of(const hl_code_map *map) {
    char *text = hl_strdup("");
    for (size_t i = 0; i < map->funcs.count; i++) {
        const hl_code_func *func = &map->funcs.items[i];
        hl_append(&text, "%s%s%s", i ? " " : "", (const char *[]){"", "in:", "out:"}[func->role], func->name);
        for (size_t j = 0; j < func->producers.count; j++)
            hl_append(&text, "%s%s%s", j ? "," : "(", map->funcs.items[func->producers.items[j]].name,
                      j + 1 < func->producers.count ? "" : ")");
        if (func->merged_into >= 0)
            hl_append(&text, "=%s", map->funcs.items[func->merged_into].name);
    }
    return text;
}

static void assert_loops(const hl_code_map *map) {
    assert_int_equal(map->detail, HL_KNOWS_LOOPS);
    assert_int_equal(map->notes.count, 0);
    assert_int_equal(place_of(map, "vroundps", "pair.s0.x.x")->stage, 0);
    assert_int_equal(place_of(map, "vmaxps", "total.s1.r$x")->stage, 1);
    assert_int_equal(place_of(map, "vsqrtps", "small")->kind, HL_STMT_PRODUCE);
    /* The two specializations have loops of one name. */
    assert_first_line_has(map, place_of(map, "vminps", "out.s0.y.rebased"), "= min(");
    assert_first_line_has(map, place_of(map, "vdivps", "out.s0.y.rebased"), "]/pair.1[");
}

static void each_operation_is_in_its_own_loop(void **state) {
    (void)state;
    for (size_t f = 0; f < HL_COUNT(X86_FIXTURES); f++) {
        hl_code_map *map = hl_code_map_new(load(X86_FIXTURES[f]));
        assert_loops(map);
        assert_text(graph_of(map), "in:image pair(image) total(pair) small(total) out:out(small,pair)");
        for (int i = 0; i < (int)map->instructions.count; i++) {
            const hl_instruction *instruction = &map->instructions.items[i];
            assert_true(instruction->place >= 0);
            assert_int_equal(hl_code_map_find(map, instruction->address + instruction->size - 1), i);
        }
        assert_int_equal(hl_code_map_find(map, map->instructions.items[0].address - 1), -1);
        hl_code_map_free(map);
    }
}

static void stripped_code_and_other_spellings_give_the_same(void **state) {
    (void)state;
    hl_code *codes[] = {with(load("aot14"), HL_CODE_SYMBOLS, NULL),
                        replaced(replaced(load("aot14"), HL_CODE_LISTING, "\n", "\r\n"), HL_CODE_STMT, "\n", "\r\n"),
                        replaced(load("jit21"), HL_CODE_LISTING, "\t", "    "),
                        replaced(load("aot14"), HL_CODE_LISTING, "vsqrtps", "vfuture"),
                        /* As compile_to_lowered_stmt names them. */
                        replaced(load("aot14"), HL_CODE_STMT, "out_par_for", "other_par_for")};
    for (size_t i = 0; i < HL_COUNT(codes); i++) {
        hl_code_map *map = hl_code_map_new(codes[i]);
        assert_loops(map);
        hl_code_map_free(map);
    }
}

static void a_jit_task_that_opens_unlike_its_listing_has_a_place_from_its_first_byte(void **state) {
    (void)state;
    hl_code_map *map = hl_code_map_new(replaced(load("jit21"), HL_CODE_LISTING, "%entry\n\tmovslq\t", "%entry\n# "));
    assert_loops(map);
    for (size_t i = 0; i < map->instructions.count; i++)
        assert_true(map->instructions.items[i].place >= 0);
    hl_code_map_free(map);
}

static void allocations_have_their_funcs(void **state) {
    (void)state;
    for (size_t f = 0; f < HL_COUNT(X86_FIXTURES); f++) {
        hl_code_map *map = hl_code_map_new(load(X86_FIXTURES[f]));
        hl_code_map *unlisted = hl_code_map_new(with(load(X86_FIXTURES[f]), HL_CODE_LISTING, NULL));
        char *funcs = hl_strdup("");
        for (int i = -1; (i = find_text(map, i + 1, "# halide_malloc")) >= 0;) {
            uint64_t caller = map->instructions.items[i].address + map->instructions.items[i].size;
            int func = hl_code_map_allocated(map, caller);
            assert_true(func >= 0);
            hl_append(&funcs, " %s", map->funcs.items[func].name);
            /* Nothing but a listing tells which of the JIT's calls through registers are alike. */
            assert_int_equal(hl_code_map_allocated(unlisted, caller), f == 0 ? func : -1);
        }
        assert_text(funcs, " pair pair total");
        hl_code_map_free(map);
        hl_code_map_free(unlisted);
    }
}

static void without_a_listing_tasks_have_places(void **state) {
    (void)state;
    for (size_t f = 0; f < HL_COUNT(X86_FIXTURES); f++) {
        hl_code_map *map = hl_code_map_new(with(load(X86_FIXTURES[f]), HL_CODE_LISTING, NULL));
        assert_int_equal(map->detail, HL_KNOWS_SYMBOLS);
        assert_int_equal(place_of(map, "vroundps", "pair.s0.y.rebased")->kind, HL_STMT_PARALLEL);
        assert_true(place_of(map, "vminps", "out.s0.x.xo") < place_of(map, "vdivps", "out.s0.x.xo"));
        assert_int_equal(place_of(map, "vmaxps", "out")->kind, HL_STMT_PIPELINE);
        assert_text(graph_of(map), "in:image pair(image) total(pair) small(total)=out out:out(small,pair)");
        hl_code_map_free(map);
    }
}

static void without_a_statement_the_listing_gives_loops(void **state) {
    (void)state;
    for (size_t f = 0; f < HL_COUNT(X86_FIXTURES); f++) {
        hl_code_map *map = hl_code_map_new(with(load(X86_FIXTURES[f]), HL_CODE_STMT, NULL));
        const hl_place *inner = place_of(map, "vmaxps", "total.s1.r$x");
        assert_string_equal(map->places.items[inner->outer].name, "total.s1.x.x");
        assert_string_equal(map->funcs.items[inner->func].name, "total");
        assert_int_equal(inner->line, -1);
        assert_string_equal(map->places.items[place_of(map, "vdivps", "out.s0.y.rebased")->outer].name, "out.s0.x.xo");
        hl_code_map_free(map);
    }
}

static void symbols_alone_name_tasks(void **state) {
    (void)state;
    static const char *const names[][3] = {
        {"p_par_for_blur_y__1_s2_y_yo", "blur_y$1.s2.y.yo", "p"},
        {"p_par_for_blur_y__1_s2_y_yo_par_for_f_s0_c__1", "f.s0.c", "blur_y$1.s2.y.yo"},
        {"par_for_p_g_s0_y", "g.s0.y", "p"},
        {"p_par_for_task1", "task 1", "p"},
        {"p_fork_0", "p_fork_0", "p"},
    };
    char *symbols = hl_strdup("5 1 p\n6 1 p_argv\n");
    for (size_t i = 0; i < HL_COUNT(names); i++)
        hl_append(&symbols, "%zu 1 %s\n", i, names[i][0]);
    hl_code_map *map = hl_code_map_new(made_of("0 c3c3c3c3c3c3c3c3", symbols, ""));
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        const hl_place *place = &map->places.items[map->instructions.items[i].place];
        assert_string_equal(place->name, names[i][1]);
        assert_string_equal(map->places.items[place->outer].name, names[i][2]);
    }
    assert_int_equal(map->places.items[map->instructions.items[0].place].stage, 2);
    assert_text(graph_of(map), "blur_y$1 f g");
    assert_int_equal(map->instructions.items[6].place, 0);
    assert_int_equal(map->instructions.items[7].place, -1);
    hl_code_map_free(map);
    free(symbols);
}

static void a_listing_of_other_code_is_refused(void **state) {
    (void)state;
    hl_code *jit = load("jit21"), *aot = load("aot14");
    hl_code *codes[] = {
        replaced(load("aot14"), HL_CODE_LISTING, "vdivps", "vmulps"),
        replaced(load("aot14"), HL_CODE_LISTING, "%ymm", "%xmm"),
        replaced(load("aot14"), HL_CODE_LISTING, "out_par_for_pair_s0_y", "out_par_for_pair_s0_x"),
        with(load("aot14"), HL_CODE_LISTING, hl_strdup(jit->sections[HL_CODE_LISTING])),
        with(load("jit21"), HL_CODE_LISTING, hl_strdup(aot->sections[HL_CODE_LISTING])),
        with(load("aot14"), HL_CODE_LISTING, hl_format("%.9000s", aot->sections[HL_CODE_LISTING])),
        with(load("aot14"), HL_CODE_LISTING, hl_strdup("int main() {}")),
    };
    for (size_t i = 0; i < HL_COUNT(codes); i++) {
        hl_code_map *map = hl_code_map_new(codes[i]);
        assert_only_note(map, "listing of out is not of the code that ran");
        assert_int_equal(map->detail, HL_KNOWS_SYMBOLS);
        place_of(map, "vroundps", "pair.s0.y.rebased");
        hl_code_map_free(map);
    }
    hl_code_free(jit);
    hl_code_free(aot);
}

static void a_statement_of_other_code_is_refused(void **state) {
    (void)state;
    static const char *const edits[][2] = {
        {"total.s1.r$x", "total.s1.q$x"}, {"pair.s0.x.x", "pair.s0.x"}, {"s0_x_xo", "s0_x_u"}};
    for (size_t i = 0; i < HL_COUNT(edits); i++) {
        hl_code_map *map = hl_code_map_new(replaced(load("aot14"), HL_CODE_STMT, edits[i][0], edits[i][1]));
        assert_only_note(map, ".stmt of out is not of the code that ran");
        assert_int_equal(map->stmt.lines.count, 0);
        place_of(map, "vmaxps", "total.s1.r$x");
        hl_code_map_free(map);
    }
}

static const char FUSED[] = "func p (image, b) {\n"
                            "allocate a[float32 * n]\n"
                            "produce b {\n"
                            " produce a {\n"
                            "  for (a.s0.fused.x, 0, n) {\n"
                            "   a[x] = 1.0f\n"
                            "   let t = image[x]\n"
                            "   b[x] = t*t\n"
                            "  }\n"
                            " }\n"
                            "}\n"
                            "}\n";

static hl_code_map *with_lines(const char *lines) {
    return hl_code_map_new(with(made_of("10 ffd090909090c3", "10 7 p", FUSED), HL_CODE_LINES, hl_strdup(lines)));
}

static void dwarf_gives_exact_lines(void **state) {
    (void)state;
    hl_code_map *map = with_lines("10 2\n12 6\n13 8\n14 0\n15 5\n16 1\n");
    static const struct {
        const char *place;
        int line;
    } expected[] = {{"p", 1}, {"a.s0.fused.x", 5}, {"b", 7}, {"b", 7}, {"a.s0.fused.x", 4}, {"p", 0}};
    assert_int_equal(map->detail, HL_KNOWS_LINES);
    for (size_t i = 0; i < HL_COUNT(expected); i++) {
        assert_string_equal(map->places.items[map->instructions.items[i].place].name, expected[i].place);
        assert_int_equal(map->instructions.items[i].line, expected[i].line);
    }
    assert_text(graph_of(map), "in:image out:b(image) a");
    assert_string_equal(map->funcs.items[hl_code_map_allocated(map, 0x12)].name, "a");
    hl_code_map_free(map);

    static const char *const wrong[][2] = {
        {"10 13", "they name line 13"}, {"12 1\n10 1", "row 2 is damaged"}, {"99 1", "none is of"}};
    for (size_t i = 0; i < HL_COUNT(wrong); i++) {
        map = with_lines(wrong[i][0]);
        assert_only_note(map, wrong[i][1]);
        assert_int_equal(map->detail, HL_KNOWS_SYMBOLS);
        hl_code_map_free(map);
    }
}

static void graphs_have_extern_stages_kernels_and_odd_names(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"buffer weights = {...}\n"
         "func p (in, o.0, o.1) {\n"
         "produce k {\n let r = halide_opencl_run(opencl[0], \"f[1]\", make_struct(in.buffer, k.buffer))\n}\n"
         "produce e {\n let t = my_stage(k.buffer, e.buffer)\n}\n"
         "produce g h {\n g h[x] = e[x]*weights[x]\n}\n"
         "produce o {\n let parallel_closure = make_struct(in.buffer)\n o.0[x] = 1 + g h[x]\n}\n"
         "}\n",
         "in:in k(in) e(k) in:weights g h(e,weights) out:o(g h)"},
        /* A conceptual statement. */
        {"allocate f[int32 * n]\nproduce f {\n f[x] = in[x]\n}\nproduce g {\n g[x] = g[x] + f[x]\n}\n",
         "in:in f(in) out:g(f)"},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_code_map *map = hl_code_map_new(made_of("", "", cases[i][0]));
        assert_text(graph_of(map), cases[i][1]);
        hl_code_map_free(map);
    }
}

static void instructions_have_traits_and_text(void **state) {
    (void)state;
    enum { VECTOR = HL_INSTRUCTION_VECTOR, LOAD = HL_INSTRUCTION_LOAD, STORE = HL_INSTRUCTION_STORE };
    static const struct {
        const char *bytes, *text;
        int traits, vector_bytes;
    } cases[] = {
        {"62f1744858c2", "vaddps %zmm2, %zmm1, %zmm0", VECTOR, 64},
        {"c5f258c2", "vaddss %xmm2, %xmm1, %xmm0", HL_INSTRUCTION_SCALAR, 16},
        {"c4e27539c2", "vpminsd %ymm2, %ymm1, %ymm0", VECTOR, 32},
        {"c5fa1007", "vmovss (%rdi), %xmm0", LOAD, 16},
        {"c5fc11442420", "vmovups %ymm0, 32(%rsp)", VECTOR | STORE | HL_INSTRUCTION_SPILL, 32},
        {"4803442408", "add 8(%rsp), %rax", LOAD | HL_INSTRUCTION_RELOAD, 0},
        {"488b0404", "mov (%rsp,%rax,1), %rax", LOAD, 0},
        {"488d442408", "lea 8(%rsp), %rax", 0, 0},
        {"c4e26d92048f", "vgatherdps %ymm2, (%rdi,%ymm1,4), %ymm0", VECTOR | LOAD | HL_INSTRUCTION_GATHER, 32},
        {"75fe", "jne 0x10", HL_INSTRUCTION_BRANCH, 0},
        {"e80b000000", "call 0x20 # sinf", HL_INSTRUCTION_CALL, 0},
        {"ffd0", "call *%rax", HL_INSTRUCTION_CALL, 0},
        {"06", ".byte 0x06", 0, 0},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_code_map *map =
            hl_code_map_new(with(made_of("", "20 1 sinf", ""), HL_CODE_BYTES, hl_format("10 %s", cases[i].bytes)));
        assert_int_equal(map->instructions.count, 1);
        assert_text(hl_code_map_disassemble(map, 0), cases[i].text);
        assert_int_equal(map->instructions.items[0].traits, cases[i].traits);
        assert_int_equal(map->instructions.items[0].vector_bytes, cases[i].vector_bytes);
        assert_int_equal(map->instructions.items[0].target, *cases[i].text == 'j' ? 0 : -1);
        assert_int_equal(map->detail, HL_KNOWS_NOTHING);
        hl_code_map_free(map);
    }
}

static size_t count_in(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void spills_are_those_of_the_listing(void **state) {
    (void)state;
    static const char *const names[] = {"aot14", "arm21"};
    for (size_t f = 0; f < HL_COUNT(names); f++) {
        hl_code_map *map = hl_code_map_new(load(names[f]));
        size_t spills = 0, reloads = 0;
        for (size_t i = 0; i < map->instructions.count; i++) {
            spills += (map->instructions.items[i].traits & HL_INSTRUCTION_SPILL) != 0;
            reloads += (map->instructions.items[i].traits & HL_INSTRUCTION_RELOAD) != 0;
        }
        assert_true(spills > 0);
        assert_int_equal(spills, count_in(map->code->sections[HL_CODE_LISTING], " Spill"));
        assert_int_equal(reloads, count_in(map->code->sections[HL_CODE_LISTING], " Reload"));
        hl_code_map_free(map);
    }
}

static void aarch64_has_loops_and_says_what_it_lacks(void **state) {
    (void)state;
    hl_code_map *map = hl_code_map_new(load("arm21"));
    assert_only_note(map, "On aarch64");
    place_of(map, "frintm", "pair.s0.x.x");
    place_of(map, "fsqrt", "small");
    assert_first_line_has(map, place_of(map, "fdiv", "out.s0.y.rebased"), "]/pair.1[");
    assert_int_equal(map->instructions.items[find_text(map, 0, "fdiv")].traits, HL_INSTRUCTION_VECTOR);
    hl_code_map_free(map);
}

static void damage_and_lacks_are_noted(void **state) {
    (void)state;
    hl_code *codes[] = {
        made_of("10 c3\n11 c\nxyz\n", "", ""), with(made_of("10 c3", "", ""), HL_CODE_MACHINE, hl_strdup("vax")),
        made_of("10 c3", "", "<html>"), with(made_of("", "", ""), HL_CODE_MISSING, hl_strdup("It is stripped"))};
    static const char *const notes[] = {"2 of their lines could not be read", "machine \"vax\"", "this is HTML",
                                        "p: It is stripped."};
    for (size_t i = 0; i < HL_COUNT(codes); i++) {
        hl_code_map *map = hl_code_map_new(codes[i]);
        assert_only_note(map, notes[i]);
        hl_code_map_free(map);
    }
}

/* Among much else, with an item in 50 changed, and a stretch that repeats itself as unrolled code does. */
static void long_sequences_align(void **state) {
    (void)state;
    enum { COUNT = 30000, JUNK = 10000 };
    static uint16_t a[COUNT + 2 * JUNK], b[COUNT];
    static int truth[HL_COUNT(a)], match[HL_COUNT(a)];
    uint64_t random = 1;
    int length = 0, kept = 0, right = 0;
    for (int j = -JUNK; j < COUNT + JUNK; j++) {
        bool is_shared = j >= 0 && j<COUNT, repeats = j> 5000 && j < 8000;
        uint16_t item = (uint16_t)(repeats ? j % 7 : (int)(test_random(&random) % 40));
        uint64_t change = test_random(&random) % 100;
        if (is_shared)
            b[j] = item;
        truth[length] = is_shared && change != 1 ? j : -1;
        a[length] = change == 1 ? 99 : item;
        length += change != 0;
    }
    hl_align(a, length, b, COUNT, match);
    for (int i = 0; i < length; i++) {
        kept += truth[i] >= 0;
        /* In the stretch that repeats, one turn is as good as another. */
        right +=
            truth[i] >= 0 && match[i] >= 0 && abs(match[i] - truth[i]) <= (truth[i] > 5000 && truth[i] < 8000 ? 70 : 1);
    }
    assert_true(right > kept * 99 / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_is_in_its_own_loop),
        cmocka_unit_test(stripped_code_and_other_spellings_give_the_same),
        cmocka_unit_test(a_jit_task_that_opens_unlike_its_listing_has_a_place_from_its_first_byte),
        cmocka_unit_test(allocations_have_their_funcs),
        cmocka_unit_test(without_a_listing_tasks_have_places),
        cmocka_unit_test(without_a_statement_the_listing_gives_loops),
        cmocka_unit_test(symbols_alone_name_tasks),
        cmocka_unit_test(a_listing_of_other_code_is_refused),
        cmocka_unit_test(a_statement_of_other_code_is_refused),
        cmocka_unit_test(dwarf_gives_exact_lines),
        cmocka_unit_test(graphs_have_extern_stages_kernels_and_odd_names),
        cmocka_unit_test(instructions_have_traits_and_text),
        cmocka_unit_test(spills_are_those_of_the_listing),
        cmocka_unit_test(aarch64_has_loops_and_says_what_it_lacks),
        cmocka_unit_test(damage_and_lacks_are_noted),
        cmocka_unit_test(long_sequences_align),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
