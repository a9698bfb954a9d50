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
  return {policy.rendering.mask, !key.empty() && (is_personal(reading, policy, key) ||
                                                  is_private_channel(reading, policy, key))};
}

std::optional<Masks> masks_if_known(const Reading& reading, const std::string& key) {
  try {
    return masks_for(reading, *reading.policy(), key);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return std::nullopt;
  }
}

std::string Passages::excerpt(size_t number) const {
  number = std::min(number, texts.size() - 1);
  return fmt::format("{}{}{}", number > 0 ? "…" : "", texts[number],
                     number + 1 < texts.size() ? "…" : "");
}

Passages passages_in(const std::string& key, const Value& value, std::string_view span,
                     const Masks& masks) {
  if (value.gone()) return {};
  const std::string shown =
      masks.hides_all ? json::quote(kMasked) : masked(value.bytes, masks.detectors);
  Passages passages{.role = "fact"};
  if (key.empty())
    passages = {messages::common_role_of(json::View(shown)), messages::name_in(json::View(shown))};
  std::string body = search::split_attributes(key.empty() ? search::text_of_message(shown)
                                                          : search::text_of_fact(key, shown))
                         .body;
  // The index numbers the passages of the parts that the span names. A short value is shown whole.
  if (const auto parts = search::recalled_parts(shown, span);
      parts && search::passages_of(body).size() > 1)
    body = fmt::format("{}: {}", key, fmt::join(*parts, "\n"));
  if (is_blank(body)) return {};
  for (const std::string_view each : search::passages_of(body))
    passages.texts.push_back(whole_characters(std::string(text::trimmed(each))));
  return passages;
}

}  // namespace ctxvc::render
