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

Sha256::Sha256() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Looking the algorithm up takes longer than hashing a message.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  check(EVP_DigestInit_ex(state_.get(), kAlgorithm, nullptr));
}

void Sha256::add(std::string_view bytes) {
  check(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()));
}

Digest Sha256::finish() {
  Digest digest;
  check(EVP_DigestFinal_ex(state_.get(), reinterpret_cast<uint8_t*>(digest.bytes.data()), nullptr));
  return digest;
}

Digest sha256(std::initializer_list<std::string_view> pieces) {
  Sha256 hash;
  for (const std::string_view piece : pieces) hash.add(piece);
  return hash.finish();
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
