#include "engine/repository/transfer/bundle/soundness.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/history/links.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::bundle {
namespace {

void check_json(const std::string& bytes) {
  require(!json::check(bytes) && json::minify(bytes).size() == bytes.size(),
          "a value is not JSON as it is stored");
}

void check_links(const std::string& bytes) {
  check_json(bytes);
  const json::View list(bytes);
  require(list.is_array(), "a list of inherited contexts is malformed");
  for (const json::View link : list.elements()) {
    require(link["context"].is_string() && link["rev"].is_string(), "a link is malformed");
    require_name(link["context"].text(), "an inherited context's name");
    require_name(link["rev"].text(), "an inherited revision");
    if (!link["canary"]) continue;
    require_name(link["canary"].text(), "a canary");
    const double percent = link["percent"].number().value_or(0);
    require(percent > 0 && percent <= 100, "a canary's share is out of range");
  }
}

bool is_sound(const Decay& decay) {
  constexpr double kTurnsToFadeMax = 1e13;
  const auto [base, factor, floor] = decay;
  if (!(std::isfinite(base) && base > 0 && factor > 0 && factor <= 1 && floor >= 0)) return false;
  return floor == 0 || factor == 1 || std::log(floor / base) / std::log(factor) < kTurnsToFadeMax;
}

class ChangeChecker {
 public:
  explicit ChangeChecker(const UseValue& use) : use_(use) {}

  void operator()(const FactChange& change) const { check(change.key, change.fact.get()); }
  void operator()(const ClaimChange& change) const { check(change.key, change.fact.get()); }
  void operator()(const MessageChange& change) const {
    check_count(change.key.position);
    if (!change.message) return;
    use_(change.message->value, Use::kMessage);
  }
  void operator()(const DocumentChange& change) const {
    use_(change.value, static_cast<Use>(raw(Use::kPolicy) + raw(change.document)));
  }

  void operator()(const AttachmentChange& change) const {
    if (!change.attachment) return;
    require(change.attachment->chunks.size() <= kChunksMax, "an attachment has too many chunks");
    use_(change.attachment->description, Use::kDescription);
    use_(change.attachment->name, Use::kText);
    for (const ValueId chunk : change.attachment->chunks) use_(chunk, Use::kChunk);
  }

 private:
  void check(const std::string& key, const Fact* fact) const {
    require_name(key, "a key");
    if (fact == nullptr) return;
    require_name(fact->kind, "a kind");
    require(fact->confidence >= 0 && fact->confidence <= 1 && is_sound(fact->decay),
            "a fact's confidence or decay is out of range");
    check_count(fact->turn);
    use_(fact->value, Use::kJson);
    use_(fact->source, Use::kText);
    use_(fact->span, Use::kJson);
    use_(fact->when, Use::kJson);
    for (const Input& input : fact->derived_from) {
      require_name(input.name, "the name of a fact's input");
      use_(input.value, Use::kInput);
    }
  }

  const UseValue& use_;
};

}  // namespace

void require(bool sound, std::string_view problem) {
  if (!sound) refuse("{}", problem);
}

void check_count(uint64_t count) {
  require(count < uint64_t{1} << (63 - kSlotBits), "a number is out of range");
}

void check_time(Time time) {
  require(time > Time(-10 * kDurationMax) && time < Time(10 * kDurationMax),
          "a time is out of range");
}

void check_value(const Value& value, Use use) {
  // No forget erases links or pins. If a bundle could send one without its bytes, its digest could
  // match any value that the receiver has, and so link to a context that `check_scope` never saw.
  require(value.status == Value::Status::kPresent || (use != Use::kInherits && use != Use::kPins),
          "a link to an inherited context is erased");
  if (value.gone()) return;
  // Redaction markers can be nearly four times as long as the text that they replace.
  require(!value.bytes.empty() && value.bytes.size() <= 4 * limits::kValueBytesMax,
          "a value is empty or too large");
  // A forget passes over a blob and a structure. A fact's input may be an attachment's description.
  const Value::Kind kind = use >= Use::kDescription ? Value::Kind::kBlob
                           : use == Use::kStructure ? Value::Kind::kStructure
                                                    : Value::Kind::kText;
  require(value.kind == kind || (use == Use::kInput && value.kind == Value::Kind::kBlob),
          "a value is of the wrong kind");
  if (use == Use::kChunk) {
    require(value.bytes.size() <= kChunkBytesMax, "a chunk is too large");
  } else if (use == Use::kText || use == Use::kPolicy) {
    require(is_utf8(value.bytes), "a text is not UTF-8");
  } else if (use == Use::kJson || use == Use::kInput || use == Use::kTools) {
    check_json(value.bytes);
  } else if (use == Use::kInherits) {
    check_links(value.bytes);
  } else if (use == Use::kPins) {
    require(
        value.bytes.size() % sizeof(Pin) == 0 && value.bytes.size() <= kAncestorsMax * sizeof(Pin),
        "a list of inherited commits is malformed");
  } else {
    check_json(value.bytes);
    require(json::View(value.bytes).is_object(), "a message or a description is not an object");
  }
}

void check_commit(const Commit& commit, const UseValue& use) {
  const std::set<Serial> parents(commit.parents.begin(), commit.parents.end());
  require(parents.size() == commit.parents.size() && (commit.seal || parents.size() <= 2),
          "a commit has too many parents");
  require(commit.origin != Origin::kHousekeeping || !parents.empty(),
          "a history starts with housekeeping");
  check_count(commit.turn);
  check_count(commit.depth);
  check_time(commit.time);
  check_time(commit.shown_time());
  use(commit.author, Use::kText);
  use(commit.message, Use::kText);
  use(commit.metadata, Use::kJson);
  for (const Change& change : commit.changes) std::visit(ChangeChecker(use), change);
}

void check_entry(const JournalEntry& entry, const UseValue& use) {
  check_time(entry.time);
  require_optional_name(entry.branch, "a branch's name");
  use(entry.author, Use::kText);
  use(entry.metadata, Use::kJson);
  for (const Decision& decision : entry.decisions) {
    require_name(decision.key, "a key");
    for (const Decision::Side& side : {decision.standing, decision.offered}) {
      use(side.value, Use::kJson);
      use(side.source, Use::kText);
    }
    for (const ValueId input : decision.offered_inputs) use(input, Use::kInput);
  }
  for (const Notice& notice : entry.notices) {
    require_optional_name(notice.key, "a key");
    require_optional_name(notice.detector, "a detector's name");
  }
}

}  // namespace ctxvc::bundle
