#pragma once

#include <optional>
#include <string_view>

#include "engine/repository/objects/fact.h"

namespace ctxvc {

// The authority in a source of the form `AUTHORITY:ID`, in any letter case.
inline std::optional<Authority> authority_in(std::string_view source) {
  const std::string name = ascii_lower(source.substr(0, source.find(':')));
  for (const Authority each :
       {Authority::kUser, Authority::kApi, Authority::kModel, Authority::kWeb}) {
    if (name_of(each) == name) return each;
  }
  return std::nullopt;
}

inline Trust default_trust(Authority authority) {
  if (authority >= Authority::kApi) return Trust::kVerified;
  return authority == Authority::kModel ? Trust::kInferred : Trust::kUnverified;
}

}  // namespace ctxvc
