#include "engine/repository/history/reply_index.h"

#include <algorithm>

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/objects/hidden_name.h"

namespace ctxvc::reply_index {
namespace {

constexpr size_t kTagsMax = 24;
constexpr size_t kPrefixSegmentsMax = 4;

// A tag's two lowest bits.
enum class TagKind : uint8_t { kId, kText, kErased };

TagKind kind_of_tag(ReplyTag tag) { return static_cast<TagKind>(raw(tag) % 4); }

ReplyTag hashed_tag(std::initializer_list<std::string_view> pieces, TagKind kind) {
  const auto bits = static_cast<uint32_t>(Decoder(sha256(pieces).view()).fixed());
  return ReplyTag{bits / 4 * 4 + static_cast<uint32_t>(kind)};
}

std::string_view first_segments(std::string_view name, size_t count) {
  size_t end = 0;
  for (; count > 0 && end < name.size(); --count)
    end = std::min(name.find('/', end + 1), name.size());
  return name.substr(0, end);
}

std::string reply_key(ReplyTag tag, std::string_view context = "") {
  return keys::start(keys::Table::kReplies).fixed(raw(tag)).bytes(context).take();
}

}  // namespace

ReplyTag tag_of_id(std::string_view id) { return hashed_tag({id}, TagKind::kId); }

ReplyTag tag_of_text(const Digest& question, const Digest& reply) {
  return hashed_tag({question.view(), reply.view()}, TagKind::kText);
}

ReplyTag tag_of_erased(std::string_view prefix) {
  return hashed_tag({first_segments(prefix, kPrefixSegmentsMax)}, TagKind::kErased);
}

std::vector<ContextId> candidates(storage::Store& store, ReplyTag tag, size_t count_max) {
  const std::string prefix = reply_key(tag);
  std::vector<ContextId> found;
  store.scan(keys::under(prefix), [&](std::string_view key, std::string_view) {
    found.push_back(Decoder(key.substr(prefix.size())).id<ContextId>());
    return found.size() < count_max;
  });
  return found;
}

void add_tag(Context& context, ReplyTag tag) {
  std::vector<ReplyTag>& tags = context.edit_header().reply_tags;
  if (std::ranges::count(tags, tag) > 0) return;
  tags.push_back(tag);
  add(context.batch(), context.id(), {tag});
  if (tags.size() <= kTagsMax) return;
  // The first stays, for a caller that goes back to the start.
  const auto oldest = std::find_if(tags.begin() + 1, tags.end(),
                                   [](ReplyTag it) { return kind_of_tag(it) != TagKind::kErased; });
  remove(context.batch(), context.id(), {*oldest});
  tags.erase(oldest);
}

void add_erased_tags(Context& context) {
  for (size_t count = 0; count <= kPrefixSegmentsMax; ++count)
    add_tag(context, tag_of_erased(first_segments(own_name(context.name()), count)));
}

void erase_text_tags(Context& context) {
  if (context.header().reply_tags.empty()) return;
  std::erase_if(context.edit_header().reply_tags, [&](ReplyTag tag) {
    if (kind_of_tag(tag) == TagKind::kText) remove(context.batch(), context.id(), {tag});
    return kind_of_tag(tag) == TagKind::kText;
  });
  add_erased_tags(context);
}

void add(storage::Batch& batch, const ContextId& context, const std::vector<ReplyTag>& tags) {
  for (const ReplyTag tag : tags) batch.put(reply_key(tag, context.view()), "");
}

void remove(storage::Batch& batch, const ContextId& context, const std::vector<ReplyTag>& tags) {
  for (const ReplyTag tag : tags) batch.erase(reply_key(tag, context.view()));
}

}  // namespace ctxvc::reply_index
