# A BERT encoder, built against an installed libphi: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(bert LANGUAGES CXX)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
endif()
find_package(nlohmann_json 3.9 REQUIRED)
if(NOT TARGET example_common)
  add_subdirectory(../common common)
endif()

add_library(bert_files STATIC config.cc model.cc)
target_link_libraries(bert_files PUBLIC example_common)

add_executable(bert batch.cc encoder.cc main.cc pooling.cc)
target_link_libraries(bert PRIVATE bert_files)
