if(HLIVE_TOOLS)
    hlive_add_parts(hlive-demo.py)
endif()
if(NOT TARGET hlive::halide)
    return()
endif()

add_library(hlive_demo_pipelines OBJECT pipelines.cpp)
target_include_directories(hlive_demo_pipelines PUBLIC .)
target_link_libraries(hlive_demo_pipelines PUBLIC hlive::halide)

get_filename_component(halide_libraries ${HLIVE_HALIDE_LIBRARY} DIRECTORY)
find_library(HLIVE_AUTOSCHEDULER autoschedule_adams2019 HINTS ${halide_libraries} PATH_SUFFIXES halide14 NO_DEFAULT_PATH)
add_executable(hlive-demo demo.cpp)
target_link_libraries(hlive-demo PRIVATE hlive_demo_pipelines)
target_compile_definitions(hlive-demo PRIVATE
                           AUTOSCHEDULER="$<IF:$<BOOL:${HLIVE_AUTOSCHEDULER}>,${HLIVE_AUTOSCHEDULER},autoschedule_adams2019>")
# INSTALL_RPATH_USE_LINK_PATH would leave out a Halide inside the checkout, such as a virtual environment's.
if(NOT halide_libraries IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set_target_properties(hlive-demo PROPERTIES INSTALL_RPATH ${halide_libraries})
endif()
