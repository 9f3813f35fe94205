find_package(GTest 1.11 REQUIRED CONFIG)
include(GoogleTest)

# Tests spend their time in the library, so optimising them further would only slow the build.
string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

add_library(test_support STATIC support/integers.cc support/main.cc support/rounding.cc support/tensors.cc
            support/views.cc)
target_link_libraries(test_support PUBLIC phi::phi GTest::gmock Threads::Threads)
if(NOT PHI_HAS_CUDA)
  # Tests name GPU kernels that such a build lacks, and are skipped before they would call them.
  target_link_options(test_support INTERFACE LINKER:--unresolved-symbols=ignore-all LINKER:-z,lazy
                      LINKER:--export-dynamic)
endif()

# bin/<name>_test, from the given sources.
function(phi_add_suite name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE test_support)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

foreach(layer common primitives core funcs)
  phi_glob_sources(sources ${layer})
  phi_add_suite(${layer} ${sources})
endforeach()
if("elementwise" IN_LIST PHI_FAMILIES)
  phi_glob_sources(sources compat)
  list(FILTER sources EXCLUDE REGEX "/ported/[^/]*$")
  phi_add_suite(compat ${sources})
  if(PHI_HAS_CUDA)
    add_subdirectory(compat/ported)
    add_dependencies(compat_test ported_kernels)
  endif()
endif()
if(PHI_WITH_GLOG)
  target_sources(core_test PRIVATE library/gflags_test.cc)
  target_link_libraries(core_test PRIVATE PkgConfig::phi_gflags)
endif()

# A family's *_test files make its own suite. Its other files, the references and the conformance
# rows, go into the conformance suite as well.
phi_glob_sources(sources conformance)
# The abuse test describes its calls with the C ABI's own converters, which are not exported.
add_executable(conformance_test ${sources} ../core/c_api/dlpack.cc ../core/c_api/values.cc)
target_link_libraries(conformance_test PRIVATE test_support)
foreach(family IN LISTS PHI_FAMILIES)
  phi_glob_sources(tests kernels/${family})
  set(shared ${tests})
  list(FILTER tests INCLUDE REGEX "_test\\.c[cu]$")
  list(FILTER shared EXCLUDE REGEX "_test\\.c[cu]$")
  add_library(${family}_reference OBJECT ${shared})
  target_link_libraries(${family}_reference PRIVATE test_support)
  phi_add_suite(${family} ${tests})
  target_link_libraries(${family}_test PRIVATE ${family}_reference)
  target_link_libraries(conformance_test PRIVATE ${family}_reference)
endforeach()
if("linear" IN_LIST PHI_FAMILIES)
  # The choice of tiles is not exported.
  target_sources(linear_test PRIVATE ../kernels/linear/layout.cc ../kernels/linear/tiling.cc)
endif()

# One process for each backend: every start registers all the thousands of cases, which takes
# longer than running most of them.
set(on_gpu "*_GPU_*:FirstCall.*:Replays.*:HugeBatch.*:SharedGpu.*")
add_test(NAME Conformance.CPU COMMAND conformance_test --gtest_brief=1 --gtest_filter=-${on_gpu})
# It starts early, because under a sanitizer it is by far the longest.
set_tests_properties(Conformance.CPU PROPERTIES COST 900)
if(PHI_HAS_CUDA)
  add_test(NAME Conformance.GPU COMMAND conformance_test --gtest_brief=1 --gtest_filter=${on_gpu})
  set_tests_properties(Conformance.GPU PROPERTIES
                       SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests\\.\n.  SKIPPED")
endif()

if("sampling" IN_LIST PHI_FAMILIES)
  foreach(plugin good_plugin clashing_plugin)
    add_library(${plugin} MODULE library/${plugin}.cc)
    target_link_libraries(${plugin} PRIVATE phi::phi)
  endforeach()
  add_executable(early_and_late_host library/early_and_late_host.cc)
  target_link_libraries(early_and_late_host PRIVATE phi::phi)
  phi_add_suite(loading library/loading_test.cc)
  add_dependencies(loading_test good_plugin clashing_plugin early_and_late_host)

  add_library(test_kernels_plugin MODULE core/test_kernels.cc)
  target_link_libraries(test_kernels_plugin PRIVATE phi::phi)
  phi_add_suite(c_api c_api/c_api_test.cc)
  add_dependencies(c_api_test test_kernels_plugin)

  phi_add_suite(example examples/sample_test.cc)
  target_link_libraries(example_test PRIVATE sample_files)
  add_dependencies(example_test sample)
endif()

if(PHI_HAS_CUDA AND PHI_KERNELS STREQUAL "all")
  add_subdirectory(tutorial)
  phi_add_suite(tutorial tutorial/tutorial_test.cc)
  add_dependencies(tutorial_test tutorial)
endif()

if(TARGET bert_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python/tiny_bert ${PROJECT_BINARY_DIR}/share/tiny_bert SYMBOLIC)
  phi_add_suite(bert_files examples/bert_files_test.cc)
  target_link_libraries(bert_files_test PRIVATE bert_files)
endif()

set(checks ${CMAKE_CURRENT_SOURCE_DIR}/library)
function(phi_check_exports name library pattern)
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJDUMP=${CMAKE_OBJDUMP} -DOURS=${pattern}
                   -DLIBRARY=$<TARGET_FILE:${library}> -P ${checks}/check_exports.cmake)
endfunction()
phi_check_exports(Library.ExportsOnlyItsApi phi "^(_Z(N|NK|T[ISV]N)3phi|phi_|PhiKernel_)")
add_test(NAME Library.LayersIncludeOnlyEarlierOnes
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${checks}/check_layers.cmake)
add_test(NAME Library.KernelsDefineNothingOfEarlierLayers
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${PHI_OBJECTS}"
                 -P ${checks}/check_definitions.cmake)
add_test(NAME Library.TheEnginesHeaderIsPlainCpp
         COMMAND ${CMAKE_COMMAND} -DCXX=${CMAKE_CXX_COMPILER} "-DINCLUDES=${PHI_INCLUDE_DIRECTORIES}"
                 -P ${checks}/check_plain_header.cmake)
include(library/headers_alone.cmake)
if(PHI_HAS_CUDA)
  add_test(NAME Library.PrimitivesCompileOnlyWhatTheyCanDo
           COMMAND ${CMAKE_COMMAND} -DNVCC=${CMAKE_CUDA_COMPILER} "-DINCLUDES=${PHI_INCLUDE_DIRECTORIES}"
                   -P ${checks}/check_primitives_compile.cmake)
endif()

if("reduce" IN_LIST PHI_FAMILIES)
  add_test(NAME Library.OnlyMeanHoldsDividingReductions
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${PHI_OBJECTS}"
                   -P ${checks}/check_only_mean_divides.cmake)
endif()

if(NOT PHI_PYTHON OR NOT PHI_KERNELS STREQUAL "all")
  return()
endif()
phi_check_exports(Python.ItsLibraryExportsOnlyTheCAbi phi_kernels "^phi_")

# A file whose tests were all skipped shows as skipped.
function(phi_add_pytest name file)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${PHI_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in"
                       ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PHI_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  phi_add_pytest(Python.${name} ${file})
endforeach()
phi_add_pytest(Python.properties python/properties)
phi_add_pytest(Manual packaging/test_manual.py)
phi_add_pytest(Cards.ThisBuild packaging/test_cards.py::test_the_kernels_of_this_build_fit)
phi_add_pytest(Cards.Others packaging/test_cards.py::test_the_kernels_fit_other_cards)
set_tests_properties(Cards.Others PROPERTIES LABELS rebuilds TIMEOUT 7200)
if(PHI_INSTALL)
  phi_add_pytest(Packaging.Installed packaging/test_installed.py)
  phi_add_pytest(Packaging.FromSource packaging/test_from_source.py)
  phi_add_pytest(Packaging.PublicNames packaging/test_public_names.py)
  # Each installs from this build folder, which rewrites its manifest.
  set_tests_properties(Packaging.Installed Packaging.FromSource Packaging.PublicNames PROPERTIES RESOURCE_LOCK install)
  # It builds the library four more times. It starts first, so that it does not run alone at the end.
  set_tests_properties(Packaging.FromSource PROPERTIES LABELS rebuilds COST 1000)
endif()
