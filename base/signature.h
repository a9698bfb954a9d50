#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/fixed_bytes.h"

struct evp_pkey_st;

namespace ctxvc {

// An Ed25519 key pair. Signatures and keys are in base64. Thread-safe.
class SigningKey {
 public:
  explicit SigningKey(const Digest& seed);

  // The same text always has the same signature.
  std::string sign(std::string_view text) const;
  // In DER, as the body of a PEM file has it.
  std::string public_key() const;

 private:
  std::unique_ptr<evp_pkey_st, void (*)(evp_pkey_st*)> key_;
};

}  // namespace ctxvc
