# Fails if LIBRARY exports a symbol that does not match OURS, or needs the driver in order to load.

cmake_minimum_required(VERSION 3.22)
execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" symbols "${output}")
if(NOT "phi_op_call" IN_LIST symbols)
  message(FATAL_ERROR "${LIBRARY} does not export phi_op_call")
endif()
list(FILTER symbols EXCLUDE REGEX "${OURS}")
if(symbols)
  message(FATAL_ERROR "These exported symbols are not ours: ${symbols}")
endif()

execute_process(COMMAND ${OBJDUMP} --private-headers ${LIBRARY}
                OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(headers MATCHES "NEEDED +(libcu[^\n]*)")
  message(FATAL_ERROR "${LIBRARY} cannot load without ${CMAKE_MATCH_1}")
endif()
