# libprecip as other programs see it: the shared library, the examples, and what is installed.
include(CMakePackageConfigHelpers)
set(version_script ${CMAKE_CURRENT_LIST_DIR}/libprecip.map)

# The engine's thread may outlive the last event by a tick, so the library is never unloaded.
add_library(precip_shared SHARED $<TARGET_OBJECTS:precip_engine>)
target_link_libraries(precip_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(precip_shared PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
set_target_properties(precip_shared PROPERTIES OUTPUT_NAME precip EXPORT_NAME precip LINK_DEPENDS ${version_script}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(precip_static PROPERTIES EXPORT_NAME static)

# A driver that the program loads calls the engine inside the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_script})
file(STRINGS ${version_script} public_symbols REGEX "^ +precip_")
string(REPLACE "\;" ";" public_symbols "${public_symbols}")
string(REGEX REPLACE ";+" ";\n" public_symbols "${public_symbols}")
file(CONFIGURE OUTPUT generated/driver-symbols.txt CONTENT "{\n${public_symbols}};\n")
target_sources(precip PRIVATE $<TARGET_OBJECTS:precip_engine>)
target_link_options(precip PRIVATE LINKER:--dynamic-list=${CMAKE_BINARY_DIR}/generated/driver-symbols.txt)

foreach(example count_region sample_self)
  add_executable(${example} examples/library/${example}.c)
  target_link_libraries(${example} PRIVATE precip_shared)
endforeach()
add_library(wait_pmu MODULE examples/library/wait_pmu.c)
set_target_properties(count_region sample_self wait_pmu PROPERTIES PREFIX ""
                      RUNTIME_OUTPUT_DIRECTORY examples LIBRARY_OUTPUT_DIRECTORY examples)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/precip)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/precip.pc.in package/precip.pc @ONLY)
write_basic_package_version_file(package/precip-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS precip_shared precip_static EXPORT precip-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS wait_pmu DESTINATION ${CMAKE_INSTALL_LIBDIR}/precip)
install(DIRECTORY include/precip TYPE INCLUDE)
install(DIRECTORY examples/library DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(EXPORT precip-targets NAMESPACE precip:: DESTINATION ${package_dir})
install(FILES cmake/precip-config.cmake.in RENAME precip-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_BINARY_DIR}/package/precip-config-version.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_BINARY_DIR}/package/precip.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
