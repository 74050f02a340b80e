# Defines the target tilewright::tilewright, which is static. It also defines tilewright::shared,
# tilewright::blas (static) and tilewright::blas_shared, if their libraries are there. Paths are
# relative to this file, so the prefix can move.

if(NOT TARGET tilewright::tilewright)
  get_filename_component(_tilewright_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(tilewright::tilewright STATIC IMPORTED)
  set_target_properties(tilewright::tilewright PROPERTIES
    IMPORTED_LOCATION "${_tilewright_prefix}/lib/libtilewright.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_tilewright_prefix}/include")
  if(EXISTS "${_tilewright_prefix}/lib/libtilewright.so.0")
    add_library(tilewright::shared SHARED IMPORTED)
    set_target_properties(tilewright::shared PROPERTIES
      IMPORTED_LOCATION "${_tilewright_prefix}/lib/libtilewright.so.0"
      IMPORTED_SONAME libtilewright.so.0
      INTERFACE_INCLUDE_DIRECTORIES "${_tilewright_prefix}/include")
  endif()
  if(EXISTS "${_tilewright_prefix}/lib/libtilewright_blas.a")
    add_library(tilewright::blas STATIC IMPORTED)
    set_target_properties(tilewright::blas PROPERTIES
      IMPORTED_LOCATION "${_tilewright_prefix}/lib/libtilewright_blas.a"
      INTERFACE_LINK_LIBRARIES "pthread;dl;m")
    add_library(tilewright::blas_shared SHARED IMPORTED)
    set_target_properties(tilewright::blas_shared PROPERTIES
      IMPORTED_LOCATION "${_tilewright_prefix}/lib/libtilewright_blas.so.0"
      IMPORTED_SONAME libtilewright_blas.so.0)
  endif()
  unset(_tilewright_prefix)
endif()
