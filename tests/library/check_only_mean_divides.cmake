# Fails unless the reductions that divide their totals are instantiated in mean's object file, and in
# no other of OBJECTS.

cmake_minimum_required(VERSION 3.22)
set(dividing "")
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --demangle ${object} OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  if(symbols MATCHES "WriteQuotient<")
    cmake_path(GET object STEM name)
    list(APPEND dividing ${name})
  endif()
endforeach()
if(NOT dividing STREQUAL "mean_kernel")
  message(FATAL_ERROR "Only mean_kernel should hold dividing reductions, but these do: ${dividing}")
endif()
