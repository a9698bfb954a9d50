#pragma once

#include <string_view>

#include "engine/text/entities/entity.h"

namespace ctxvc::entities {

// Whether the words around an amount or a date may change what it says, as they do in "1 299 €",
// "$6-9 million", "twenty-two days ago" and "Jan 6 to 9, 2019".
bool is_part_of_more(std::string_view text, const Entity& entity);

}  // namespace ctxvc::entities
