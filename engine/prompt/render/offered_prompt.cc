#include "engine/prompt/render/offered_prompt.h"

#include <algorithm>

#include "messages/read/message.h"
#include "messages/speaker.h"

namespace ctxvc::render {

namespace {

struct Offered {
  struct Render {
    CommitId commit;
    uint64_t epoch;
    Format format;
    size_t budget;
    size_t recollection;  // A hash.

    bool operator==(const Render&) const = default;
  };

  Render first;
  mutable bool is_ambiguous = false;
  mutable std::string receipt;

  size_t memory_bytes() const { return sizeof(Offered) + receipt.size(); }
};

std::string offered_recipe(std::string_view branch) {
  return "o" + std::string(branch.empty() ? kMainBranch : branch);
}

ValueId last_message(const State& state) {
  return state.messages().at_index(state.messages().size() - 1).value.value;
}

bool has_call(std::string_view message) {
  const bool may_have =
      message.find("tool") != message.npos || message.find("function") != message.npos;
  return may_have && messages::read_parts(json::View(message)).has(messages::Part::Kind::kCall);
}

bool has_bound_reasoning(std::string_view message) {
  // Most messages need not be read. These match "signature" and "redacted" in camel case too.
  if (message.find("gnature") == message.npos && message.find("dacted") == message.npos)
    return false;
  return std::ranges::any_of(messages::read_parts(json::View(message)).list,
                             &messages::Part::is_bound_to_prefix);
}

}  // namespace

void remember_offered(const Reading& reading, std::string_view branch, const Prompt& prompt) {
  if ((prompt.format == Format::kXml && !prompt.has_recalled) || reading.state().messages().empty())
    return;
  const Offered::Render render{
      reading.commit().id, reading.epoch(), prompt.format, prompt.spent.budget,
      prompt.has_recalled
          ? std::hash<std::string_view>()(json::View(prompt.receipt)["recalled"].raw())
          : 0};
  const auto offered = reading.context().values().derived<Offered>(
      last_message(reading.state()), offered_recipe(branch), [&] {
        return std::make_shared<const Offered>(Offered{render, false, prompt.receipt});
      });
  offered->is_ambiguous = offered->is_ambiguous || offered->first != render;
  offered->receipt = prompt.receipt;
}

std::string offered_receipt(Context& context, std::string_view branch, const State& head,
                            std::span<const std::string_view> appended) {
  if (appended.empty()) return "";
  const bool is_signed = has_bound_reasoning(appended[0]);
  // Others may have added messages while the model was at work.
  constexpr size_t kAddedMax = 16;
  const size_t count = head.messages().size();
  for (size_t added = 0; added < std::min(count, kAddedMax); ++added) {
    const ValueId message = head.messages().at_index(count - 1 - added).value.value;
    if (const auto offered =
            context.values().find_derived<Offered>(message, offered_recipe(branch))) {
      const bool is_needed = is_signed || (offered->first.recollection != 0 &&
                                           std::ranges::any_of(appended, has_call));
      return is_needed && !offered->is_ambiguous ? offered->receipt : "";
    }
    if (!is_signed ||
        messages::is_models_role(messages::speaker_of(json::View(context.values().text(message)))))
      break;
  }
  return "";
}

}  // namespace ctxvc::render
