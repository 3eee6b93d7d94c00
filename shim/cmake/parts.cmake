# The command and its parts lie side by side in one folder: the top of a build tree, PREFIX/lib/hlive, or the wheel's
# Python package. That is the only place where they look for each other.
if(SKBUILD)
    # The prefix is the Python package. A wheel can hold no links, so the shim is linked with where it lies.
    set(CMAKE_INSTALL_LIBDIR .)
    include(GNUInstallDirs)
    set(HLIVE_PARTS_DIR .)
else()
    include(GNUInstallDirs)
    set(HLIVE_PARTS_DIR ${CMAKE_INSTALL_LIBDIR}/hlive)
endif()

# hlive_add_parts(TARGET_OR_FILE ...)
#
# Puts each in that folder, built and installed, where hl_find_part finds it by its file name.
function(hlive_add_parts)
    foreach(part ${ARGN})
        if(NOT TARGET ${part})
            configure_file(${part} ${hlive_BINARY_DIR} COPYONLY)
        endif()
        if(NOT hlive_IS_TOP_LEVEL)
            continue()
        elseif(TARGET ${part})
            install(TARGETS ${part} DESTINATION ${HLIVE_PARTS_DIR})
        else()
            install(FILES ${part} DESTINATION ${HLIVE_PARTS_DIR})
        endif()
    endforeach()
endfunction()

# Installs in `folder` a relative link to a part, for those who look for it there.
function(hlive_link_to_part name folder)
    get_filename_component(from ${folder} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX}/)
    get_filename_component(to ${HLIVE_PARTS_DIR}/${name} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX}/)
    file(RELATIVE_PATH target ${from} ${to})
    set(links ${hlive_BINARY_DIR}/package/links/${folder})
    file(MAKE_DIRECTORY ${links})
    file(CREATE_LINK ${target} ${links}/${name} SYMBOLIC)
    install(FILES ${links}/${name} DESTINATION ${folder})
endfunction()
