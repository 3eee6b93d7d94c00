add_subdirectory(unit)
add_subdirectory(e2e)
add_subdirectory(fuzz)
add_subdirectory(bench)

# Code that only `hlive gen`, `tune` and the installation's tests compile. This target is never built: it tells clang-tidy how.
find_path(HLIVE_HALIDE_TOOLS halide_image_io.h HINTS ${HLIVE_HALIDE_DIR}/share/tools PATHS /usr/src/halide14 REQUIRED)
file(GLOB compiled_elsewhere ../monitor/capture/gen/compiled/*.cpp ../monitor/tune/trial/compiled/*.cpp
     ../examples/*_generator.cpp e2e/consumer/*.c)
file(GENERATE OUTPUT generated/gamma_curve.h
     CONTENT "#include <HalideRuntime.h>\nint gamma_curve(halide_buffer_t *, float, halide_buffer_t *);\n")
add_library(hlive_compiled_elsewhere OBJECT EXCLUDE_FROM_ALL ${compiled_elsewhere})
target_include_directories(hlive_compiled_elsewhere SYSTEM PRIVATE ${HLIVE_HALIDE_TOOLS} ../shim/include
                           ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(hlive_compiled_elsewhere PRIVATE hlive::halide)
target_compile_options(hlive_compiled_elsewhere PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-access-control>)
