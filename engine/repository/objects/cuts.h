#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "engine/repository/objects/value.h"
#include "engine/text/redaction/redactor.h"

// A cut is a range of bytes that an erasure replaces with a marker. Its offsets refer to the
// original value, as it was first written. Cuts can therefore be applied in any order, and to a
// copy that other erasures have already cut. Below, `made` is the cuts that a value has already
// had.
namespace ctxvc {

using Cuts = std::vector<privacy::Redaction::Cut>;  // Sorted by offset, and not overlapping.

// The union of both lists. Overlapping cuts become one, and the order of joining doesn't matter.
Cuts joined(Cuts some, const Cuts& more);

// Whether every byte that `wanted` cuts is also cut by `made`.
bool covers(const Cuts& made, const Cuts& wanted);

// Translates `found`, whose offsets refer to the value after `made`, to offsets in the original.
Cuts to_original(Cuts found, const Cuts& made);

// For each range in `wanted`, what remains of it in `bytes`, which is the value after `made`.
std::vector<std::string_view> pieces_at(std::string_view bytes, const Cuts& made,
                                        const Cuts& wanted);

// Applies `more` to `value`, which has already had `made`. The result has no salt. The value is
// erased whole if `more` is empty, lies outside it, or would leave invalid UTF-8 or JSON.
Value cut_further(const Value& value, const Cuts& made, const Cuts& more);
Value tombstone_of(const Value& value);

void encode(Encoder& out, const Cuts& cuts);
Cuts decode_cuts(Decoder& in);

}  // namespace ctxvc
