#include "engine/repository/erasure/replay.h"

#include <algorithm>

#include "base/json.h"
#include "engine/repository/erasure/affected_values.h"
#include "engine/repository/erasure/renaming.h"
#include "engine/repository/erasure/search_texts.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/erasure/write_times.h"
#include "engine/repository/format/keys.h"
#include "engine/text/redaction/finder.h"

namespace ctxvc {
namespace {

using Status = Erasure::Status;

// The values that are not derived from others. If a `forget` of a text erased one of them whole,
// the value must have consisted of that text.
std::set<ValueId> underived_values(Context& context) {
  std::set<ValueId> ids;
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    ids.insert({commit.author, commit.message});
    for (const Change& change : commit.changes) {
      const auto* set = std::get_if<FactChange>(&change);
      if (set == nullptr || !set->fact) continue;
      ids.insert(set->fact->source);
      // A patch doesn't qualify, since it is also erased whole when its condition holds the text.
      if (set->fact->derived_from.empty() && set->fact->when == ValueId::kNone)
        ids.insert(set->fact->value);
    }
  });
  return ids;
}

class Replayer {
 public:
  Replayer(Repository& repository, Transaction& transaction, std::span<const LedgerEntry> entries)
      : repository_(repository), transaction_(transaction), context_(*transaction) {
    for (const LedgerEntry& entry : entries) {
      for (const Digest& value : entry.whole) ids_.emplace(value, ValueId::kNone);
      for (const auto& [value, cuts] : entry.partial) ids_.emplace(value, ValueId::kNone);
    }
    if (!ids_.empty()) {
      context_.values().for_each_stored([&](ValueId id, const Value& value) {
        if (const auto wanted = ids_.find(value.digest()); wanted != ids_.end()) {
          wanted->second = id;
        }
      });
    }
    take_stock();
  }

  bool apply(const LedgerEntry& entry) {
    const uint64_t epoch = context_.epoch();
    const auto known = serials_.find(entry.id);
    if (known == serials_.end()) {
      add(entry);
    } else {
      follow(entry, known->second);
    }
    return context_.epoch() != epoch;
  }

  bool add_arrivals(Serial serial, Serial first, const OldForms& old_forms) {
    Erasure erasure = context_.erasure(serial);
    Work work(erasure);
    work.whole = {erasure.whole.begin(), erasure.whole.end()};
    for (const ValueId id : erasure.partial) work.partial[id];
    for (const Erasure::Remainder& left : erasure.remainders) {
      const auto old = old_forms.find(left.id);
      if (old != old_forms.end()) work.add_texts_at(old->second.bytes, {}, left.cuts);
    }
    // Values that are only hidden are still stored, so the texts can be read from them.
    context_.values().for_each_stored(erasure.partial, [&](ValueId id, const Value& value) {
      const auto cuts = erasure.pending_cuts.find(id);
      if (cuts != erasure.pending_cuts.end())
        work.add_texts_at(value.bytes, made_[id], cuts->second);
    });
    context_.values().for_each_stored(erasure.whole, [&](ValueId id, const Value& stored) {
      const auto old = old_forms.find(id);
      add_text_that_was(erasure, id, old != old_forms.end() ? old->second : stored, work);
    });
    const bool knows_texts = erasure.scope == Erasure::Scope::kText
                                 ? !work.texts.empty()
                                 : add_texts_of_key(erasure, old_forms, work);
    widen(erasure, work, privacy::Redactor(std::move(work.texts)),
          [&](ValueId id) { return writer_of(id) < first; });
    const auto is_old = [&](ValueId id) {
      return writer_of(id) < first || std::ranges::binary_search(erasure.whole, id) ||
             std::ranges::binary_search(erasure.partial, id);
    };
    std::erase_if(work.whole, is_old);
    std::erase_if(work.partial, [&](const auto& cut) { return is_old(cut.first); });
    if (!work.whole.empty() || !work.partial.empty()) carry_out(erasure, work);
    return knows_texts;
  }

 private:
  // What an entry requires in this copy, beyond what the local erasure already covers.
  struct Work {
    explicit Work(const Erasure& erasure) : texts(erasure.bounds, kForgotten) {}

    void add_text(std::string_view piece) {
      for_each_reading(piece, [&](std::string_view text) { texts.add(text); });
    }
    // An erasure doesn't store its texts. They are recovered from a value that has not been cut
    // yet, at the ranges that the erasure wants to cut.
    void add_texts_at(std::string_view bytes, const Cuts& made, const Cuts& wanted) {
      for (const std::string_view piece : pieces_at(bytes, made, wanted)) add_text(piece);
    }

    std::set<ValueId> whole;
    std::map<ValueId, Cuts> partial;
    privacy::Finder texts;
  };

  void take_stock() {
    const std::vector<Erasure> erasures = context_.erasures();
    for (const Erasure& erasure : erasures) serials_.emplace(erasure.id, erasure.serial);
    made_ = cuts_made(erasures);
  }

  void add(const LedgerEntry& entry) {
    Erasure erasure = entry.erasure(Serial::kNone);
    Work work(erasure);
    std::vector<Rename>& renames = erasure.names.renames;
    if (entry.status != Status::kRestored) {
      for (const auto& [value, number] : entry.common_texts) {
        if (ids_[value] != ValueId::kNone) erasure.common_texts.insert({ids_[value], number});
      }
      work = listed(entry, erasure);
      add_texts_of_key(erasure, {}, work);
      const privacy::Redactor texts(std::move(work.texts));
      widen(erasure, work, texts, [](ValueId) { return false; });
      // The entry says where the names were. Only this copy may have others with the text.
      renames = locate_renames(context_, std::move(renames));
      apply_renames(context_, renames);
      if (erasure.scope == Erasure::Scope::kText) {
        std::vector<Rename> more = plan_renames(repository_, context_, texts);
        apply_renames(context_, more);
        std::ranges::move(more, std::back_inserter(renames));
      }
    }
    erasure.serial = context_.take_serial();
    serials_.emplace(erasure.id, erasure.serial);
    announce(context_, erasure, transaction_.now());
    carry_out(erasure, work);
  }

  void follow(const LedgerEntry& entry, Serial serial) {
    if (const Erasure own = context_.erasure(serial); own.status == Status::kHidden) {
      if (entry.status == Status::kRestored) unhide(transaction_, serial);
      // In the copy where the erasure began, another copy whose clock is ahead must not end the
      // grace period early.
      if (entry.status == Status::kErased &&
          (!own.began_here || own.erase_at <= transaction_.now())) {
        erase(transaction_, serial);
        take_stock();
      }
    }
    Erasure erasure = context_.erasure(serial);
    if (erasure.status == Status::kRestored || entry.status == Status::kRestored) return;
    Work work = listed(entry, erasure);
    if (work.whole.empty() && work.partial.empty()) return;
    add_texts_of_key(erasure, {}, work);
    // Values written here after the erasure was requested are new data, since this copy already
    // knew of the erasure. They are spared.
    widen(erasure, work, privacy::Redactor(std::move(work.texts)),
          [&](ValueId id) { return is_later(id, erasure) || has_ruled_on(erasure, id); });
    carry_out(erasure, work);
  }

  // Whether the original `forget` searched this value. If so, no other copy can know better what to
  // cut from it.
  static bool has_ruled_on(const Erasure& erasure, ValueId id) {
    return erasure.began_here && writer_of(id) < erasure.serial;
  }

  Work listed(const LedgerEntry& entry, const Erasure& erasure) {
    const auto is_open = [&](ValueId id) {
      return id != ValueId::kNone && !has_ruled_on(erasure, id) &&
             !std::ranges::binary_search(erasure.whole, id);
    };
    Work work(erasure);
    for (const Digest& digest : entry.whole) {
      if (is_open(ids_[digest])) work.whole.insert(ids_[digest]);
    }
    const std::vector<ValueId> whole(work.whole.begin(), work.whole.end());
    context_.values().for_each_stored(whole, [&](ValueId id, const Value& value) {
      add_text_that_was(erasure, id, value, work);
    });
    std::map<ValueId, Cuts> own = cuts_made({erasure});
    for (const auto& [id, cuts] : erasure.pending_cuts) {
      own[id] = joined(joined(own[id], cuts), made_[id]);
    }
    for (const auto& [digest, cuts] : entry.partial) {
      const ValueId id = ids_[digest];
      const std::optional<Value> value = is_open(id) ? context_.values().stored(id) : std::nullopt;
      if (!value || value->gone() || covers(own[id], cuts)) continue;
      work.partial.emplace(id, cuts);
      work.add_texts_at(value->bytes, made_[id], cuts);
    }
    return work;
  }

  // Recovers the text from a value that consisted only of it. Such a value is erased whole, so
  // there are no cuts to show where the text was.
  void add_text_that_was(const Erasure& erasure, ValueId id, const Value& value, Work& work) {
    if (erasure.scope != Erasure::Scope::kText || value.gone()) return;
    if (!underived_) underived_ = underived_values(context_);
    if (!underived_->contains(id)) return;
    const bool is_string = !json::check(value.bytes) && json::View(value.bytes).is_string();
    work.add_text(is_string ? json::View(value.bytes).text() : value.bytes);
  }

  void widen(const Erasure& erasure, Work& work, const privacy::Redactor& texts,
             const std::function<bool(ValueId)>& is_spared) {
    ForgetTarget target{erasure.scope, erasure.key, &texts};
    target.is_spared = [&](ValueId id) { return work.partial.contains(id) || is_spared(id); };
    target.is_later = [&](ValueId id) { return is_later(id, erasure); };
    target.whole = work.whole;
    for (const auto& [id, cuts] : work.partial) target.partial.insert(id);
    AffectedValues affected = affected_values(context_, target);
    std::erase_if(affected.whole, [&](ValueId id) { return has_ruled_on(erasure, id); });
    work.whole.insert(affected.whole.begin(), affected.whole.end());
    work.partial.merge(affected.partial);
    for (const ValueId id : work.whole) work.partial.erase(id);
  }

  // Adds the texts of the key's versions to `work`. Returns false if the erasure has a key, and its
  // versions are missing or can't all be read.
  bool add_texts_of_key(const Erasure& erasure, const OldForms& old_forms, Work& work) {
    if (erasure.key.empty()) return true;
    std::vector<ValueId> versions = versions_of_key(context_, erasure.key);
    std::erase_if(versions, [&](ValueId id) { return is_later(id, erasure); });
    PolicyWords policy;
    policy.add_policies_of(repository_, context_);
    bool has_read_all = !versions.empty();
    context_.values().for_each_stored(versions, [&](ValueId id, const Value& stored) {
      const auto old = old_forms.find(id);
      const Value& value = old != old_forms.end() ? old->second : stored;
      has_read_all = has_read_all && !value.gone();
      for_each_search_text(value.bytes, [&](const SearchText& search_text) {
        // Consult `common_texts` too, since the policy may be inherited from a context that this
        // store lacks.
        const bool is_common = erasure.common_texts.contains({id, search_text.number}) ||
                               policy.include(search_text.text);
        if (search_text.is_distinctive && !is_common) work.texts.add(search_text.text);
      });
    });
    return has_read_all;
  }

  bool is_later(ValueId id, const Erasure& erasure) {
    if (!times_) times_.emplace(context_);
    return times_->is_after(id, erasure.requested_at);
  }

  void carry_out(Erasure& erasure, const Work& work) {
    if (erasure.status == Status::kHidden) hide_values(erasure, work);
    if (erasure.status == Status::kErased) overwrite(erasure, work);
    record(transaction_, erasure);
  }

  void hide_values(Erasure& erasure, const Work& work) {
    for (const auto& [id, cuts] : work.partial) {
      erasure.partial.push_back(id);
      erasure.pending_cuts[id] = joined(erasure.pending_cuts[id], cuts);
    }
    erasure.whole.insert(erasure.whole.end(), work.whole.begin(), work.whole.end());
    context_.wake_by(erasure.erase_at);
  }

  void overwrite(Erasure& erasure, const Work& work) {
    const std::vector<ValueId> whole(work.whole.begin(), work.whole.end());
    context_.values().for_each_stored(whole, [&](ValueId id, const Value& value) {
      put_remains(context_, erasure, id, tombstone_of(value), {});
    });
    for (const auto& [id, cuts] : work.partial) {
      const Value value = context_.values().stored(id).value();
      put_remains(context_, erasure, id, cut_further(value, made_[id], cuts), cuts);
      made_[id] = joined(made_[id], cuts);
    }
    if (whole.empty() && work.partial.empty() && erasure.names.empty()) return;
    // A purge that is already running removes the erasure's own purge mark when it ends, without
    // having covered these writes. So a second mark is added under a new serial.
    for (const Serial mark : {erasure.serial, context_.take_serial()}) {
      context_.batch().put(keys::purge(context_.id(), mark), "");
    }
  }

  Repository& repository_;
  Transaction& transaction_;
  Context& context_;
  std::map<Digest, ValueId> ids_;  // kNone for a value that this copy lacks.
  std::map<ErasureId, Serial> serials_;
  std::map<ValueId, Cuts> made_;
  std::optional<WriteTimes> times_;
  std::optional<std::set<ValueId>> underived_;
};

}  // namespace

size_t replay(Repository& repository, Transaction& transaction,
              std::span<const LedgerEntry> entries) {
  if (entries.empty()) return 0;
  Replayer replayer(repository, transaction, entries);
  size_t applied = 0;
  for (const LedgerEntry& entry : entries) applied += replayer.apply(entry) ? 1 : 0;
  return applied;
}

bool add_arrivals(Repository& repository, Transaction& transaction, Serial erasure, Serial first,
                  const OldForms& old_forms) {
  return Replayer(repository, transaction, {}).add_arrivals(erasure, first, old_forms);
}

}  // namespace ctxvc
