# Accepts a request for this version, or for an earlier one that Cargo would call compatible.

set(PACKAGE_VERSION "@VERSION@")
string(REGEX MATCH "^(0\\.)?[0-9]+" _oldest_compatible "${PACKAGE_VERSION}")

if(PACKAGE_FIND_VERSION VERSION_GREATER_EQUAL _oldest_compatible
   AND PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
