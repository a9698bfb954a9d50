#include "engine/prompt/search/embedding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "base/check.h"
#include "base/crypto.h"
#include "engine/prompt/search/simd/dot_products.h"

namespace ctxvc::search {
namespace {

constexpr size_t kBlockRows = 256;

int32_t dot_product(const std::vector<int8_t>& a, const std::vector<int8_t>& b) {
  CHECK(a.size() == b.size());
  int32_t product = 0;
  dot_products(a, b.data(), {&product, 1});
  return product;
}

}  // namespace

ModelId model_id(std::string_view name, size_t dimensions) {
  return ModelId{Decoder(sha256({Encoder().number(dimensions).take(), name}).view()).fixed()};
}

std::optional<Embedding> Embedding::quantise(std::span<const double> vector) {
  double largest = 0;
  for (const double each : vector) {
    if (!std::isfinite(each)) return std::nullopt;
    largest = std::max(largest, std::abs(each));
  }
  if (largest == 0 || vector.size() > kDimensionsMax) return std::nullopt;
  Embedding made;
  for (const double each : vector)
    made.numbers.push_back(static_cast<int8_t>(std::lround(each / largest * INT8_MAX)));
  made.scale = 1 / std::sqrt(static_cast<float>(dot_product(made.numbers, made.numbers)));
  return made;
}

float Embedding::similarity_to(const Embedding& other) const {
  return static_cast<float>(dot_product(numbers, other.numbers)) * scale * other.scale;
}

std::string encode_embeddings(ModelId model, std::span<const Embedding* const> embeddings) {
  Encoder out;
  out.fixed(raw(model));
  for (const Embedding* each : embeddings) {
    out.number(std::bit_cast<uint32_t>(each->scale));
    out.text(std::string(each->numbers.begin(), each->numbers.end()));
  }
  return out.take();
}

std::vector<Embedding> decode_embeddings(ModelId model, std::string_view row) {
  std::vector<Embedding> embeddings;
  Decoder in(row);
  if (ModelId{in.fixed()} != model) return embeddings;
  while (!in.done()) {
    const auto scale = std::bit_cast<float>(static_cast<uint32_t>(in.number()));
    const std::string_view numbers = in.text();
    embeddings.push_back({{numbers.begin(), numbers.end()}, scale});
  }
  return embeddings;
}

void EmbeddingTable::add(uint32_t passage, const Embedding& embedding) {
  if (blocks_.empty()) dimensions_ = embedding.numbers.size();
  if (embedding.numbers.size() != dimensions_) Decoder::malformed();
  if (blocks_.empty() || blocks_.back().rows.size() == kBlockRows) blocks_.emplace_back();
  Block& block = blocks_.back();
  memory_bytes_ -= block.memory_bytes();
  block.rows.push_back({passage, embedding.scale});
  block.numbers.insert(block.numbers.end(), embedding.numbers.begin(), embedding.numbers.end());
  memory_bytes_ += block.memory_bytes();
}

void EmbeddingTable::scrub(const std::function<bool(uint32_t passage)>& is_removed) {
  for (Block& block : blocks_) {
    for (size_t i = 0; i < block.rows.size(); ++i) {
      if (!is_removed(block.rows[i].passage)) continue;
      block.rows[i].scale = 0;
      std::fill_n(&block.numbers[i * dimensions_], dimensions_, 0);
    }
  }
}

std::vector<EmbeddingTable::Similarity> EmbeddingTable::similarities_to(
    const Embedding& embedding) const {
  std::vector<Similarity> found;
  if (embedding.numbers.size() != dimensions_) return found;
  found.reserve(blocks_.size() * kBlockRows);
  std::array<int32_t, kBlockRows> products{};
  for (const Block& block : blocks_) {
    dot_products(embedding.numbers, block.numbers.data(), {products.data(), block.rows.size()});
    for (size_t i = 0; i < block.rows.size(); ++i) {
      found.push_back({block.rows[i].passage,
                       static_cast<float>(products[i]) * block.rows[i].scale * embedding.scale});
    }
  }
  return found;
}

}  // namespace ctxvc::search
