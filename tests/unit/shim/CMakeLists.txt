# These tests are the traced program and its relay in one process, with the shim's core but none of its hooks.
file(GLOB core CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shim/*.c)
add_library(hlive_test_shim STATIC ${core} rig.c)
hlive_tool_target(hlive_test_shim)
target_link_libraries(hlive_test_shim PUBLIC hlive_merge hlive_test_support)

hlive_unit_test(vector_test.c hlive_test_shim)
hlive_unit_test(merge_test.c hlive_test_shim)
hlive_unit_test(replay_test.c hlive_test_shim)

# The rings under ThreadSanitizer, which goes with no other sanitizer, so this test compiles all that it uses.
file(GLOB merge CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/monitor/relay/merge*.c)
set(proto base/alloc.c base/error.c trace/filter.c base/map.c ring/rundir.c trace/stream.c)
list(TRANSFORM proto PREPEND ${PROJECT_SOURCE_DIR}/proto/)
add_executable(race_test race_test.c rig.c ${core} ${merge} ${proto})
hlive_c_target(race_test)
# GCC warns that it cannot follow the fences around the filter, which this test never changes.
target_compile_options(race_test PRIVATE -fsanitize=thread -Wno-unknown-warning-option -Wno-tsan)
target_link_options(race_test PRIVATE -fsanitize=thread
                    LINKER:--wrap=hl_rundir_create,--wrap=hl_rundir_map,--wrap=munmap)
target_link_libraries(race_test PRIVATE PkgConfig::CMOCKA Threads::Threads)
add_test(NAME race_test COMMAND race_test)
