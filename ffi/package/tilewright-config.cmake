# Defines the target tilewright::tilewright, which is static, and tilewright::shared if that library
# is there. Paths are relative to this file, so the prefix can move.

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
  unset(_tilewright_prefix)
endif()
