#pragma once

#include <algorithm>
#include <vector>

#include "base/bytes.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

// Says that a context is about one person, the subject. It doesn't hold the subject's id.
struct Label {
  // A hash of the subject's id that is too short to confirm a guess at it, so a key may hold it.
  using Bucket = FixedBytes<2, struct BucketTag>;
  // A hash of the subject's id, salted with the label's.
  using Hash = FixedBytes<8, struct LabelHashTag>;

  LabelId id;
  Bucket bucket;
  Hash hash;
  // The label belongs to a tenant, whose prefix is this many bytes of the context's name.
  uint64_t tenant_length = 0;
  bool is_hidden = false;  // A pending erasure will remove it.

  bool operator==(const Label&) const = default;

  void encode(Encoder& out) const {
    out.bytes(id.view()).bytes(bucket.view()).bytes(hash.view());
    out.number(tenant_length).number(raw(is_hidden));
  }
  static Label decode(Decoder& in) {
    return {in.id<LabelId>(), in.id<Bucket>(), in.id<Hash>(), in.number(), in.choice(true)};
  }
};

inline bool has_others(const std::vector<Label>& labels, const std::vector<LabelId>& own) {
  return std::ranges::any_of(labels,
                             [&](const Label& it) { return std::ranges::count(own, it.id) == 0; });
}

inline void encode_label_ids(Encoder& out, const std::vector<LabelId>& ids) {
  out.number(ids.size());
  for (const LabelId& id : ids) out.bytes(id.view());
}

inline std::vector<LabelId> decode_label_ids(Decoder& in) {
  std::vector<LabelId> ids(in.count());
  for (LabelId& id : ids) id = in.id<LabelId>();
  return ids;
}

}  // namespace ctxvc
