# Generates the encoder of pprof's messages.
find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h
                   COMMAND ${PROTOC_C} --c_out=${generated} pprof.proto
                   WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/src/view/export
                   DEPENDS src/view/export/pprof.proto VERBATIM)
target_sources(precip_core PRIVATE ${generated}/pprof.pb-c.c)
