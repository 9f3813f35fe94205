# A BERT encoder, built against an installed libphi: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(bert LANGUAGES CXX)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
endif()
find_package(nlohmann_json 3.9 REQUIRED)

add_library(bert_files STATIC config.cc model.cc safetensors.cc)
target_link_libraries(bert_files PUBLIC phi::phi nlohmann_json::nlohmann_json)

add_executable(bert batch.cc encoder.cc main.cc pooling.cc)
target_link_libraries(bert PRIVATE bert_files)
