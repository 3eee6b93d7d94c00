add_executable(timed-recording timed_recording.c)
hlive_tool_target(timed-recording)
target_link_libraries(timed-recording PRIVATE hlive_proto)
