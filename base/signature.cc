#include "base/signature.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "base/error.h"

namespace ctxvc {
namespace {

void require_done(bool is_done) {
  if (!is_done)
    fail(ErrorCode::kFailed, "OpenSSL can't sign with Ed25519; check its configuration");
}

const uint8_t* octets(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

}  // namespace

SigningKey::SigningKey(const Digest& seed)
    : key_(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, octets(seed.view()),
                                        seed.bytes.size()),
           EVP_PKEY_free) {
  require_done(key_ != nullptr);
}

std::string SigningKey::sign(std::string_view text) const {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key_.get()), 0);
  size_t size = signature.size();
  require_done(EVP_DigestSignInit(state.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
               EVP_DigestSign(state.get(), reinterpret_cast<uint8_t*>(signature.data()), &size,
                              octets(text), text.size()) == 1);
  return absl::Base64Escape(signature);
}

std::string SigningKey::public_key() const {
  std::string der(i2d_PUBKEY(key_.get(), nullptr), 0);
  auto* end = reinterpret_cast<uint8_t*>(der.data());
  require_done(i2d_PUBKEY(key_.get(), &end) > 0);
  return absl::Base64Escape(der);
}

}  // namespace ctxvc
