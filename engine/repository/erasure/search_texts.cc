#include "engine/repository/erasure/search_texts.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <ranges>

#include "base/json.h"
#include "engine/repository/history/links.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/detectors.h"
#include "engine/text/redaction/finder.h"

namespace ctxvc {
namespace {

// Whether the member's value only names a category, like "shipping" in {"type": "shipping"}. Such a
// word is too common to identify a copy.
bool names_category(const json::Member& member) {
  static const RE2 kName(
      "(?i)(?:.*_)?(?:type|kind|status|category|role|label|mode|method|channel|plan|tier|unit|"
      "currency|country|language|locale)");
  static const RE2 kWord(R"([\pL_-]{1,32})");
  return member.value.is_string() && RE2::FullMatch(member.key, kName) &&
         RE2::FullMatch(member.value.text(), kWord);
}

class SearchTextReader {
 public:
  explicit SearchTextReader(const std::function<void(const SearchText&)>& visit) : visit_(visit) {}

  void add(std::string_view text, bool is_category = false) {
    if (text.empty() || text == kForgotten) return;
    // Only the start is measured, since a value may have megabytes.
    const size_t length = text::visible_length(utf8_prefix(text::trimmed(text), 1024));
    visit_({text, count_++, !is_category && length >= privacy::kDistinctiveCharactersMin});
  }

  // Adds each string and number within the value. A copy of an address, for example, is as likely
  // to be just its street as the whole object.
  void add_leaves(json::View value) {
    if (value.is_string()) add(value.text());
    if (value.type() == json::Type::kNumber) add(value.raw());
    for (const json::View element : value.elements()) add_leaves(element);
    for (const json::Member& member : value.members()) {
      if (names_category(member)) {
        add(member.value.text(), /*is_category=*/true);
      } else {
        add_leaves(member.value);
      }
      // A member's name is usually part of the schema, so add it only if it looks like personal
      // data.
      for (const privacy::Detection& found :
           privacy::detect(json::quote(member.key), privacy::Detectors().set())) {
        add(found.text);
      }
    }
  }

 private:
  const std::function<void(const SearchText&)>& visit_;
  uint64_t count_ = 0;
};

privacy::Finder texts_hidden_by(const Erasure& erasure, const Values& values) {
  constexpr size_t kSampleValues = 16;
  const auto newest = [&](const std::vector<ValueId>& ids) {
    return std::span(ids).last(std::min(ids.size(), kSampleValues));
  };
  privacy::Finder texts(erasure.bounds, kForgotten);
  const auto add = [&](std::string_view text) { texts.add(text); };
  values.for_each_stored(newest(erasure.partial), [&](ValueId id, const Value& value) {
    const auto cuts = erasure.pending_cuts.find(id);
    if (cuts == erasure.pending_cuts.end()) return;
    for (const auto piece : pieces_at(value.bytes, values.cuts_made_in(id), cuts->second)) {
      for_each_reading(piece, add);
    }
  });
  // For a `forget` of a text, one copy of the text is enough. The values that were erased whole are
  // only a fallback, since they may have been derived from the text rather than contain it.
  const bool is_text = erasure.scope == Erasure::Scope::kText;
  if (is_text && !texts.empty()) return texts;
  values.for_each_stored(newest(erasure.whole), [&](ValueId id, const Value& value) {
    if (value.kind != Value::Kind::kText) return;
    if (json::check(value.bytes)) return for_each_reading(value.bytes, add);
    for_each_search_text(value.bytes, [&](const SearchText& search_text) {
      if ((is_text || search_text.is_distinctive) &&
          !erasure.common_texts.contains({id, search_text.number}))
        add(search_text.text);
    });
  });
  return texts;
}

}  // namespace

void for_each_search_text(std::string_view value,
                          const std::function<void(const SearchText&)>& visit) {
  SearchTextReader reader(visit);
  const json::View view(value);
  if (view.is_object() || view.is_array()) reader.add(value);
  reader.add_leaves(view);
}

void for_each_reading(std::string_view piece, const std::function<void(std::string_view)>& visit) {
  using privacy::kTextBytesMin;
  std::string text(piece);
  for (size_t layer = 0; layer <= privacy::kLayersMax; ++layer) {
    if (text.size() < kTextBytesMin || text.find_first_not_of("\\\"") == std::string::npos) return;
    if (text.find(kForgotten) != std::string::npos &&
        text.size() < kForgotten.size() + kTextBytesMin) {
      return;
    }
    if (is_utf8(text)) visit(text);
    const std::string quoted = '"' + text + '"';
    if (text.find('\\') == std::string::npos || json::check(quoted)) return;
    text = json::View(quoted).text();
  }
}

void PolicyWords::add_policies_of(Repository& repository, Context& context) {
  for (const ContextId& ancestor : add_own_policy(context)) {
    if (ancestors_read_.contains(ancestor)) continue;
    if (const View view = repository.view(ancestor)) add_own_policy(*view);
    ancestors_read_.insert(ancestor);
  }
}

std::vector<ContextId> PolicyWords::add_own_policy(Context& context) {
  const Ref* main = context.ref_table().find(kMainBranch);
  if (main == nullptr) return {};
  const VersionPtr head = context.version(main->head);
  const std::string_view policy = context.values().text(head->state.document(Document::kPolicy));
  for (const auto line : absl::StrSplit(absl::string_view(policy.data(), policy.size()), '\n')) {
    const std::string folded = text::fold({line.data(), line.size()}, text::Spacing::kSingle);
    if (line_hashes_.insert(std::hash<std::string>()(folded)).second) lines_ += folded + '\n';
  }
  std::vector<ContextId> ancestors;
  for (const Pin& pin : pins_of(context, head->state)) ancestors.push_back(pin.context);
  return ancestors;
}

bool PolicyWords::include(std::string_view text) const {
  return text.size() <= lines_.size() &&
         lines_.find(text::fold(text, text::Spacing::kSingle)) != std::string::npos;
}

bool repeats_hidden_text(Context& context, const PendingErasure& pending, std::string_view value) {
  if (pending.erasure.scope == Erasure::Scope::kContext) return false;
  if (!pending.hidden_texts) {
    pending.hidden_texts =
        std::make_shared<privacy::Redactor>(texts_hidden_by(pending.erasure, context.values()));
  }
  return pending.hidden_texts->redact(value).has_value();
}

}  // namespace ctxvc
