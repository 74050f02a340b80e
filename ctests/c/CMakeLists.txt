# A user's project, which builds the program at EXAMPLE.
cmake_minimum_required(VERSION 3.16)
project(example C)

find_package(tilewright 999 QUIET)
if(tilewright_FOUND)
  message(FATAL_ERROR "version ${tilewright_VERSION} was taken for 999")
endif()

find_package(tilewright 0.0.1 REQUIRED)
find_package(tilewright ${VERSION} EXACT REQUIRED)
add_executable(example "${EXAMPLE}")
target_link_libraries(example PRIVATE tilewright::tilewright)
add_executable(shared "${EXAMPLE}")
target_link_libraries(shared PRIVATE tilewright::shared)

if(TARGET tilewright::blas)
  foreach(library blas blas_shared)
    add_executable(${library} blas.c)
    target_link_libraries(${library} PRIVATE tilewright::${library} tilewright::tilewright pthread m)
  endforeach()
endif()
