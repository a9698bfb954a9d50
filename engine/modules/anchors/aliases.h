#pragma once

#include "engine/context/reading/reading.h"
#include "engine/modules/anchors/rules.h"
#include "engine/text/entities/phrases.h"

namespace ctxvc::anchors {

// The spellings in the alias table. Null unless the policy has anchors, and its table is a live
// object in the knowledge layer that is neither personal nor unverified. It is parsed once, and
// cached with the table's value.
std::shared_ptr<const entities::Aliases> aliases_in(const Reading& reading,
                                                    const policy::Policy& policy);

}  // namespace ctxvc::anchors
