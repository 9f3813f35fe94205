# A BERT encoder, built against an installed libphi: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(bert LANGUAGES CXX)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
endif()
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(bert batch.cc config.cc encoder.cc main.cc model.cc safetensors.cc)
target_link_libraries(bert PRIVATE phi::phi nlohmann_json::nlohmann_json)
