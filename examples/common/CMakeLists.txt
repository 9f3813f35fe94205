# What the example engines share: model files, a command line and a device.
add_library(example_common STATIC checkpoint.cc command_line.cc device.cc safetensors.cc settings.cc)
target_include_directories(example_common PUBLIC .)
target_link_libraries(example_common PUBLIC phi::phi nlohmann_json::nlohmann_json)
