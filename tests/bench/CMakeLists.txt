# Built only on request, as the target bench-programs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(bench-generate EXCLUDE_FROM_ALL generate.cpp)
target_link_libraries(bench-generate PRIVATE hlive_demo_pipelines)
set(objects runtime.o)
add_custom_command(OUTPUT runtime.o COMMAND bench-generate runtime DEPENDS bench-generate)
foreach(pipeline scalar lanes parallel tasks pyramid)
    add_custom_command(OUTPUT ${pipeline}.o COMMAND bench-generate ${pipeline} DEPENDS bench-generate)
    list(APPEND objects ${pipeline}.o)
endforeach()

add_executable(bench-driver EXCLUDE_FROM_ALL driver.c tree.c ${objects})
hlive_c_target(bench-driver)
target_include_directories(bench-driver SYSTEM PRIVATE ${HLIVE_HALIDE_INCLUDE})
target_link_libraries(bench-driver PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(bench-player EXCLUDE_FROM_ALL player.c)
hlive_tool_target(bench-player)
# Beside the parts, which it finds as hlive does.
set_target_properties(bench-player PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(bench-player PRIVATE hlive_test_support)

add_custom_target(bench-programs DEPENDS bench-driver bench-player)
