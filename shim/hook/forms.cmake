# The forms in which a program gets the shim: preloaded or linked as libhlive.so, or linked in as libhlive.a.
# Targets to link with: hlive::shared and hlive::static.

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
# Halide's code is made to jump into the shim, so it must never be unloaded.
target_link_options(hlive_shim PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_property(TARGET hlive_shim APPEND PROPERTY LINK_DEPENDS ${exports})

# A program need not call the shim, so linkers drop both a library under --as-needed and an archive's members.
add_library(hlive_shared INTERFACE)
target_link_libraries(hlive_shared INTERFACE -Wl,--push-state,--no-as-needed hlive_shim -Wl,--pop-state)
target_include_directories(hlive_shared INTERFACE $<BUILD_INTERFACE:${hlive_SOURCE_DIR}/shim/include>)
add_library(hlive::shared ALIAS hlive_shared)

# So libhlive.a is no archive but one relocatable object, which every linker takes whole, whatever its name. Its own
# names are made local, so that they cannot clash with the program's.
set(archive ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libhlive.a)
set(objects $<FILTER:$<TARGET_OBJECTS:hlive_shim_objects>,EXCLUDE,/promote\\.c>)
add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${archive} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hlive_* --keep-global-symbol=__gmon_start__ ${archive}
    DEPENDS hlive_shim_objects ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(hlive_archive ALL DEPENDS ${archive})
add_library(hlive_static INTERFACE)
add_dependencies(hlive_static hlive_archive)
# Without the export, libraries that the program opens later go unnoticed.
target_link_libraries(hlive_static INTERFACE $<BUILD_INTERFACE:${archive}> -Wl,--export-dynamic-symbol=__gmon_start__)
target_include_directories(hlive_static INTERFACE $<BUILD_INTERFACE:${hlive_SOURCE_DIR}/shim/include>)
add_library(hlive::static ALIAS hlive_static)
