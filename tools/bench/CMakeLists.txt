if(NOT PHI_HAS_CUDA)
  add_custom_target(phi_bench VERBATIM
                    COMMAND ${CMAKE_COMMAND} -E echo "phi_bench times GPU kernels, and needs CUDA"
                    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

add_executable(phi_bench host_cost.cu main.cc op_workload.cu timing.cu)
foreach(family IN LISTS PHI_FAMILIES)
  file(GLOB cases CONFIGURE_DEPENDS ${family}*_cases.c[cu])
  target_sources(phi_bench PRIVATE ${cases})
endforeach()
target_link_libraries(phi_bench PRIVATE phi::phi)
