#include "proto/recording/output.h"
#include "tests/unit/support/test.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The units are this many bytes, each of them the unit's number. */
enum { UNIT = 1000, UNITS = 2000 };

static hl_error error;

static size_t whole_units(const uint8_t *bytes, size_t size) {
    (void)bytes;
    return size - size % UNIT;
}

static bool write_units(FILE *file, bool append, bool *used_ring) {
    hl_output output;
    assert_true(hl_output_init(&output, dup(fileno(file)), "out", append ? HL_WRITE_APPEND : HL_WRITE_FORCE, &error));
    bool ok = hl_output_start(&output, whole_units, &error);
    for (int i = 0; ok && i < UNITS; i++) {
        memset(hl_bytes_room(&output.buffer, UNIT), i, UNIT);
        output.buffer.count += UNIT;
        ok = output.buffer.count < HL_OUTPUT_CHUNK || hl_output_send(&output, &error);
    }
    *used_ring = output.ring;
    return hl_output_fini(&output, &error) && ok;
}

static void assert_units(FILE *file, off_t from, int count) {
    assert_int_equal(lseek(fileno(file), 0, SEEK_END), from + (off_t)count * UNIT);
    uint8_t unit[UNIT], expected[UNIT];
    for (int i = 0; i < count; i++) {
        assert_int_equal(pread(fileno(file), unit, UNIT, from + (off_t)i * UNIT), UNIT);
        assert_memory_equal(unit, memset(expected, i, UNIT), UNIT);
    }
    fclose(file);
}

static FILE *file_holding(size_t size) {
    FILE *file = tmpfile();
    assert_int_equal(ftruncate(fileno(file), (off_t)size), 0);
    return file;
}

static bool replace_a_longer_file(void) {
    FILE *file = file_holding((size_t)3 * UNITS * UNIT);
    bool used_ring;
    assert_true(write_units(file, false, &used_ring));
    assert_units(file, 0, UNITS);
    return used_ring;
}

static void a_file_is_written_through_io_uring_where_there_is_one(void **state) {
    (void)state;
    bool available = syscall(SYS_io_uring_setup, 0, NULL) == -1 && errno == EFAULT;
    assert_int_equal(replace_a_longer_file(), available);
}

static void appending_keeps_what_is_there(void **state) {
    (void)state;
    FILE *file = file_holding(12);
    bool used_ring;
    assert_true(write_units(file, true, &used_ring));
    assert_false(used_ring);
    assert_units(file, 12, UNITS);
}

static void a_full_disk_leaves_whole_units(void **state) {
    (void)state;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    for (int append = 0; append < 2; append++) {
        FILE *file = file_holding(0);
        bool used_ring;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){700 * UNIT + 123, before.rlim_max});
        bool ok = write_units(file, append, &used_ring);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_false(ok);
        assert_string_equal(error.message, "cannot write out: File too large");
        assert_units(file, 0, 700);
    }
}

/* As a container's default profile does. It lasts as long as this process. */
static void pwrite_serves_where_io_uring_is_refused(void **state) {
    struct sock_filter refuse[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){HL_COUNT(refuse), refuse}) != 0)
        skip();
    assert_false(replace_a_longer_file());
    a_full_disk_leaves_whole_units(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_written_through_io_uring_where_there_is_one),
        cmocka_unit_test(appending_keeps_what_is_there),
        cmocka_unit_test(a_full_disk_leaves_whole_units),
        cmocka_unit_test(pwrite_serves_where_io_uring_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
