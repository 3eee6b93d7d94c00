# What is installed besides the parts, and the .deb. All paths are relative, so any prefix works.
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(made ${PROJECT_BINARY_DIR}/package)
if(SKBUILD)
    set(package_dir cmake)
    set(environment ${SKBUILD_DATA_DIR}/) # The top of the Python environment, where man and bash look.
else()
    set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hlive)
endif()

install(FILES ${PROJECT_BINARY_DIR}/libhlive.a TYPE LIB)
install(FILES shim/include/hlive.h TYPE INCLUDE)
configure_package_config_file(${here}/hlive-config.cmake.in ${made}/hlive-config.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${made}/hlive-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${made}/hlive-config.cmake ${made}/hlive-config-version.cmake ${here}/hlive-functions.cmake
        ${here}/hlive-code.cpp
        DESTINATION ${package_dir})
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${here}/hlive.pc.in ${made}/hlive.pc @ONLY)
install(FILES ${made}/hlive.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET hlive-manual)
    install(FILES ${made}/hlive.1 DESTINATION ${environment}${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${made}/hlive.bash DESTINATION ${environment}${CMAKE_INSTALL_DATADIR}/bash-completion/completions
            RENAME hlive)
endif()
# pyproject.toml says the rest for a wheel.
if(SKBUILD)
    return()
endif()

hlive_link_to_part(libhlive.so ${CMAKE_INSTALL_LIBDIR})
if(HLIVE_TOOLS)
    hlive_link_to_part(hlive ${CMAKE_INSTALL_BINDIR})
    hlive_link_to_part(hlive lib/python3/dist-packages/hlive)
    install(DIRECTORY monitor/python/hlive DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
    install(DIRECTORY docs TYPE DOC)
    install(FILES README.md TYPE DOC)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hlive maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ffmpeg, g++, libhalide14-0-dev, libjpeg-dev, libpng-dev, python3-halide, python3-numpy")
include(CPack)
