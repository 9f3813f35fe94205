add_subdirectory(plugin)

if(NOT "sampling" IN_LIST PHI_FAMILIES)
  return()
endif()

add_library(sample_files STATIC sample/npy.cc sample/probabilities.cc)
target_link_libraries(sample_files PUBLIC phi::phi)

add_executable(sample sample/main.cc)
target_link_libraries(sample PRIVATE sample_files)

# The program finds its data relative to itself, so that a bundle can be moved.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sample/data ${PROJECT_BINARY_DIR}/share/sample SYMBOLIC)
