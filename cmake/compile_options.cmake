# How all of this project's code is compiled. None of it reaches a project that links the library.

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The static runtime loads on a machine that has no driver.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

set(host_options
    -Wall -Wextra
    -ffp-contract=off # arithmetic that both backends share must not be fused on one of them
    -fno-semantic-interposition)
set(cuda_options --compress-mode=size)
if(PHI_WARNINGS_AS_ERRORS)
  list(APPEND host_options -Werror)
  list(APPEND cuda_options --Werror=all-warnings)
endif()
list(JOIN host_options "," host_options_for_nvcc)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_options}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options};-Xcompiler=${host_options_for_nvcc}>")
# __FILE__ starts at the root, also where ccache has made the path relative. Apart from the other host
# options, ccache knows to leave these out of its hash.
file(RELATIVE_PATH build_to_source ${CMAKE_BINARY_DIR} ${PROJECT_SOURCE_DIR}/-)
string(REGEX REPLACE "-$" "" build_to_source ${build_to_source})
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=${build_to_source}=)
# Private headers are included by their path from the root.
include_directories(${PROJECT_SOURCE_DIR})
