# The programs that the end-to-end tests trace, one folder a family. They are built into build/programs/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
file(GLOB folders CONFIGURE_DEPENDS programs/*/CMakeLists.txt)
foreach(list ${folders})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()

# Tells the tests which Halide that is, and which Python imports it. Debian's python3-halide is for Debian's Python.
set(HLIVE_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that imports the Halide of HLIVE_HALIDE_DIR")
file(STRINGS ${HLIVE_HALIDE_INCLUDE}/HalideRuntime.h version REGEX "define HALIDE_VERSION_MAJOR")
string(REGEX MATCH "[0-9]+" version "${version} 14") # Halide 14 does not say.
string(FIND ${HLIVE_HALIDE_INCLUDE} /site-packages/ place)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/halide.json CONTENT "{
  \"version\": ${version},
  \"python\": \"${HLIVE_TEST_PYTHON}\",
  \"from_pip\": $<IF:$<EQUAL:${place},-1>,false,true>
}
")
