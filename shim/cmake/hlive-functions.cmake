# hlive_add_halide_library(NAME <arguments of add_halide_library>)
#
# Makes the same library as add_halide_library does. Whatever links it also carries the pipeline's statement and
# assembly, which give `hlive profile` every loop.
function(hlive_add_halide_library name)
    _hlive_add_library(${name} "STMT;ASSEMBLY" ${ARGN})
    foreach(variable IN LISTS _hlive_results)
        set(${variable} "${${variable}}" PARENT_SCOPE)
    endforeach()
endfunction()

# Carries the `outputs` of the generator. The caller's own result variables are set, and named in _hlive_results.
function(_hlive_add_library name outputs)
    if(NOT COMMAND add_halide_library)
        message(FATAL_ERROR "hlive_add_halide_library needs find_package(Halide) first")
    endif()
    set(results ASSEMBLY BITCODE COMPILER_LOG CONCEPTUAL_STMT CONCEPTUAL_STMT_HTML C_SOURCE DEVICE_CODE FEATURIZATION
        FUNCTION_INFO_HEADER HEADER HLPIPE LLVM_ASSEMBLY PYTHON_EXTENSION PYTORCH_WRAPPER REGISTRATION
        SCHEDULE STMT STMT_HTML)
    cmake_parse_arguments(ARG "C_BACKEND;GRADIENT_DESCENT;NO_THREADS;NO_DL_LIBS"
        "${results};AUTOSCHEDULER;FILE_BASE_NAME;FROM;FUNCTION_NAME;GENERATOR;NAMESPACE;USE_RUNTIME"
        "TARGETS;FEATURES;PARAMS;PLUGINS;DEPENDS" ${ARGN})
    if(NOT ARG_TARGETS)
        set(ARG_TARGETS ${Halide_TARGET})
    endif()
    list(LENGTH ARG_TARGETS target_count)
    if(target_count GREATER 1) # Halide writes files for each, but tells CMake of others, which are never up to date.
        message(STATUS "${name} is for several targets, so it carries no code for hlive; use --stmt and --listing")
        set(outputs "")
    elseif(ARG_C_BACKEND)
        list(REMOVE_ITEM outputs ASSEMBLY)
    endif()

    set(variables "")
    foreach(result IN LISTS results)
        list(APPEND variables ${ARG_${result}})
    endforeach()
    set(more "")
    foreach(output IN LISTS outputs)
        if(NOT ARG_${output})
            set(ARG_${output} _hlive_${output})
            list(APPEND more ${output} _hlive_${output})
        endif()
    endforeach()
    add_halide_library(${name} ${ARGN} ${more})
    foreach(variable IN LISTS variables)
        set(${variable} "${${variable}}" PARENT_SCOPE)
    endforeach()
    set(_hlive_results ${variables} PARENT_SCOPE)
    # hlive finds a pipeline and its buffers by these two, which --gc-sections would drop.
    if(NOT ARG_FUNCTION_NAME)
        set(ARG_FUNCTION_NAME ${name})
    endif()
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_OPTIONS
        LINKER:--undefined=${ARG_FUNCTION_NAME}_argv LINKER:--undefined=${ARG_FUNCTION_NAME}_metadata)
    if(NOT outputs)
        return()
    endif()

    set(macro_STMT HLIVE_STMT)
    set(macro_ASSEMBLY HLIVE_LISTING)
    set(text "")
    set(files "")
    foreach(output IN LISTS outputs)
        get_filename_component(file "${${ARG_${output}}}" ABSOLUTE BASE_DIR ${CMAKE_CURRENT_BINARY_DIR})
        string(APPEND text "#define ${macro_${output}} \"${file}\"\n")
        list(APPEND files ${file})
    endforeach()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.hlive.cpp)
    file(GENERATE OUTPUT ${source} CONTENT "${text}#include \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hlive-code.cpp\"\n")
    # A compiler cache does not look at what the assembler includes, so this is no ordinary target.
    add_custom_command(OUTPUT ${source}.o DEPENDS ${source} ${files} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E env CCACHE_DISABLE=1 ${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1} -c ${source} -o ${source}.o)
    add_custom_target(${name}.hlive DEPENDS ${source}.o)
    add_dependencies(${name}.hlive ${name})
    # An object is always linked, while an archive's member that nothing calls is not.
    add_library(${name}.carried UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${name}.carried PROPERTIES IMPORTED_LOCATION ${source}.o)
    add_dependencies(${name}.carried ${name}.hlive)
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<BUILD_INTERFACE:${name}.carried>)
endfunction()

# hlive_add_traced_library(NAME [LEVEL all|stores|realizations] <arguments of add_halide_library>)
#
# Makes NAME_traced, a twin of the Halide library NAME: the same function and the same header, NAME.h, but compiled
# with tracing, and bringing the shim and its statement with it. Link it in the place of NAME.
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
    _hlive_add_library(${name}_traced STMT ${ARG_UNPARSED_ARGUMENTS} GENERATOR ${ARG_GENERATOR}
                       FUNCTION_NAME ${ARG_FUNCTION_NAME} FEATURES ${features})
    set(headers ${CMAKE_CURRENT_BINARY_DIR}/${name}_traced.include)
    file(GENERATE OUTPUT ${headers}/${name}.h CONTENT "#include \"${name}_traced.h\"\n")
    target_include_directories(${name}_traced BEFORE INTERFACE $<BUILD_INTERFACE:${headers}>)
    target_link_libraries(${name}_traced INTERFACE hlive::shared)
endfunction()
