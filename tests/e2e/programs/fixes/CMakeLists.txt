add_executable(random-fixes random_fixes.c)
hlive_tool_target(random-fixes)
target_link_libraries(random-fixes PRIVATE hlive_monitor)
