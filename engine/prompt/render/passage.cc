#include "engine/prompt/render/passage.h"

#include "base/json.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/text.h"
#include "engine/text/folding.h"
#include "engine/text/words/searchable.h"
#include "messages/speaker.h"

namespace ctxvc::render {

Masks masks_for(const Reading& reading, const policy::Policy& policy, const std::string& key) {
  const policy::Field* field = key.empty() ? nullptr : policy.field(key);
  if (field != nullptr && field->is_shown) return {};
  return {policy.rendering.mask, !key.empty() && is_personal(reading, policy, key)};
}

std::string Passages::excerpt(size_t number) const {
  number = std::min(number, texts.size() - 1);
  return fmt::format("{}{}{}", number > 0 ? "…" : "", texts[number],
                     number + 1 < texts.size() ? "…" : "");
}

Passages passages_in(const std::string& key, const Value& value, const Masks& masks) {
  // A receipt comes from a caller, and may name any value.
  if (value.gone() || value.kind != Value::Kind::kText || json::check(value.bytes)) return {};
  const std::string shown =
      masks.hides_all ? json::quote(kMasked) : masked(value.bytes, masks.detectors);
  Passages passages{.role = "fact"};
  if (key.empty())
    passages = {messages::common_role_of(json::View(shown)), messages::name_in(json::View(shown))};
  const std::string body = search::split_labels(key.empty() ? search::text_of_message(shown)
                                                            : search::text_of_fact(key, shown))
                               .body;
  if (is_blank(body)) return {};
  for (const std::string_view each : search::passages_of(body))
    passages.texts.push_back(whole_characters(std::string(text::trimmed(each))));
  return passages;
}

}  // namespace ctxvc::render
