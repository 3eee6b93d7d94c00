# It lies beside the command, where the parts are found.
if(TARGET hlive_monitor)
    add_executable(try_schedules try_schedules.c)
    hlive_tool_target(try_schedules)
    target_link_libraries(try_schedules PRIVATE hlive_monitor)
    set_target_properties(try_schedules PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
