#include "shim/hook/detour.h"

#include "proto/base/alloc.h"
#include "shim/process.h"
#include "tests/unit/support/test.h"

#include <execinfo.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

static _Atomic uint64_t gate = HL_GATE_WATCHED;
_Atomic uint64_t *_Atomic hl_gate = &gate;

#if defined(__x86_64__)

/* Each but the last three gives a + g + (long)x, where g is on the stack; or -1 if a is 0, where it has a branch. */
typedef long sum(long a, long b, long c, long d, long e, long f, long g, double x);
sum large_frame, small_frame, aligned_frame, pushes_only, reads_data, while_running, after_call, unknown_start, looping;
#define FUNCTION(name) ".p2align 4;" name ":"
#define ADD(g) "cvttsd2si %xmm0, %rax; add %rdi, %rax; add " g ", %rax;"
#define SAVE "push %rbp; push %r15; push %r14; push %rbx;"
#define RESTORE "pop %rbx; pop %r14; pop %r15; pop %rbp; ret;"
/* clang-format off */
__asm__(".pushsection .text;"
        FUNCTION("large_frame") SAVE "sub $0x108, %rsp;" ADD("0x130(%rsp)") "add $0x108, %rsp;" RESTORE
        FUNCTION("while_running") SAVE "sub $0x108, %rsp;" ADD("0x130(%rsp)") "add $0x108, %rsp;" RESTORE
        FUNCTION("small_frame") SAVE "sub $8, %rsp; mov %rdi, %rbx; mov $-1, %rax; test %rbx, %rbx; {disp32} je 1f;"
            ADD("48(%rsp)") "1: add $8, %rsp;" RESTORE
        FUNCTION("aligned_frame") "push %rbp; mov %rsp, %rbp; push %rbx; and $-64, %rsp; sub $0x140, %rsp;"
            ADD("16(%rbp)") "lea -8(%rbp), %rsp; pop %rbx; pop %rbp; ret;"
        FUNCTION("pushes_only") SAVE ADD("40(%rsp)") RESTORE
        FUNCTION("reads_data") "mov 2f(%rip), %r10;" ADD("8(%rsp)") "add %r10, %rax; sub $7, %rax; ret; 2: .quad 7;"
        FUNCTION("after_call") "call 3f; 3: pop %rax; mov $5, %eax; ret;"
        FUNCTION("unknown_start") ADD("8(%rsp)") "ret;"
        FUNCTION("looping") "nop; 4: mov $1, %eax; dec %rdi; jnz 4b; ret;"
        ".popsection");
/* clang-format on */

static atomic_long calls;

static uint64_t add_thousand(hl_detour *detour, hl_arguments *arguments) {
    calls++;
    return hl_detour_call(detour, arguments, 1) + 1000;
}

static void handler_sees_each_kind_of_prologue(void **state) {
    (void)state;
    sum *const functions[] = {large_frame, small_frame, aligned_frame, pushes_only, reads_data};
    static hl_detour detours[HL_COUNT(functions)];
    for (size_t i = 0; i < HL_COUNT(functions); i++) {
        detours[i].handler = add_thousand;
        assert_true(hl_detour_install(&detours[i], (uintptr_t)functions[i], functions[i] != pushes_only));
        assert_true(hl_detour_is_installed(&detours[i]));
        assert_int_equal(functions[i](1, 0, 0, 0, 0, 0, 20, 300.5), 1321);
        assert_int_equal(((sum *)detours[i].original)(1, 0, 0, 0, 0, 0, 20, 300.5), 321);
        gate = 0;
        assert_int_equal(functions[i](1, 0, 0, 0, 0, 0, 20, 300.5), 321);
        gate = HL_GATE_WATCHED;
    }
    assert_int_equal(small_frame(0, 0, 0, 0, 0, 0, 20, 300.5), 999);
}

static void unknown_prologues_are_left_alone(void **state) {
    (void)state;
    static hl_detour detour = {.handler = add_thousand};
    assert_false(hl_detour_install(&detour, (uintptr_t)unknown_start, false));
    assert_false(hl_detour_install(&detour, (uintptr_t)after_call, false));
    if (hl_detour_install(&detour, (uintptr_t)looping, true)) /* At the nop, if there is room where that leads. */
        assert_int_equal(detour.jump, (uintptr_t)looping);
    assert_int_equal(unknown_start(1, 0, 0, 0, 0, 0, 20, 300.5), 321);
}

static atomic_long turns;

static void *call_until_hooked(void *unused) {
    (void)unused;
    long result;
    while ((result = while_running(1, 0, 0, 0, 0, 0, 20, 300.5)) == 321)
        turns++;
    return (void *)result;
}

static void threads_may_be_in_the_function(void **state) {
    (void)state;
    static hl_detour detour = {.handler = add_thousand};
    uint8_t pushes[6];
    memcpy(pushes, (const void *)(uintptr_t)while_running, sizeof pushes);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_until_hooked, NULL), 0);
    while (!turns)
        sched_yield();
    assert_true(hl_detour_install(&detour, (uintptr_t)while_running, true));
    void *result;
    pthread_join(thread, &result);
    assert_int_equal((long)result, 1321);
    assert_memory_equal(pushes, (const void *)(uintptr_t)while_running, sizeof pushes);
}

/* Whether the unwinder, which exceptions use too, finds its way to `caller`. */
long unwinds_to(uintptr_t caller);
__attribute__((used)) static long look_for(uintptr_t caller) {
    void *frames[16];
    for (int i = backtrace(frames, HL_COUNT(frames)); i-- > 0;)
        if ((uintptr_t)frames[i] == caller)
            return 1;
    return 0;
}
__asm__(".pushsection .text;" FUNCTION("unwinds_to") "{disp32} jmp look_for; .popsection");

static uint64_t pass_caller(hl_detour *detour, hl_arguments *arguments) {
    arguments->integers[0] = arguments->caller;
    return hl_detour_call(detour, arguments, 0);
}

static void stack_unwinds_through_it(void **state) {
    (void)state;
    static hl_detour detour = {.handler = pass_caller};
    assert_false(unwinds_to(1));
    assert_true(hl_detour_install(&detour, (uintptr_t)unwinds_to, true));
    assert_true(unwinds_to(1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handler_sees_each_kind_of_prologue),
        cmocka_unit_test(unknown_prologues_are_left_alone),
        cmocka_unit_test(threads_may_be_in_the_function),
        cmocka_unit_test(stack_unwinds_through_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void) {
    hl_detour detour = {0};
    return hl_detour_install(&detour, (uintptr_t)main, false);
}

#endif
