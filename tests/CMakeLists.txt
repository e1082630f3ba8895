find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(flopcast_tests ${sources})
target_link_libraries(flopcast_tests PRIVATE flopcast_layers GTest::gmock GTest::gtest_main)
target_include_directories(flopcast_tests PRIVATE .)
target_compile_definitions(flopcast_tests PRIVATE FLOPCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code is slow to optimise and quick to run.
target_compile_options(flopcast_tests PRIVATE -O0)
target_precompile_headers(flopcast_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/format.h>)

include(GoogleTest)
gtest_discover_tests(flopcast_tests DISCOVERY_MODE PRE_TEST)

add_subdirectory(engine/cuda)

set(FLOPCAST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest")
add_test(NAME Program
  COMMAND ${FLOPCAST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(Program PROPERTIES ENVIRONMENT FLOPCAST=$<TARGET_FILE:flopcast_cli>)
