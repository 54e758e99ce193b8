# libdeflate inflates debug sections more than twice as fast as zlib, which decides the time of a first report.
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
target_link_libraries(precip_core PUBLIC PkgConfig::DEFLATE)
