# NNG has no pkg-config file, and its CMake package changes between releases.
find_path(NNG_INCLUDE_DIR nng/nng.h REQUIRED)
find_library(NNG_LIBRARY nng REQUIRED)

add_library(hlive_link STATIC link.c)
hlive_tool_target(hlive_link)
target_include_directories(hlive_link SYSTEM PRIVATE ${NNG_INCLUDE_DIR})
target_link_libraries(hlive_link PUBLIC hlive_proto ${NNG_LIBRARY})
