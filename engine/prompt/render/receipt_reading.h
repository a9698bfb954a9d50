#pragma once

#include <string_view>
#include <vector>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/receipt.h"

namespace ctxvc::render {

// Sentences that each say why a prompt that is made again may differ from the original.
using Doubts = std::vector<std::string_view>;
inline constexpr std::string_view kHasNewEpoch =
    "Something has been forgotten, erased or restored since; `audit` lists it.";

// What the prompt with this receipt was made from. It reads only inherited commits that the context
// has linked to. Throws kInvalid if the context lacks the receipt's commit.
Reading reading_of(Engine& engine, Context& context, Time now, const Receipt& receipt,
                   Doubts& doubts);

}  // namespace ctxvc::render
