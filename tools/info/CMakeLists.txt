add_executable(phi_info main.cc)
target_link_libraries(phi_info PRIVATE phi::phi)
