# Finds Halide for the demo and the tests, as the target hlive::halide. The header and the library are all that is
# needed, and they are found alike in every version. -DHLIVE_HALIDE_DIR=PREFIX picks another Halide.
set(HLIVE_HALIDE_DIR "" CACHE PATH "The prefix of the Halide to build the demo and the tests with")
find_path(HLIVE_HALIDE_INCLUDE Halide.h HINTS ${HLIVE_HALIDE_DIR}/include PATH_SUFFIXES halide14)
find_library(HLIVE_HALIDE_LIBRARY NAMES Halide Halide14 NAMES_PER_DIR HINTS ${HLIVE_HALIDE_DIR}/lib
             ${HLIVE_HALIDE_DIR}/lib64)

if(HLIVE_HALIDE_INCLUDE AND HLIVE_HALIDE_LIBRARY)
    enable_language(CXX)
    set(CMAKE_CXX_STANDARD 17)
    set(CMAKE_CXX_EXTENSIONS OFF)
    find_package(Threads REQUIRED)
    add_library(hlive::halide INTERFACE IMPORTED)
    target_include_directories(hlive::halide INTERFACE ${HLIVE_HALIDE_INCLUDE})
    target_link_libraries(hlive::halide INTERFACE ${HLIVE_HALIDE_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
    # Front-end code only builds expressions, and optimising Halide.h triples its compile time.
    target_compile_options(hlive::halide INTERFACE -O0 -g0)
elseif(HLIVE_TESTS)
    message(FATAL_ERROR "The tests need Halide: install libhalide14-0-dev, or set HLIVE_HALIDE_DIR")
else()
    message(STATUS "Halide was not found, so the demo is left out")
endif()
