# The shim links libc alone, so it compiles the few files of proto/ that it needs for itself.
file(GLOB core_sources CONFIGURE_DEPENDS *.c)
file(GLOB hook_sources CONFIGURE_DEPENDS hook/*.c trial/*.c)
file(GLOB binary_sources CONFIGURE_DEPENDS ../proto/binary/*.c)
add_library(hlive_shim_objects OBJECT ${core_sources} ${hook_sources} ${binary_sources} ../proto/base/error.c ../proto/trace/filter.c
            ../proto/os/elf.c ../proto/os/machine.c ../proto/os/pid.c ../proto/ring/rundir.c
            ../proto/base/strided.c ../proto/ring/trial.c)
hlive_c_target(hlive_shim_objects)
# Optimised in every build type, since it runs inside the user's inner loops.
target_compile_options(hlive_shim_objects PRIVATE -O2 -fvisibility=hidden)

add_library(hlive_shim SHARED $<TARGET_OBJECTS:hlive_shim_objects>)
set_target_properties(hlive_shim PROPERTIES OUTPUT_NAME hlive)
# Lazy binding would enter the loader from inside the handler.
target_link_options(hlive_shim PRIVATE LINKER:-z,now LINKER:--no-undefined)
include(hook/forms.cmake)
hlive_add_parts(hlive_shim)
