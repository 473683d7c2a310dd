# A user's CMake project. WANTED is the version that it asks for.
cmake_minimum_required(VERSION 3.15)
project(user C)
find_package(lull ${WANTED} REQUIRED)

add_executable(shared user.c)
target_link_libraries(shared PRIVATE lull::lull)
add_executable(static user.c)
target_link_libraries(static PRIVATE lull::static)
