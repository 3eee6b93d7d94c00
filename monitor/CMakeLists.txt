pkg_check_modules(MONITOR REQUIRED IMPORTED_TARGET libcjson libpng zlib)
find_package(zydis 4 CONFIG REQUIRED NAMES zydis Zydis)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB window_sources CONFIGURE_DEPENDS window/*/*.c)
list(REMOVE_ITEM sources ${window_sources})
list(FILTER sources EXCLUDE REGEX "/monitor/(relay/[^/]*|cli/(main|manual)\\.c)$")
add_library(hlive_monitor STATIC ${sources})
hlive_tool_target(hlive_monitor)
target_link_libraries(hlive_monitor PUBLIC hlive_link hlive_proto PkgConfig::MONITOR Zydis::Zydis ${CMAKE_DL_LIBS})
# Slower kernels would make the machine's limits too low, and loops that seem to be at them draw no findings.
set_source_files_properties(analysis/advice/limits.c PROPERTIES COMPILE_OPTIONS -O3)
# Only at this level does GCC vectorise loops of unknown length.
if(NOT HLIVE_SANITIZE)
    set_source_files_properties(analysis/model/cells.c analysis/model/touches.c analysis/model/pick.c analysis/model/peaks.c
                                window/widgets/paint.c window/canvas/raster_compose.c
                                analysis/model/value_range.c
                                PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

# The window is a module that calls back into the command, so the command exports all of its libraries.
add_executable(hlive cli/main.c)
hlive_tool_target(hlive)
set_target_properties(hlive PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(hlive PRIVATE -Wl,--whole-archive hlive_monitor hlive_proto -Wl,--no-whole-archive)
hlive_add_parts(hlive)
add_subdirectory(relay)

# Loading SDL2 and what it links takes longer than recording a small pipeline, so only a window pays for it.
if(HLIVE_WINDOW)
    pkg_check_modules(WINDOW REQUIRED IMPORTED_TARGET sdl2>=2.0.18 SDL2_ttf>=2.0.18)
    add_library(hlive_views OBJECT ${window_sources})
    hlive_tool_target(hlive_views)
    # Nothing reads errno or the floating-point flags, and keeping them would stop loops over pixels from vectorizing.
    target_compile_options(hlive_views PRIVATE -fno-math-errno -fno-trapping-math)
    target_link_libraries(hlive_views PUBLIC PkgConfig::WINDOW PkgConfig::MONITOR m)
    add_library(hlive-window MODULE)
    set_target_properties(hlive-window PROPERTIES PREFIX "")
    target_link_libraries(hlive-window PRIVATE hlive_views hlive)
    hlive_add_parts(hlive-window)

    # The fonts are parts too, so that pictures are the same everywhere, and a machine needs none of its own.
    foreach(font DejaVuSans DejaVuSans-Bold DejaVuSansMono)
        find_file(HLIVE_FONT_${font} ${font}.ttf REQUIRED NO_CMAKE_FIND_ROOT_PATH
                  HINTS ${HLIVE_FONT_DIR} PATHS /usr/share/fonts
                  PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu-sans-mono-fonts dejavu truetype TTF)
        file(REAL_PATH ${HLIVE_FONT_${font}} file)
        hlive_add_parts(${file})
    endforeach()
endif()

# Sources that `hlive gen` or `hlive tune` compiles or runs with the user's Halide.
file(GLOB gen_parts CONFIGURE_DEPENDS capture/gen/*/*.cpp capture/gen/*/*.py tune/trial/compiled/*)
hlive_add_parts(${gen_parts} ${PROJECT_SOURCE_DIR}/shim/cmake/hlive-code.cpp)

hlive_add_parts(${CMAKE_CURRENT_SOURCE_DIR}/export/html/hlive-page.css)
hlive_add_parts(${CMAKE_CURRENT_SOURCE_DIR}/rerun/python/hlive-imports.py)

if(NOT CMAKE_CROSSCOMPILING)
    add_executable(hlive-manual cli/manual.c)
    hlive_tool_target(hlive-manual)
    set_target_properties(hlive-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/package)
    target_link_libraries(hlive-manual PRIVATE -Wl,--whole-archive hlive_monitor -Wl,--no-whole-archive)
    add_custom_command(TARGET hlive-manual POST_BUILD COMMAND hlive-manual hlive.1 hlive.bash
                       WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/package)
endif()
