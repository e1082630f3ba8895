cmake_minimum_required(VERSION 3.16)
project(best_layout CXX)

find_package(flopcast REQUIRED)
add_executable(best_layout best_layout.cpp)
target_link_libraries(best_layout PRIVATE flopcast::flopcast)
