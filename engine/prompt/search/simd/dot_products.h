#pragma once

#include <cstdint>
#include <span>

namespace ctxvc::search {

// Sets `products[i]` to the dot product of `vector` and row `i` of `rows`, each of which is as long
// as `vector`. It uses the widest instructions that the processor has.
void dot_products(std::span<const int8_t> vector, const int8_t* rows, std::span<int32_t> products);

}  // namespace ctxvc::search
