// Cap'n Proto takes each segment of an answer from `calloc`. From 16 KiB up, jemalloc zeroes memory
// by giving it back to the kernel, so every large answer would fault its pages in again. The
// linker sends the static libraries' calls here instead.

#include <cstdlib>
#include <cstring>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name.
extern "C" void* __wrap_calloc(size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
  void* memory = std::malloc(bytes);
  // A compiler would join `malloc` and `memset` into `calloc` again.
  if (memory != nullptr) explicit_bzero(memory, bytes);
  return memory;
}
