# The plug-in, for the llama.cpp whose source is in LLAMA_CPP. build.cmake does all of this in one command.
cmake_minimum_required(VERSION 3.14)
project(ggml-tilewright CXX)
find_package(tilewright REQUIRED)

get_filename_component(ggml "${LLAMA_CPP}/ggml" ABSOLUTE)
if(NOT EXISTS "${ggml}/src/ggml-cpu/traits.h")
  message(FATAL_ERROR "Set LLAMA_CPP to the folder of llama.cpp's source. \"${LLAMA_CPP}\" has no ggml/src/ggml-cpu/traits.h.")
endif()

# What ggml_version() and ggml_commit() say in a build of that source.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${ggml}/CMakeLists.txt")
file(STRINGS "${ggml}/CMakeLists.txt" version REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
string(REPLACE ";" "." version "${version}")
execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY "${ggml}"
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)

# ggml's own symbols are those of the program that loads it.
add_library(ggml-tilewright MODULE buffer.cpp load.cpp matmul.cpp)
target_compile_definitions(ggml-tilewright PRIVATE GGML_VERSION_BUILT_FOR="${version}" GGML_COMMIT_BUILT_FOR="${commit}")
target_compile_features(ggml-tilewright PRIVATE cxx_std_17)
target_compile_options(ggml-tilewright PRIVATE -Wall -Wextra)
target_include_directories(ggml-tilewright SYSTEM PRIVATE "${ggml}/include" "${ggml}/src" "${ggml}/src/ggml-cpu")
target_link_libraries(ggml-tilewright PRIVATE tilewright::tilewright ${CMAKE_DL_LIBS})
set_target_properties(ggml-tilewright PROPERTIES CXX_VISIBILITY_PRESET hidden)
