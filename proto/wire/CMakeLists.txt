# NNG has no pkg-config file, and its CMake package changes between releases.
find_path(NNG_INCLUDE_DIR nng/nng.h REQUIRED)
find_library(NNG_LIBRARY nng REQUIRED)
file(STRINGS ${NNG_INCLUDE_DIR}/nng/nng.h nng_version REGEX "^#define NNG_M..OR_VERSION")
string(REGEX MATCHALL "[0-9]+" nng_version "${nng_version}")
list(JOIN nng_version . nng_version)
if(nng_version VERSION_LESS 1.5 OR nng_version VERSION_GREATER_EQUAL 2)
    message(FATAL_ERROR "hlive needs NNG 1.5 or a later 1.x, but ${NNG_INCLUDE_DIR} has ${nng_version}")
endif()

add_library(hlive_link STATIC link.c)
hlive_tool_target(hlive_link)
target_include_directories(hlive_link SYSTEM PRIVATE ${NNG_INCLUDE_DIR})
target_link_libraries(hlive_link PUBLIC hlive_proto ${NNG_LIBRARY})
