find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)

# An interface target over static archives. The command is started once per call, and loading
# a dozen shared objects would take longer than the call itself.
function(static_libraries target)
  add_library(${target} INTERFACE)
  foreach(name IN LISTS ARGN)
    find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
    target_link_libraries(${target} INTERFACE ${${name}_ARCHIVE})
  endforeach()
endfunction()

# RocksDB reaches its thread-local counters several times for each key, and from a shared object
# that is a call each time.
static_libraries(rocksdb_archive rocksdb)
target_link_libraries(rocksdb_archive INTERFACE snappy z bz2 lz4 zstd Threads::Threads)

static_libraries(decompression z zstd)
static_libraries(capnp_rpc capnp-rpc capnp kj-async kj)
target_link_libraries(capnp_rpc INTERFACE Threads::Threads)
static_libraries(kj_web kj-http kj-tls)
target_link_libraries(kj_web INTERFACE capnp_rpc OpenSSL::SSL)
static_libraries(abseil absl_raw_hash_set absl_hash absl_city absl_low_level_hash
                 absl_time absl_time_zone absl_civil_time absl_strings absl_strings_internal
                 absl_int128 absl_base absl_spinlock_wait absl_throw_delegate
                 absl_raw_logging_internal)
