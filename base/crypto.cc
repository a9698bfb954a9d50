#include "base/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <memory>
#include <utility>

#include "base/error.h"

namespace ctxvc {
namespace {

void check(int openssl_result) {
  if (openssl_result != 1) fail(ErrorCode::kFailed, "OpenSSL failed; check its configuration");
}

}  // namespace

Digest sha256(std::initializer_list<std::string_view> pieces) {
  // Looking the algorithm up takes longer than hashing a message.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(EVP_DigestInit_ex(hash.get(), kAlgorithm, nullptr));
  for (const std::string_view piece : pieces) {
    check(EVP_DigestUpdate(hash.get(), piece.data(), piece.size()));
  }
  Digest digest;
  check(EVP_DigestFinal_ex(hash.get(), reinterpret_cast<uint8_t*>(digest.bytes.data()), nullptr));
  return digest;
}

void SecureRandom::fill(std::span<char> out) {
  const MutexLock lock(mutex_);
  for (char& byte : out) {
    if (left_ == 0) {
      check(RAND_bytes(reinterpret_cast<uint8_t*>(pool_.data()), pool_.size()));
      left_ = pool_.size();
    }
    // Zero each byte as it is used, so that no copy of a salt remains after its value is erased.
    byte = std::exchange(pool_[--left_], 0);
  }
}

}  // namespace ctxvc
