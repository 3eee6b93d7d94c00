# hlive_add_traced_library(NAME [LEVEL all|stores|realizations] <arguments of add_halide_library>)
#
# Makes NAME_traced, a twin of the Halide library NAME: the same function and the same header, NAME.h, but compiled
# with tracing and bringing the shim with it. Link it in the place of NAME.
function(hlive_add_traced_library name)
    if(NOT COMMAND add_halide_library)
        message(FATAL_ERROR "hlive_add_traced_library needs find_package(Halide) first")
    endif()
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "LEVEL;GENERATOR;FUNCTION_NAME" "")
    foreach(key GENERATOR FUNCTION_NAME)
        if(NOT ARG_${key})
            set(ARG_${key} ${name})
        endif()
    endforeach()
    if(NOT ARG_LEVEL OR ARG_LEVEL STREQUAL "all")
        set(features trace_loads trace_stores trace_realizations)
    elseif(ARG_LEVEL STREQUAL "stores")
        set(features trace_stores trace_realizations)
    elseif(ARG_LEVEL STREQUAL "realizations")
        set(features trace_realizations)
    else()
        message(FATAL_ERROR "hlive_add_traced_library: LEVEL is all, stores or realizations, not '${ARG_LEVEL}'")
    endif()

    # A keyword that is given twice adds to its list, so the caller's FEATURES stay.
    add_halide_library(${name}_traced ${ARG_UNPARSED_ARGUMENTS} GENERATOR ${ARG_GENERATOR}
                       FUNCTION_NAME ${ARG_FUNCTION_NAME} FEATURES ${features})
    set(headers ${CMAKE_CURRENT_BINARY_DIR}/${name}_traced.include)
    file(GENERATE OUTPUT ${headers}/${name}.h CONTENT "#include \"${name}_traced.h\"\n")
    target_include_directories(${name}_traced BEFORE INTERFACE $<BUILD_INTERFACE:${headers}>)
    target_link_libraries(${name}_traced INTERFACE hlive::shared)
endfunction()
