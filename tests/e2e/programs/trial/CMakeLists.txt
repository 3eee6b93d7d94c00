add_library(moody_stage MODULE moody_stage.c)
hlive_c_target(moody_stage)
target_include_directories(moody_stage SYSTEM PRIVATE ${HLIVE_HALIDE_INCLUDE})

add_executable(try_schedules try_schedules.c)
hlive_tool_target(try_schedules)
target_link_libraries(try_schedules PRIVATE hlive_monitor)
# Beside hlive, from where it finds the relay and the shim.
set_target_properties(try_schedules PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_NAME test-trials)
