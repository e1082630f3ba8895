find_package(GTest REQUIRED)

add_library(test_support STATIC support.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE FLOPCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(flopcast_tests ${sources} ${PROJECT_SOURCE_DIR}/src/app/library.cpp)
target_link_libraries(flopcast_tests PRIVATE test_support flopcast_objects GTest::gmock GTest::gtest_main)
# Test code is slow to optimise and quick to run.
target_compile_options(flopcast_tests PRIVATE -O0)
target_precompile_headers(flopcast_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/format.h>
  <filesystem> <fstream> <random> <complex> <functional>)

include(GoogleTest)
gtest_discover_tests(flopcast_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT HF_HUB_OFFLINE=1)

# Tests that are programs of their own.
file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt */*/*/CMakeLists.txt)
foreach(list IN LISTS programs)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

set(FLOPCAST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest")
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME Program.${name}
    COMMAND ${FLOPCAST_PYTHON} -B -m pytest -q -p no:cacheprovider ${script})
  # The cost starts these before the many short tests.
  set_tests_properties(Program.${name} PROPERTIES
    ENVIRONMENT FLOPCAST=$<TARGET_FILE:flopcast_cli> COST 100)
endforeach()
