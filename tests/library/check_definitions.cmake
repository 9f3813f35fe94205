# Fails if a file of kernels/, among OBJECTS, defines a function of funcs or of the primitives. No
# include shows that, yet a build without that family would lack the function.

cmake_minimum_required(VERSION 3.22)
list(FILTER OBJECTS INCLUDE REGEX "\\.dir/(\\./)?kernels/")
if(NOT OBJECTS)
  message(FATAL_ERROR "No object of kernels/ was given")
endif()
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --defined-only ${object} OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  # Templates and inline functions are weak symbols, and belong to whoever uses them.
  if(symbols MATCHES " T (_ZNK?3phi(5funcs|3kps)[^\n]*)")
    message(SEND_ERROR "${object} defines ${CMAKE_MATCH_1}")
  endif()
endforeach()
