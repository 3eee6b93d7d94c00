add_library(old_strings_compiler SHARED compiler.cpp)
target_compile_definitions(old_strings_compiler PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
# Unoptimised, so that it calls its own functions through its table of imports, as libHalide does.
target_compile_options(old_strings_compiler PRIVATE -O0)

add_executable(old_strings main.c)
hlive_c_target(old_strings)
target_link_libraries(old_strings PRIVATE old_strings_compiler)
