#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "base/fixed_bytes.h"
#include "base/mutex.h"

struct evp_md_ctx_st;

namespace ctxvc {

// Hashes bytes that come a piece at a time.
class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

// The hash of the concatenation of `pieces`.
Digest sha256(std::initializer_list<std::string_view> pieces);

// A source of random bytes. It is injected, so that a test's seed reproduces every id. Thread-safe.
class Random {
 public:
  virtual ~Random() = default;
  virtual void fill(std::span<char> out) = 0;

  template <typename Plain>
  Plain draw() {
    Plain drawn{};
    fill({reinterpret_cast<char*>(&drawn), sizeof(drawn)});
    return drawn;
  }
};

class SecureRandom final : public Random {
 public:
  void fill(std::span<char> out) override;

 private:
  // Bytes are fetched in bulk, because a call to OpenSSL costs about the same for 16 as for 4,096.
  std::array<char, 4096> pool_ GUARDED_BY(mutex_){};
  size_t left_ GUARDED_BY(mutex_) = 0;
  Mutex mutex_;
};

}  // namespace ctxvc
