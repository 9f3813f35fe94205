# What nvcc must refuse of the primitives, and what it must make of them on cards that no test has.

cmake_minimum_required(VERSION 3.22)
list(TRANSFORM INCLUDES PREPEND -I OUTPUT_VARIABLE include_options)

# Sets `failed` and `output` for the PTX of one case of primitives_probe.cu.
macro(probe case architecture)
  execute_process(COMMAND ${NVCC} -std=c++17 ${include_options} -D${case} -arch=${architecture} --ptx
                          -o primitives_probe.ptx ${CMAKE_CURRENT_LIST_DIR}/primitives_probe.cu
                  RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT failed)
    file(READ primitives_probe.ptx output)
  endif()
endmacro()

foreach(case WARP_FP8 WARPGROUP_FP8)
  probe(${case} compute_90a)
  if(NOT failed OR NOT output MATCHES "take only phi::float16 and phi::bfloat16")
    message(SEND_ERROR "${case} must fail with a static_assert, but gives: ${output}")
  endif()
endforeach()

probe(BULK_COPY compute_120)
if(failed OR NOT output MATCHES "cp.async.bulk.shared::cta" OR output MATCHES "shared::cluster")
  message(SEND_ERROR "A bulk copy must name only the block's own shared memory, but gives: ${output}")
endif()
