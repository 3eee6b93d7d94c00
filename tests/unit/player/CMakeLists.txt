add_library(hlive_player_support STATIC loops.c script.c support.c untraced.c)
hlive_tool_target(hlive_player_support)
target_link_libraries(hlive_player_support PUBLIC hlive_test_support)

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
    hlive_unit_test(${source} hlive_player_support)
endforeach()
