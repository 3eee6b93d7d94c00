# Programs that do to the shim what real ones do. They run the pipelines of ../live/generator.cpp.
set(objects ${CMAKE_CURRENT_BINARY_DIR}/chain.o ${CMAKE_CURRENT_BINARY_DIR}/rows.o)
add_custom_command(OUTPUT ${objects} COMMAND stepper_generator ${objects} DEPENDS stepper_generator)

# A library, so that its destructor runs after the preloaded shim's.
add_library(guest_pipelines SHARED pipelines.c ${objects})
hlive_c_target(guest_pipelines)
target_include_directories(guest_pipelines SYSTEM PRIVATE ${HLIVE_HALIDE_INCLUDE})
target_link_libraries(guest_pipelines PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(guest guest.c)
hlive_c_target(guest)
target_link_libraries(guest PRIVATE guest_pipelines Threads::Threads)

add_executable(marks marks.c)
hlive_c_target(marks)
target_link_libraries(marks PRIVATE guest_pipelines hlive::shared)
