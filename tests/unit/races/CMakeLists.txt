# The tests of the rings and of the player, under ThreadSanitizer. It goes with no other sanitizer, so a sanitized
# build has none of these, and all that they use is compiled again here.
if(HLIVE_SANITIZE)
    return()
endif()

# clang-tidy would check each of these files a second time.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)

set(patterns proto/base/*.c proto/binary/*.c proto/os/*.c proto/trace/*.c proto/ring/*.c proto/recording/*.c shim/*.c
    proto/wire/headroom.c monitor/relay/merge*.c monitor/relay/module*.c monitor/relay/backtrace.c
    monitor/relay/ptrace_sampler.c monitor/text/*.c monitor/source/file*.c monitor/source/source.c monitor/player/*.c
    monitor/pipeline/*/*.c monitor/analysis/times/*.c monitor/analysis/advice/*.c monitor/analysis/advice/*/*.c monitor/analysis/model/*.c
    monitor/analysis/report/*.c
    tests/unit/support/test.c tests/unit/player/loops.c tests/unit/player/script.c tests/unit/player/support.c
    tests/unit/player/untraced.c)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(hlive_tsan STATIC ${sources})
hlive_c_target(hlive_tsan)
# -O1 and -g1 build soonest, and still give a report its lines. GCC warns that it cannot follow the fences around the
# shim's filter, which no test here changes.
target_compile_options(hlive_tsan PUBLIC -fsanitize=thread -O1 -g1 -Wno-unknown-warning-option -Wno-tsan)
target_link_options(hlive_tsan PUBLIC -fsanitize=thread)
pkg_check_modules(TSAN REQUIRED IMPORTED_TARGET libzstd liburing libdeflate zlib libcjson)
find_package(zydis 4 CONFIG REQUIRED NAMES zydis Zydis)
target_link_libraries(hlive_tsan PUBLIC PkgConfig::TSAN PkgConfig::CMOCKA Zydis::Zydis Threads::Threads m)

function(hlive_tsan_test name)
    add_executable(${name} ${ARGN})
    hlive_c_target(${name})
    target_compile_definitions(${name} PRIVATE HL_TEST_TSAN FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
    target_link_libraries(${name} PRIVATE hlive_tsan)
    add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB tests CONFIGURE_DEPENDS ../player/*_test.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    hlive_tsan_test(${name}_tsan ${source})
endforeach()

hlive_tsan_test(race_test ../shim/race_test.c ../shim/rig.c)
target_link_options(race_test PRIVATE LINKER:--wrap=hl_rundir_create,--wrap=hl_rundir_map,--wrap=munmap)
set_target_properties(race_test PROPERTIES EXPORT_COMPILE_COMMANDS ON)
