# A chat engine, built against an installed libphi: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(llm LANGUAGES CXX)

if(NOT TARGET example_common)
  find_package(phi REQUIRED)
  find_package(nlohmann_json 3.9 REQUIRED)
  add_subdirectory(../common example_common)
endif()

find_package(Threads REQUIRED)
add_executable(llm config.cc decoder.cc engine.cc expert_layer.cc linear.cc main.cc model.cc products.cc
               quantized_files.cc ranks.cc request.cc rope.cc rounding.cc scheme.cc split.cc step.cc weights.cc)
target_link_libraries(llm PRIVATE example_common Threads::Threads)
