# A program to sample, and a launcher that takes away the means to.
add_executable(sampled_generator generator.cpp)
target_link_libraries(sampled_generator PRIVATE hlive::halide)
add_custom_command(OUTPUT waves.o COMMAND sampled_generator waves.o DEPENDS sampled_generator)

add_executable(sampled sampled.c ${CMAKE_CURRENT_BINARY_DIR}/waves.o)
hlive_c_target(sampled)
target_include_directories(sampled SYSTEM PRIVATE ${HLIVE_HALIDE_INCLUDE})
target_link_libraries(sampled PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(deny deny.c)
hlive_c_target(deny)
