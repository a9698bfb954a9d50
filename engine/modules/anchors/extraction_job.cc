#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "engine/modules/anchors/jobs.h"
#include "engine/modules/anchors/keeping.h"
#include "engine/modules/anchors/rules.h"
#include "engine/modules/model.h"
#include "engine/modules/transcript.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::anchors {
namespace {

using json::Type;
using json::View;

constexpr size_t kMessagesSentMax = 16;
constexpr size_t kMessagesBeforeMax = 5;
constexpr size_t kInputBytesMax = size_t{8} << 10;
constexpr size_t kNamesMax = 6;
constexpr size_t kFieldsMax = 12;
constexpr size_t kAnswerTextBytesMax = 400;
constexpr size_t kQuoteBytesMax = 60;

constexpr std::string_view kInstructions =
    "You get the end of a conversation, as a list of remarks. Work on the last message, which is "
    "the user's; the earlier ones only show what it refers to. Give exactly these four members.\n"
    "names: a list of at most 6 names of people, places, firms or products, copied letter for "
    "letter from that message.\n"
    "request: what the user asks for, as a flat object of at most 12 short strings, numbers or "
    "booleans, such as {\"action\": \"exchange\", \"size\": 42}; or null.\n"
    "intent: one short sentence on what the user means but doesn't spell out, such as which "
    "proposal \"not that one\" turns down; or null.\n"
    "confidence: a number from 0 to 1.";

bool is_short_text(View value, size_t bytes_max) {
  const std::string text = value.text();
  return !is_blank(text) && text.size() <= bytes_max && is_utf8(text);
}

bool is_flat_request(View request) {
  const std::vector<json::Member> fields = request.members();
  return request.is_object() && fields.size() <= kFieldsMax &&
         json::minify(request.raw()).size() <= 2 * kAnswerTextBytesMax &&
         std::ranges::none_of(fields, [](const json::Member& field) {
           return field.value.is_array() || field.value.is_object();
         });
}

bool has_our_shape(View answer) {
  const std::vector<View> names = answer["names"].elements();
  const double confidence = answer["confidence"].number().value_or(-1);
  return answer.members().size() == 4 && answer["names"].is_array() && names.size() <= kNamesMax &&
         std::ranges::all_of(
             names, [](View it) { return is_short_text(it, entities::kEntityBytesMax); }) &&
         (answer["request"].type() == Type::kNull || is_flat_request(answer["request"])) &&
         (answer["intent"].type() == Type::kNull ||
          is_short_text(answer["intent"], kAnswerTextBytesMax)) &&
         confidence >= 0 && confidence <= 1;
}

// A user's message that the model is asked about.
struct Subject {
  std::vector<Entry> inputs;  // The message, and then those before it that the model sees.
  std::string masked;         // The message's text, with personal data masked.

  std::vector<Anchor> anchors_from(View answer, const messages::Parts& parts) const {
    std::vector<Anchor> anchors;
    const auto add = [&](std::string value, std::string span, bool is_informative) {
      anchors.push_back({key_for(inputs[0].key, fmt::format("m{}", anchors.size())),
                         std::move(value), std::move(span), *answer["confidence"].number(),
                         is_informative, is_informative ? inputs : std::vector{inputs[0]}});
    };
    // Skip a name that is not in the message: the model made it up.
    for (const View each : answer["names"].elements()) {
      const std::string name = each.text();
      for (size_t i = 0; i < parts.list.size() && masked.find(name) != std::string::npos; ++i) {
        const size_t at = parts.list[i].text.find(name);
        if (at == std::string::npos) continue;
        add(json::Object().add("type", "name").add("value", name).json(),
            span_of(i, parts.list[i].text, at, at + name.size()), false);
        break;
      }
    }
    // Quote the message, so that the reader of a later prompt knows which one is meant.
    for (const std::string_view type : {"request", "intent"}) {
      const View value = answer[type];
      if (!value.is_string() && value.members().empty()) continue;
      add(json::Object()
              .add("type", type)
              .add("value", json::Raw{json::minify(value.raw())})
              .add("text", jobs::clipped(masked, kQuoteBytesMax))
              .json(),
          "", true);
    }
    return anchors;
  }
};

std::vector<Entry> ending_with(const State& state, const Entry& last) {
  const size_t size = state.messages().size();
  std::vector<Entry> messages;
  for (size_t i = size; i-- > 0 && messages.size() <= kMessagesBeforeMax;) {
    const Entry& it = state.messages().at_index(i);
    if (it.key <= last.key) messages.push_back(it);
  }
  std::ranges::reverse(messages);
  return messages;
}

class ExtractionJob final : public jobs::Job {
 public:
  explicit ExtractionJob(std::shared_ptr<jobs::Model> model) : model_(std::move(model)) {}

  std::string_view name() const override { return "extraction"; }

  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override {
    const auto rules = policy.sections.find<policy::Anchors>();
    if (!rules || rules->keep == 0 || !rules->extracts) return kNever;
    const Bookmark bookmark(head, "asked");
    const std::vector<Entry> unread = bookmark.recent_unread(head.state(), kMessagesSentMax);
    const auto next = std::ranges::find_if(unread, [&](const Entry& it) {
      return it.value.role == Role::kUser && head.readable(it.value.value);
    });
    if (next == unread.end()) return kNever;
    if (const auto later = model_->busy_until(head.moment().time)) return *later;

    const std::vector<Entry> messages = ending_with(head.state(), *next);
    const auto parts = jobs::masked_parts_of(head, jobs::Mask(head, policy), messages);
    Subject subject{{*next}};
    for (const Entry& it : messages) {
      const bool is_sent = it.value.role != Role::kSystem && head.readable(it.value.value);
      if (is_sent && it.key != next->key) subject.inputs.push_back(it);
    }
    for (const jobs::MaskedPart& part : parts) {
      if (part.message == next->key.id) subject.masked += part.text;
    }
    return model_->ask(
        head.context().id(),
        {std::string(kInstructions), jobs::transcript(parts, kInputBytesMax), true},
        [this, bookmark, subject = std::move(subject)](RuledDraft& draft, const auto& answer) {
          return use(draft, answer, bookmark, subject);
        });
  }

 private:
  // The bookmark moves on whether the answer is good or bad, so that one message can't block the
  // rest.
  jobs::Done use(RuledDraft& draft, const jobs::Answer& answer, const Bookmark& bookmark,
                 const Subject& subject) const {
    if (!draft.policy().sections.find<policy::Anchors>()) return {};
    jobs::Done done{"Extract anchors", answer.problem};
    bookmark.move(draft, subject.inputs[0].key.position + 1);
    if (!done.problem.empty()) return done;
    if (!has_our_shape(View(answer.text))) {
      done.problem = "the model's answer is not of the form that was asked for";
    } else if (const auto parts = parts_of(draft.reading(), subject.inputs[0])) {
      store(draft, subject.anchors_from(View(answer.text), *parts), model_->source());
    }
    return done;
  }

  std::shared_ptr<jobs::Model> model_;
};

}  // namespace

std::unique_ptr<jobs::Job> make_extraction_job(std::shared_ptr<jobs::Model> model) {
  return std::make_unique<ExtractionJob>(std::move(model));
}

}  // namespace ctxvc::anchors
