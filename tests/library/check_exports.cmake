# Fails if LIBRARY exports anything but its own API, or needs the driver in order to load.

execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" symbols "${output}")
if(NOT symbols MATCHES "FindOp")
  message(FATAL_ERROR "${LIBRARY} does not export FindOp")
endif()
list(FILTER symbols EXCLUDE REGEX "^(_Z(N|NK|T[ISV]N)3phi|phi_)")
if(symbols)
  message(FATAL_ERROR "These exported symbols are not ours: ${symbols}")
endif()

execute_process(COMMAND ${OBJDUMP} --private-headers ${LIBRARY}
                OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(headers MATCHES "NEEDED +(libcu[^\n]*)")
  message(FATAL_ERROR "${LIBRARY} cannot load without ${CMAKE_MATCH_1}")
endif()
