/* Made-up samples of this very process, whose functions named hl_* pass for the shim's. */
#include "monitor/relay/merge_parts.h"
#include "tests/unit/support/test.h"

#include <dlfcn.h>
#include <unistd.h>

/* An address just inside the function. A sanitizer's stand-in would be in another library. */
static uint64_t in_libc(const char *name) {
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    uint64_t address = (uintptr_t)dlsym(libc, name);
    dlclose(libc);
    return address + 2;
}

static void a_word_that_the_shim_left_on_the_stack_does_not_take_the_allocators_time(void **state) {
    (void)state;
    hl_member member = {.pid = getpid()};
    hl_modules_scan(&member.modules, member.pid);
    uint64_t shim = (uintptr_t)hl_member_callee + 2;
    const uint64_t freeing[] = {in_libc("sbrk"), shim, in_libc("free"), shim}, timing[] = {0, shim, in_libc("free")};
    assert_int_equal(hl_member_callee(&member, in_libc("brk"), freeing, 4).kind, HL_SAMPLE_ALLOCATOR);
    assert_int_equal(hl_member_callee(&member, in_libc("syscall"), freeing + 1, 3).kind, HL_SAMPLE_HLIVE);
    assert_int_equal(hl_member_callee(&member, in_libc("clock_gettime"), timing, 3).kind, HL_SAMPLE_HLIVE);
    hl_modules_fini(&member.modules);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_that_the_shim_left_on_the_stack_does_not_take_the_allocators_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
