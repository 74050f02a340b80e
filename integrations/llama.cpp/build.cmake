# Builds tilewright's C library and then the plug-in, in ./ggml-tilewright:
#
#   cmake -D LLAMA_CPP=path/to/llama.cpp -P integrations/llama.cpp/build.cmake
#
# With -D TILEWRIGHT=DIR, it takes the library that `cargo xtask dist` installed there.
cmake_minimum_required(VERSION 3.19)
get_filename_component(build ggml-tilewright ABSOLUTE)
get_filename_component(source "${LLAMA_CPP}" ABSOLUTE)
if(TILEWRIGHT)
  get_filename_component(prefix "${TILEWRIGHT}" ABSOLUTE)
else()
  set(prefix "${build}/tilewright")
  execute_process(COMMAND cargo xtask dist --prefix "${prefix}" --library --types quantized
    WORKING_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}" COMMAND_ERROR_IS_FATAL ANY)
endif()
execute_process(COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${build}" -DCMAKE_BUILD_TYPE=Release
  "-DLLAMA_CPP=${source}" "-Dtilewright_DIR=${prefix}/lib/cmake/tilewright" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_COMMAND}" --build "${build}" COMMAND_ERROR_IS_FATAL ANY)
message("Load it with GGML_BACKEND_PATH=${build}/libggml-tilewright.so")
