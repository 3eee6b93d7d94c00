# These tests are the traced program and its relay in one process, with the shim's core but none of its hooks.
file(GLOB core CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shim/*.c)
add_library(hlive_test_shim STATIC ${core} rig.c)
hlive_tool_target(hlive_test_shim)
target_link_libraries(hlive_test_shim PUBLIC hlive_merge hlive_test_support)

hlive_unit_test(vector_test.c hlive_test_shim)
hlive_unit_test(merge_test.c hlive_test_shim)
hlive_unit_test(replay_test.c hlive_test_shim)
hlive_unit_test(group_test.c hlive_test_shim)
hlive_unit_test(call_copy_test.c hlive_test_shim)

hlive_unit_test(detour_test.c)
target_sources(detour_test PRIVATE ${PROJECT_SOURCE_DIR}/shim/hook/detour.c)

add_library(hlive_test_exceptions OBJECT exceptions.cpp)
hlive_unit_test(call_test.c hlive_test_shim hlive_test_exceptions)
target_sources(call_test PRIVATE ${PROJECT_SOURCE_DIR}/shim/hook/cxx.c ${PROJECT_SOURCE_DIR}/shim/hook/module.c)
