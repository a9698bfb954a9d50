#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "engine/repository/objects/value.h"
#include "engine/text/redaction/redactor.h"

// An erasure records its cuts as ranges of the value as it was first written. They can therefore
// be made in any order, and in a copy that other erasures have already cut.
namespace ctxvc {

using Cuts = std::vector<privacy::Redaction::Cut>;  // In order, and apart.

// All the cuts of both. Those that overlap become one, whatever the order of joining.
Cuts joined(Cuts some, const Cuts& more);

// Whether every byte that `wanted` takes is taken by `made`.
bool covers(const Cuts& made, const Cuts& wanted);

// Takes cuts that were found in what `made` left back to the first bytes.
Cuts to_original(Cuts found, const Cuts& made);

// What `made` left of each range in `wanted`.
std::vector<std::string_view> pieces_at(std::string_view bytes, const Cuts& made,
                                        const Cuts& wanted);

// `value`, which `made` left, with `more` cut out too, and no salt. It is erased whole if `more` is
// empty, doesn't fit it, or would leave broken text or JSON.
Value cut_further(const Value& value, const Cuts& made, const Cuts& more);
Value tombstone_of(const Value& value);

void encode(Encoder& out, const Cuts& cuts);
Cuts decode_cuts(Decoder& in);

}  // namespace ctxvc
