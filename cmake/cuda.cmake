# Decides whether there is a GPU backend (PHI_HAS_CUDA), and for which architectures.

set(PHI_MIN_CUDA 12.8) # for --compress-mode
set(PHI_HAS_CUDA OFF)
# Machine code for Ampere, Ada and Hopper, and PTX for every later card.
set(PHI_FALLBACK_ARCHITECTURES "80-real;90a-real;90-virtual"
    CACHE STRING "The architectures to build where no card is found and none is named")

if(PHI_WITH_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(STATUS "libphi: no CUDA toolkit was found, so this build has the CPU backend alone")
  elseif(CUDAToolkit_VERSION VERSION_LESS PHI_MIN_CUDA)
    message(STATUS "libphi: CUDA ${CUDAToolkit_VERSION} is older than ${PHI_MIN_CUDA}, "
                   "so this build has the CPU backend alone")
  else()
    set(PHI_HAS_CUDA ON)
  endif()
elseif(PHI_WITH_CUDA)
  find_package(CUDAToolkit ${PHI_MIN_CUDA} REQUIRED)
  set(PHI_HAS_CUDA ON)
else()
  message(STATUS "libphi: CUDA is turned off, so this build has the CPU backend alone")
endif()

# The architectures of the cards in this machine, or PHI_FALLBACK_ARCHITECTURES if it has none that
# libphi supports.
function(phi_detect_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE output RESULT_VARIABLE failed ERROR_QUIET)
  set(architectures "")
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${output}")
    foreach(capability IN LISTS capabilities)
      string(REPLACE "." "" number ${capability})
      if(number EQUAL 90)
        list(APPEND architectures 90a-real)
      elseif(number GREATER_EQUAL 80)
        list(APPEND architectures ${number}-real)
      endif()
    endforeach()
  endif()
  if(NOT architectures)
    set(architectures ${PHI_FALLBACK_ARCHITECTURES})
  endif()
  list(REMOVE_DUPLICATES architectures)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

if(PHI_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
  endif()
  # A parent project that enables CUDA has nvcc's default, which is older than libphi supports. The
  # change holds in this folder alone.
  list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX "^[0-7][0-9](-|$)")
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    phi_detect_architectures(CMAKE_CUDA_ARCHITECTURES)
  endif()
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  enable_language(CUDA)
  set(PHI_CUDA_VERSION ${CUDAToolkit_VERSION})
  list(JOIN CMAKE_CUDA_ARCHITECTURES ", " PHI_ARCHITECTURES)
  message(STATUS "libphi: CUDA ${PHI_CUDA_VERSION}, for ${PHI_ARCHITECTURES}")
endif()
