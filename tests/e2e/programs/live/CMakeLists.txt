# A program that runs, holds or dies on command, and a viewer with no window.
add_executable(stepper_generator generator.cpp)
target_link_libraries(stepper_generator PRIVATE hlive::halide)

set(objects ${CMAKE_CURRENT_BINARY_DIR}/chain.o ${CMAKE_CURRENT_BINARY_DIR}/rows.o)
add_custom_command(OUTPUT ${objects} COMMAND stepper_generator ${objects} DEPENDS stepper_generator)

add_executable(stepper stepper.c ${objects})
hlive_c_target(stepper)
target_include_directories(stepper SYSTEM PRIVATE ${HLIVE_HALIDE_INCLUDE})
target_link_libraries(stepper PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(viewer viewer.c)
hlive_tool_target(viewer)
target_link_libraries(viewer PRIVATE hlive_monitor)
# Beside hlive, from where it finds the relay and the shim.
set_target_properties(viewer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_NAME test-viewer)
