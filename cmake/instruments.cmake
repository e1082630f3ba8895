# For tests/hardening.mk: Clang's counters, which guide the fuzzer and measure coverage.
option(FLOPCAST_INSTRUMENTS "Build for fuzzing and coverage" OFF)
if(NOT FLOPCAST_INSTRUMENTS)
  return()
endif()

foreach(objects models commands)
  target_compile_options(flopcast_${objects} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
target_compile_options(flopcast_models PRIVATE -fprofile-instr-generate -fcoverage-mapping)
target_link_options(flopcast_objects INTERFACE -fprofile-instr-generate)

set_property(SOURCE src/core/io/encoding.cpp src/core/io/json.cpp src/records/record.cpp
  src/explain/profiler_trace.cpp APPEND PROPERTY COMPILE_OPTIONS
  -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/unsanitized.txt)
