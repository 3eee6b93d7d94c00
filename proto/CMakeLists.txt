pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hlive_proto STATIC ${sources})
hlive_tool_target(hlive_proto)
target_link_libraries(hlive_proto PUBLIC PkgConfig::ZSTD Threads::Threads m)
