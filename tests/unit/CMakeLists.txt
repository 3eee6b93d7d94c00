pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(hlive_test_support STATIC ${support})
hlive_tool_target(hlive_test_support)
target_link_libraries(hlive_test_support PUBLIC hlive_monitor PkgConfig::CMOCKA)

# Builds NAME_test.c as the test NAME; further arguments are libraries that it needs.
function(hlive_unit_test source)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    hlive_tool_target(${name})
    target_compile_definitions(${name} PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
    target_link_libraries(${name} PRIVATE ${ARGN} hlive_test_support)
    add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
    hlive_unit_test(${source})
endforeach()

# A folder holds the tests that need more than the monitor's libraries.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folders})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
