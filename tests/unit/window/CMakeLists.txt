if(NOT TARGET hlive_views)
    return()
endif()
# Beside the fonts.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
    hlive_unit_test(${source} hlive_views hlive_player_support)
endforeach()
