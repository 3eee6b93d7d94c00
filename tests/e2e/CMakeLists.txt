# The programs that the end-to-end tests trace, one folder a family. They are built into build/programs/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
file(GLOB folders CONFIGURE_DEPENDS programs/*/CMakeLists.txt)
foreach(list ${folders})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
