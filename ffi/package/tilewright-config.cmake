# Defines the target tilewright::tilewright. Paths are relative to this file, so the prefix can move.

if(NOT TARGET tilewright::tilewright)
  get_filename_component(_tilewright_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(tilewright::tilewright STATIC IMPORTED)
  set_target_properties(tilewright::tilewright PROPERTIES
    IMPORTED_LOCATION "${_tilewright_prefix}/lib/libtilewright.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_tilewright_prefix}/include")
  unset(_tilewright_prefix)
endif()
