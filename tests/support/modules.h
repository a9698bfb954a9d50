#pragma once

#include <string_view>

namespace ctxvc::testing {

// Whether the build has the module of this name. Tests of one module belong in its folder in
// tests/modules/. This is for those that cover the whole product, such as the manual's examples.
bool has_module(std::string_view name);

}  // namespace ctxvc::testing
