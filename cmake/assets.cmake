# Embeds src/view/assets/NAME.EXT as the string asset_NAME_EXT, which "assets.h" declares.
file(GLOB asset_files CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/src/view/assets/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset_files})

set(asset_declarations "#pragma once\n")
set(asset_definitions "#include \"assets.h\"\n")
foreach(path ${asset_files})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER asset_${name} name)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND asset_declarations "extern const char ${name}[];\n")
  string(APPEND asset_definitions "const char ${name}[] = \"${bytes}\";\n")
endforeach()

file(CONFIGURE OUTPUT generated/assets.h CONTENT "${asset_declarations}")
file(CONFIGURE OUTPUT generated/assets.c CONTENT "${asset_definitions}")
target_sources(precip_core PRIVATE ${CMAKE_BINARY_DIR}/generated/assets.c)
