// Linked into every program of a sanitized build. Tests start programs with an environment of
// their own, swallow what they print and kill them, so options are built in, and reports go to
// files that `./dev sanitize` looks for.

// NOLINTBEGIN(bugprone-reserved-identifier)

extern "C" const char* __asan_default_options() {
  return "log_path='" CTXVC_REPORTS "/report':handle_abort=1";
}

extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

extern "C" const char* __tsan_default_options() { return "log_path='" CTXVC_REPORTS "/report'"; }

// Debian's RocksDB is not instrumented, so TSan sees its copies and frees but not the atomics that
// order them. The anchors spare our functions that merely take one of its types. Likewise for the
// guard of the static address lists that KJ fills when a first thread sets up its network.
extern "C" const char* __tsan_default_suppressions() {
  return "race:^rocksdb::\n"
         "race:^non-virtual thunk to rocksdb::\n"
         "race:^kj::_::CidrRange::\n";
}

// NOLINTEND(bugprone-reserved-identifier)
