add_executable(cases cases.cpp)
target_link_libraries(cases PRIVATE hlive::halide)

add_executable(check_runs check_runs.c)
hlive_c_target(check_runs)
