cmake_minimum_required(VERSION 3.20)
project(precip VERSION 0.1.0 DESCRIPTION "Linux profiler that blames the right instruction" LANGUAGES C)

set(PRECIP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(PRECIP_WERROR "Treat warnings as errors" OFF)
option(PRECIP_STATIC "Link the libraries statically where all their archives are installed" ON)
option(PRECIP_TESTS "Build the tests" OFF)

include(GNUInstallDirs)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE PRECIP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -fno-semantic-interposition
                    $<$<BOOL:${PRECIP_WERROR}>:-Werror>)
if(PRECIP_SANITIZE)
  add_compile_options(-fsanitize=${PRECIP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${PRECIP_SANITIZE})
endif()
include_directories(include src ${CMAKE_BINARY_DIR}/generated)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED libdw libelf libzstd zlib libdeflate liblzma libtraceevent json-c libprotobuf-c ncursesw)
set(dependencies ${DEPS_LINK_LIBRARIES})
# Loading a dozen shared libraries would take a quarter of the time of `stat true`.
if(PRECIP_STATIC)
  foreach(name dw elf zstd z deflate lzma bz2 traceevent json-c protobuf-c ncursesw tinfo)
    find_library(ARCHIVE_${name} lib${name}.a)
    list(APPEND archives ${ARCHIVE_${name}})
  endforeach()
  if(NOT archives MATCHES NOTFOUND)
    set(dependencies ${archives})
  endif()
endif()
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

function(precip_sources out)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${out} ${found} PARENT_SCOPE)
endfunction()

# libprecip: needs libc alone.
precip_sources(engine_sources src/base src/event src/pmu)
add_library(precip_engine OBJECT ${engine_sources})
add_library(precip_static STATIC $<TARGET_OBJECTS:precip_engine>)
set_target_properties(precip_static PROPERTIES OUTPUT_NAME precip)
target_link_libraries(precip_static PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The profiler without its command line, which the tests link too.
precip_sources(core_sources src/perfdata src/arch src/binary src/unwind src/skid src/fields src/profile src/record
               src/view)
add_library(precip_core STATIC ${core_sources})
target_link_libraries(precip_core PUBLIC precip_static ${dependencies} ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY} m)
target_compile_options(precip_core PUBLIC ${DEPS_CFLAGS_OTHER})
target_include_directories(precip_core SYSTEM PUBLIC ${DEPS_INCLUDE_DIRS})

# Each file in src/cli/commands defines the command of its name.
file(GLOB command_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/src/cli/commands src/cli/commands/*.c)
list(TRANSFORM command_files REPLACE "^(.*)\\.c$" "COMMAND(\\1)\n")
string(JOIN "" command_list ${command_files})
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${command_list}")

precip_sources(cli_sources src/cli)
add_executable(precip ${cli_sources})
target_link_libraries(precip PRIVATE precip_core)
install(TARGETS precip)

if(PRECIP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
