add_executable(cases cases.cpp)
target_link_libraries(cases PRIVATE hlive::halide)
