#include "engine/prompt/search/simd/dot_products.h"

#include <vector>

// Highway includes this file again for each instruction set. So it has a folder, and with that a
// unit of compilation, to itself.
#define HWY_TARGET_INCLUDE "engine/prompt/search/simd/dot_products.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ctxvc::search::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

int32_t dot_product(std::span<const int16_t> vector, const int8_t* row) {
  int32_t product = 0;
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<int32_t> sums;
  const hn::Repartition<int16_t, decltype(sums)> wide;
  const hn::Rebind<int8_t, decltype(wide)> narrow;
  auto one = hn::Zero(sums);
  auto other = hn::Zero(sums);
  for (; i + hn::Lanes(wide) <= vector.size(); i += hn::Lanes(wide)) {
    one =
        hn::ReorderWidenMulAccumulate(sums, hn::LoadU(wide, &vector[i]),
                                      hn::PromoteTo(wide, hn::LoadU(narrow, row + i)), one, other);
  }
  product = hn::GetLane(hn::SumOfLanes(sums, hn::Add(one, other)));
#endif
  for (; i < vector.size(); ++i) product += vector[i] * row[i];
  return product;
}

void multiply_rows(std::span<const int16_t> vector, const int8_t* rows,
                   std::span<int32_t> products) {
  for (size_t i = 0; i < products.size(); ++i)
    products[i] = dot_product(vector, rows + i * vector.size());
}

}  // namespace
}  // namespace ctxvc::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctxvc::search {

HWY_EXPORT(multiply_rows);

void dot_products(std::span<const int8_t> vector, const int8_t* rows, std::span<int32_t> products) {
  const std::vector<int16_t> widened(vector.begin(), vector.end());
  HWY_DYNAMIC_DISPATCH(multiply_rows)(widened, rows, products);
}

}  // namespace ctxvc::search
#endif
