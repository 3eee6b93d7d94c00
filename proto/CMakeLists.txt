pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(URING REQUIRED IMPORTED_TARGET liburing)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/link\\.c$")
add_library(hlive_proto STATIC ${sources})
hlive_tool_target(hlive_proto)
target_link_libraries(hlive_proto PUBLIC PkgConfig::ZSTD PkgConfig::URING PkgConfig::DEFLATE Threads::Threads m)

add_subdirectory(wire)
