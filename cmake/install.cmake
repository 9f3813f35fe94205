# The installed tree. Every path in it is relative, so it can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(phi_info PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS phi paddle_compat EXPORT phi INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS phi_info)
install(DIRECTORY include/phi/ primitives funcs DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/phi
        FILES_MATCHING PATTERN *.h PATTERN *.cuh)
install(FILES ${PHI_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/phi/dlpack)
# Apart from the rest, or they would hide the headers of a Paddle that the engine also uses.
install(DIRECTORY ${PHI_PADDLE_HEADERS} TYPE INCLUDE)
target_include_directories(paddle_compat INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/phi-paddle>)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# A shared library with only private dependencies needs nothing beyond its exported target.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/phi)
install(EXPORT phi NAMESPACE phi:: FILE phi-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(phi-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/phi-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/phi.pc.in phi.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/phi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME libphi-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
