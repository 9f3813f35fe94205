add_subdirectory(plugin)

# Programs and tests find these relative to the build folder, so that a bundle can be moved.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
foreach(scripts bert common llm)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${scripts} ${PROJECT_BINARY_DIR}/share/${scripts} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sample/data ${PROJECT_BINARY_DIR}/share/sample SYMBOLIC)

find_package(nlohmann_json 3.9 QUIET)
if(NOT nlohmann_json_FOUND)
  message(STATUS "libphi: nlohmann_json was not found, so this build has no BERT or LLM example")
elseif(PHI_KERNELS STREQUAL "all")
  add_subdirectory(common)
  add_subdirectory(bert)
  add_subdirectory(llm)
endif()

if(NOT "sampling" IN_LIST PHI_FAMILIES)
  return()
endif()

add_library(sample_files STATIC sample/npy.cc sample/probabilities.cc)
target_link_libraries(sample_files PUBLIC phi::phi)

add_executable(sample sample/main.cc)
target_link_libraries(sample PRIVATE sample_files)
