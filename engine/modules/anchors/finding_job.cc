#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "engine/modules/anchors/aliases.h"
#include "engine/modules/anchors/jobs.h"
#include "engine/modules/anchors/keeping.h"
#include "engine/modules/transcript.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::anchors {
namespace {

using messages::Part;

// Limits on one step. A step holds the context's lock, so a long import is read in many steps.
constexpr size_t kStepMessagesMax = 512;
constexpr size_t kStepBytesMax = size_t{512} << 10;
constexpr size_t kMessageBytesMax = size_t{16} << 10;
constexpr size_t kAnchorsPerMessageMax = 8;
// Messages with no entities are not worth a commit that only moves the bookmark. Up to this much is
// read again on the next run instead.
constexpr size_t kMessagesRereadMax = 16;
constexpr size_t kBytesRereadMax = size_t{8} << 10;

// An alias is stored without the id that it stands for, since the alias table may change or forget
// that id.
std::string value_of(const entities::Entity& entity, std::string_view text) {
  json::Object value = json::Object().add("type", entity.type).add_if_any("value", entity.value);
  if (entity.value != text) value.add("text", text);
  return value.json();
}

// Collects the anchors in some messages, leaving out those that the state already has.
class AnchorCollector {
 public:
  AnchorCollector(const Reading& head, const policy::Policy& policy)
      : head_(head),
        policy_(policy),
        rules_(policy.sections.find<policy::Anchors>()),
        aliases_(aliases_in(head, policy)) {
    for (const auto* anchor : anchors_in(head.state())) {
      if (is_current(head.state(), *anchor)) {
        known_.emplace(head.context().values().text(anchor->value->value));
      } else {
        has_stale_ = true;
      }
    }
    const std::optional<FactView> zone = head.live_fact("time_zone");
    zone_ = zone ? json::View(zone->value->bytes).text() : rules_->time_zone;
  }

  void read(const Entry& message) {
    const auto parts = parts_of(head_, message);
    if (!parts) return;
    entities::FindOptions options{{rules_->patterns, aliases_}, {}, zone_.empty()};
    const size_t first = anchors_.size();
    size_t bytes = 0;
    for (size_t i = 0; i < parts->list.size() && bytes < kMessageBytesMax; ++i) {
      const Part& part = parts->list[i];
      if (part.kind != Part::Kind::kText &&
          (part.kind != Part::Kind::kResult || !rules_->reads_results)) {
        continue;
      }
      const size_t size = std::min(part.text.size(), kMessageBytesMax - bytes);
      bytes += size;
      // A tool's result may be a document of any age, so its relative dates are left unresolved.
      options.today = part.kind == Part::Kind::kText ? day_of(message) : std::nullopt;
      read_part(message, i, part.text, size, options, first);
    }
    bytes_ += bytes;
  }

  bool is_full() const { return bytes_ >= kStepBytesMax; }
  bool needs_commit() const { return has_stale_ || !anchors_.empty() || bytes_ > kBytesRereadMax; }
  std::vector<Anchor> take() { return std::move(anchors_); }

 private:
  // The day on which the message was written. Empty if that is unknown, or the time zone is
  // invalid.
  std::optional<std::chrono::local_days> day_of(const Entry& message) {
    Context& context = head_.context();
    if (const Serial serial = writer_of(message.value.value); serial != writer_.serial) {
      writer_ = {serial};
      const CommitPtr commit = context.commits().find(serial);
      // A sealed commit also holds the changes of the commits that retention removed before it, so
      // its time says nothing about the message.
      if (commit && !commit->seal && commit->happened_at != kNever) {
        writer_.day = entities::day_in(zone_.empty() ? "UTC" : zone_,
                                       commit->happened_at.value_or(commit->time));
        if (!commit->parents.empty()) {
          writer_.first_appended = context.version(commit->first_parent())->state.next_position();
        }
      }
    }
    // An edited message has no known day: the edit may be much later than the words that it keeps.
    return message.key.position >= writer_.first_appended ? writer_.day : std::nullopt;
  }

  // Reads the first `size` bytes of `text`. `first` is the index in `anchors_` of this message's
  // first anchor.
  void read_part(const Entry& message, size_t part, const std::string& text, size_t size,
                 const entities::FindOptions& options, size_t first) {
    std::optional<std::string> masked;
    // Read a little past `size`, so that an entity that starts before it is not cut short.
    for (const entities::Entity& entity :
         entities::find_entities(utf8_prefix(text, size + entities::kEntityBytesMax), options)) {
      const size_t count = anchors_.size() - first;
      if (entity.begin >= size || count == kAnchorsPerMessageMax) return;
      // Skip entities inside masked text. Part of a phone number is personal, though no detector
      // would recognise it alone.
      if (!mask_) mask_.emplace(head_, policy_);
      if (!masked) masked = (*mask_)(utf8_prefix(text, 2 * kMessageBytesMax));
      const std::string_view said = entity.in(text);
      if (masked->find(said) == std::string::npos) continue;
      std::string value = value_of(entity, said);
      if (!known_.insert(value).second) continue;
      anchors_.push_back(
          {.key = key_for(message.key, std::to_string(count)),
           .value = std::move(value),
           .span = span_of(part, text, entity.begin, entity.end),
           .confidence = entity.confidence,
           .is_informative = entity.is_relative && entity.confidence > entities::kDoubtful,
           .inputs = {message}});
    }
  }

  const Reading& head_;
  const policy::Policy& policy_;
  std::shared_ptr<const policy::Anchors> rules_;
  std::shared_ptr<const entities::Aliases> aliases_;
  std::string zone_;
  struct {
    Serial serial{};
    std::optional<std::chrono::local_days> day;
    uint64_t first_appended = 0;    // The position of the first message that it appended.
  } writer_;                        // The commit that `day_of` last looked up.
  std::optional<jobs::Mask> mask_;  // Made when the first entity is found.
  std::unordered_set<std::string> known_;
  std::vector<Anchor> anchors_;
  size_t bytes_ = 0;
  bool has_stale_ = false;
};

class FindingJob final : public jobs::Job {
 public:
  std::string_view name() const override { return "anchors"; }

  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override {
    const auto rules = policy.sections.find<policy::Anchors>();
    if (!rules || rules->keep == 0) return kNever;
    const Bookmark bookmark(head, "read");
    const std::vector<Entry> unread = bookmark.next_unread(head.state(), kStepMessagesMax);
    AnchorCollector collector(head, policy);
    uint64_t end = 0;
    for (auto it = unread.begin(); it != unread.end() && !collector.is_full(); ++it) {
      collector.read(*it);
      end = it->key.position + 1;
    }
    if (!collector.needs_commit() && unread.size() <= kMessagesRereadMax) return kNever;
    return jobs::Step{
        .finish = [bookmark, end, anchors = collector.take()](RuledDraft& draft, auto) {
          bookmark.move(draft, end);
          store(draft, anchors, "model:anchors");
          return jobs::Done{"Find anchors"};
        }};
  }
};

}  // namespace

std::unique_ptr<jobs::Job> make_finding_job() { return std::make_unique<FindingJob>(); }

}  // namespace ctxvc::anchors
