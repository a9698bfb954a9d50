#include "engine/repository/erasure/affected_values.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/json_view.h"
#include "base/text.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/objects/hidden_name.h"
#include "engine/text/redaction/names.h"

namespace ctxvc {
namespace {

constexpr size_t kNamesReportedMax = 1000;

// What each value of a context is used for, according to its commits and its journal.
struct Inventory {
  struct FactVersion {
    std::string key;
    ValueId span;
    ValueId when;
    std::vector<ValueId> inputs;
  };

  explicit Inventory(Context& context) {
    const Serial last = context.last_serial();
    context.commits().for_each(last, [&](const Commit& commit) {
      for (const Change& change : commit.changes) std::visit(*this, change);
    });
    read_journal(context, Serial::kNone, last, [&](const JournalEntry& entry) {
      branches.insert(entry.branch);
      for (const Notice& notice : entry.notices) {
        if (notice.kind == Notice::Kind::kForgotten) erasures.push_back(notice.erasure);
      }
      for (const Decision& decision : entry.decisions) {
        for (const ValueId id : {decision.standing.value, decision.offered.value}) {
          if (id != ValueId::kNone) facts.try_emplace(id, FactVersion{decision.key});
        }
        // A value that lost a decision is in no commit, so only the journal records its inputs.
        for (const ValueId input : decision.offered_inputs) {
          facts[decision.offered.value].inputs.push_back(input);
        }
      }
      return true;
    });
    // `gc` keeps a value for as long as it is another fact's input, even after the commit that set
    // it is gone. The input's name then gives its key.
    for (const auto& [id, name] : input_names) {
      if (!messages.contains(id) && !parse_attachment_id(name))
        facts.try_emplace(id, FactVersion{name});
    }
  }

  void operator()(const FactChange& change) { add(change.key, change.fact.get()); }
  void operator()(const ClaimChange& change) { add(change.key, change.fact.get()); }
  void operator()(const MessageChange& change) {
    if (change.message) messages.emplace(change.message->value, change.key.id);
  }
  void operator()(const DocumentChange& change) {
    documents.emplace(change.value, change.document);
  }

  void operator()(const AttachmentChange& change) {
    if (!change.attachment) return;
    attachments.emplace(change.id, change.attachment);
    attached.insert(change.attachment->description);
    attached.insert(change.attachment->chunks.begin(), change.attachment->chunks.end());
  }

  void add(const std::string& key, const Fact* fact) {
    if (fact == nullptr) return;
    const auto [entry, added] =
        facts.try_emplace(fact->value, FactVersion{key, fact->span, fact->when});
    if (!added) return;
    kinds.insert(fact->kind);
    for (const Input& input : fact->derived_from) {
      entry->second.inputs.push_back(input.value);
      if (input.value != ValueId::kNone) input_names.try_emplace(input.value, input.name);
    }
  }

  std::map<ValueId, FactVersion> facts;  // In this order, a fact's inputs come before the fact.
  std::unordered_map<ValueId, MessageId> messages;
  std::unordered_map<ValueId, Document> documents;
  std::map<AttachmentId, AttachmentPtr> attachments;
  std::unordered_set<ValueId> attached;  // Their descriptions and chunks.
  std::unordered_map<ValueId, std::string> input_names;
  std::set<std::string> kinds;     // Of facts.
  std::set<std::string> branches;  // Those that the journal names.
  std::vector<Serial> erasures;
};

class AffectedValuesFinder {
 public:
  AffectedValuesFinder(Context& context, const ForgetTarget& target)
      : context_(context), target_(target), inventory_(context), whole_(target.whole) {}

  AffectedValues find() {
    context_.values().for_each_stored([&](ValueId id, const Value& value) { look_at(id, value); });
    for (const auto& [id, values] : inventory_.attachments) look_at(id, *values);
    follow_derivations();
    // Erasing a whole context spares the authors and reasons of earlier receipts.
    for (const Serial serial :
         target_.scope == Erasure::Scope::kContext ? inventory_.erasures : std::vector<Serial>()) {
      const Erasure earlier = context_.erasure(serial);
      whole_.erase(earlier.author);
      whole_.erase(earlier.reason);
    }
    for (const ValueId id : whole_) affected_.partial.erase(id);
    affected_.copies_left =
        std::ranges::count_if(near_, [&](ValueId id) { return !whole_.contains(id); });
    std::erase_if(whole_, [&](ValueId id) { return !stored_.contains(id); });
    affected_.whole.assign(whole_.begin(), whole_.end());
    describe();
    return std::move(affected_);
  }

 private:
  void look_at(ValueId id, const Value& value) {
    if (value.gone()) return;
    stored_.insert(id);
    if (target_.is_spared && target_.is_spared(id)) return;
    const auto document = inventory_.documents.find(id);
    // The tools and the settings are ordinary text.
    const bool is_document =
        document != inventory_.documents.end() && document->second < Document::kTools;
    // Links name other contexts, and names are reported rather than cut.
    if (is_document && document->second != Document::kPolicy) {
      if (document->second == Document::kInherits) report_name(value.bytes);
      return;
    }
    const bool is_later = target_.is_later && target_.is_later(id);
    // Forgetting everything in a context leaves its policy.
    if (target_.scope == Erasure::Scope::kContext) {
      if (!is_document && !is_later) whole_.insert(id);
      return;
    }
    if (value.kind == Value::Kind::kStructure) {
      if (has_copy(value.bytes)) affected_.names.insert("(the names in a LangGraph checkpoint)");
      return;
    }
    if (value.kind == Value::Kind::kBlob) {
      // An upload that was abandoned may be a copy of what is being forgotten.
      if (inventory_.attached.contains(id) || is_later) return;
      if (target_.attachment || has_copy(whole_characters_of(value.bytes))) whole_.insert(id);
      return;
    }
    const auto fact = inventory_.facts.find(id);
    if (target_.scope == Erasure::Scope::kKey && fact != inventory_.facts.end() &&
        fact->second.key == target_.key && !is_later) {
      whole_.insert(id);
      return;
    }
    const bool may_match = target_.texts && target_.texts->may_find_in(value.bytes);
    auto cut = may_match ? target_.texts->redact_with_fragments(value.bytes) : std::nullopt;
    const std::string_view left = cut ? cut->bytes : value.bytes;
    if ((may_match && target_.texts->finds_near_copy(left)) ||
        (target_.short_texts && target_.short_texts->redact(left))) {
      near_.push_back(id);
    }
    if (!cut) return;
    // Only a `forget` of a text may cut the policy. If a key's value appears in the policy, it is
    // merely one of the values that the policy allows, so it is only reported.
    const bool is_text = target_.scope == Erasure::Scope::kText;
    if (is_document) (is_text ? affected_.keys : affected_.names).insert("(the policy)");
    if (is_document && !is_text) return;
    if (cut->nothing_left) {
      whole_.insert(id);
    } else if (value.status == Value::Status::kPresent) {
      affected_.partial[id] = std::move(cut->cuts);
    } else {
      if (!cuts_made_) cuts_made_ = cuts_made(context_.erasures());
      affected_.partial[id] = to_original(std::move(cut->cuts), (*cuts_made_)[id]);
    }
  }

  // A chunk without the pieces of characters at its ends. Empty unless it is text.
  static std::string_view whole_characters_of(std::string_view chunk) {
    for (int i = 0; i < 3 && !chunk.empty() && utf8_length(chunk) == 0; ++i) chunk.remove_prefix(1);
    for (int i = 0; i < 4 && !chunk.empty(); ++i, chunk.remove_suffix(1)) {
      if (is_utf8(chunk)) return chunk;
    }
    return {};
  }

  bool has_copy(std::string_view text) const {
    return target_.texts && target_.texts->may_find_in(text) && target_.texts->redact(text);
  }

  // Only an attachment that is text can be searched. In other bytes, a short text would be found
  // by chance.
  bool holds_copy(const AttachmentValues& attachment) {
    constexpr size_t kOverlapBytes = size_t{64} << 10;
    if (target_.scope == Erasure::Scope::kAttachment || !target_.texts ||
        (target_.is_spared && target_.is_spared(attachment.description)))
      return false;
    const Value description = context_.values().require_stored(attachment.description);
    if (!media::is_text(json::View(description.bytes)["type"].text())) {
      ++affected_.attachments_unsearched;
      return false;
    }
    std::string window;
    for (const ValueId chunk : attachment.chunks) {
      window.erase(0, window.size() - std::min(window.size(), kOverlapBytes));
      window += context_.values().require_stored(chunk).bytes;
      if (has_copy(whole_characters_of(window))) return true;
    }
    return false;
  }

  // An attachment goes whole or not at all.
  void look_at(const AttachmentId& id, const AttachmentValues& attachment) {
    if (!stored_.contains(attachment.description)) return;
    if (id != target_.attachment && !whole_.contains(attachment.description) &&
        !holds_copy(attachment))
      return;
    ++affected_.attachments;
    whole_.insert({attachment.description, attachment.name});
    whole_.insert(attachment.chunks.begin(), attachment.chunks.end());
  }

  // A fact that was derived from an affected value may say the same in other words, so it is erased
  // whole.
  void follow_derivations() {
    for (const auto& [id, fact] : inventory_.facts) {
      if (std::ranges::any_of(fact.inputs, [&](ValueId input) { return is_affected(input); })) {
        whole_.insert(id);
      }
      // A patch means something else once its condition has been cut, so it is erased whole too.
      if (fact.when != ValueId::kNone && is_affected(fact.when)) whole_.insert(id);
      for (const ValueId part : {fact.span, fact.when}) {
        if (part != ValueId::kNone && whole_.contains(id)) whole_.insert(part);
      }
    }
  }

  bool is_affected(ValueId id) const {
    return whole_.contains(id) || affected_.partial.contains(id) || target_.partial.contains(id);
  }

  void describe() {
    std::unordered_set<MessageId> messages;
    for (const auto& [value, id] : inventory_.messages) {
      if (is_affected(value)) messages.insert(id);
    }
    affected_.messages = messages.size();
    for (const auto& [id, fact] : inventory_.facts) {
      const bool holds_text = report_name(fact.key);
      if (is_affected(id) && !holds_text && affected_.keys.size() < kNamesReportedMax) {
        affected_.keys.insert(fact.key);
      }
    }
    for (const auto& [name, ref] : context_.refs()) inventory_.branches.insert(name);
    for (const ErasedNames::Rename& each : target_.renames)
      inventory_.branches.erase(each.old_name);
    for (const auto* names : {&inventory_.branches, &inventory_.kinds}) {
      for (const std::string& name : *names) report_name(name);
    }
    report_name(shown_name(context_.name()));
  }

  bool report_name(std::string_view name) {
    auto cut = target_.texts ? privacy::redact_name(*target_.texts, name) : std::nullopt;
    if (cut && affected_.names.size() < kNamesReportedMax) affected_.names.insert(*cut);
    return cut.has_value();
  }

  Context& context_;
  const ForgetTarget& target_;
  Inventory inventory_;
  std::unordered_set<ValueId> stored_;
  std::set<ValueId> whole_;
  std::vector<ValueId> near_;
  // Loaded when the first value that has already been cut is met.
  std::optional<std::map<ValueId, Cuts>> cuts_made_;
  AffectedValues affected_;
};

}  // namespace

std::vector<ValueId> versions_of_key(Context& context, std::string_view key) {
  std::vector<ValueId> versions;
  for (const auto& [id, fact] : Inventory(context).facts) {
    if (fact.key == key) versions.push_back(id);
  }
  return versions;
}

AffectedValues affected_values(Context& context, const ForgetTarget& target) {
  return AffectedValuesFinder(context, target).find();
}

}  // namespace ctxvc
