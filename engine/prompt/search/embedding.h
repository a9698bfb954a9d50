#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/repository/history/derived_rows.h"

namespace ctxvc::search {

using derived::ModelId;

// Embeddings compare only if their models have the same id.
ModelId model_id(std::string_view name, size_t dimensions);

// The direction of a model's vector, in one byte for each dimension.
struct Embedding {
  static constexpr size_t kDimensionsMax = 16'384;

  // Empty if there are no numbers or too many, or if they are all zero or not all finite.
  static std::optional<Embedding> quantise(std::span<const double> vector);

  // The cosine of the angle between them. They must have the same dimensions.
  float similarity_to(const Embedding& other) const;

  std::vector<int8_t> numbers;
  float scale = 0;  // Makes the length of `numbers` one.
};

// The row that holds one value's embeddings, in the order of its passages.
std::string encode_embeddings(ModelId model, std::span<const Embedding* const> embeddings);
// Empty if another model made them.
std::vector<Embedding> decode_embeddings(ModelId model, std::string_view row);

// What a model makes of a question.
struct Meaning {
  ModelId model{};
  Embedding embedding;
  // Its similarity to texts that have nothing to do with it. That is near 0 for some models, and
  // 0.7 for others.
  float baseline = 0;
};

// The embeddings that one model has made of an index's passages, laid out to be scanned.
class EmbeddingTable {
 public:
  // A passage may have several.
  void add(uint32_t passage, const Embedding& embedding);
  // Overwrites those of the passages for which `is_removed` holds.
  void scrub(const std::function<bool(uint32_t passage)>& is_removed);

  struct Similarity {
    uint32_t passage;
    float cosine;
  };
  // One for each embedding, in the order in which they were added.
  std::vector<Similarity> similarities_to(const Embedding& embedding) const;

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Row {
    uint32_t passage;
    float scale;
  };
  // Blocks are of bounded size, so that growing never copies much.
  struct Block {
    std::vector<Row> rows;
    std::vector<int8_t> numbers;

    size_t memory_bytes() const { return rows.capacity() * sizeof(Row) + numbers.capacity(); }
  };

  size_t dimensions_ = 0;
  std::vector<Block> blocks_;
  size_t memory_bytes_ = 0;
};

}  // namespace ctxvc::search
