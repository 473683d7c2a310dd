# The generated loops as a user's CMake project, in C and C++.
cmake_minimum_required(VERSION 3.15)
project(loops C CXX)
find_package(lull REQUIRED)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Werror)
add_link_options(-Werror)

file(WRITE ${CMAKE_BINARY_DIR}/header.cpp "#include <lull.h>\n")
add_executable(loops some.c run_loops.c ${CMAKE_BINARY_DIR}/header.cpp)
target_link_libraries(loops PRIVATE lull::lull)
