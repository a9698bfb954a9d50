#include "engine/repository/history/journal.h"

#include "base/json_view.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/journal_row.h"

namespace ctxvc {

JournalEntry decode_journal(Serial serial, std::string_view row) {
  Decoder in(row);
  const auto side = [&] {
    return Decision::Side{ValueId{in.number()}, in.choice(Authority::kUser), ValueId{in.number()}};
  };
  JournalEntry entry{serial, in.time(), std::string(in.text()), ValueId{in.number()}};
  for (size_t left = in.count(); left > 0; --left) {
    Decision& decision = entry.decisions.emplace_back();
    decision = {std::string(in.text()), side(), side(), in.choice(Decision::Verdict::kHeld),
                in.choice(Decision::Ground::kResolved)};
    decision.offered_inputs.resize(in.count());
    for (ValueId& input : decision.offered_inputs) input = ValueId{in.number()};
  }
  for (size_t left = in.count(); left > 0; --left) {
    Notice& notice = entry.notices.emplace_back();
    notice = {in.choice(Notice::Kind::kErasureOverdue), Serial{in.number()}, std::string(in.text()),
              std::string(in.text())};
  }
  if (in.done()) return entry;
  entry.metadata = ValueId{in.number()};
  for (Notice& notice : entry.notices) notice.relied_on = in.number();
  return entry;
}

std::string encode(const JournalEntry& entry) {
  Encoder out;
  out.time(entry.time).text(entry.branch).number(raw(entry.author)).number(entry.decisions.size());
  for (const Decision& decision : entry.decisions) {
    out.text(decision.key);
    for (const Decision::Side& side : {decision.standing, decision.offered}) {
      out.number(raw(side.value)).number(raw(side.authority)).number(raw(side.source));
    }
    out.number(raw(decision.verdict)).number(raw(decision.ground));
    out.number(decision.offered_inputs.size());
    for (const ValueId input : decision.offered_inputs) out.number(raw(input));
  }
  out.number(entry.notices.size());
  for (const Notice& notice : entry.notices) {
    out.number(raw(notice.kind)).number(raw(notice.erasure)).text(notice.key).text(notice.detector);
  }
  if (entry.metadata == ValueId::kNone) return out.take();
  out.number(raw(entry.metadata));
  for (const Notice& notice : entry.notices) out.number(notice.relied_on);
  return out.take();
}

void for_each_value(JournalEntry& entry, const std::function<void(ValueId&)>& visit) {
  visit(entry.author);
  visit(entry.metadata);
  for (Decision& decision : entry.decisions) {
    for (Decision::Side* side : {&decision.standing, &decision.offered}) {
      visit(side->value);
      visit(side->source);
    }
    for (ValueId& input : decision.offered_inputs) visit(input);
  }
}

void point_into_metadata(JournalEntry& entry, ValueId metadata, std::string_view bytes) {
  for (Notice& notice : entry.notices) {
    const bool is_about_reply = notice.kind == Notice::Kind::kReliedOnDeprecated;
    if (notice.key.empty() || (!is_about_reply && notice.kind != Notice::Kind::kAskedForForgotten))
      continue;
    const std::vector<json::View> keys = json::View(bytes)["relied_on"].elements();
    const auto place = std::ranges::find(keys, notice.key, &json::View::text);
    if (place != keys.end()) {
      notice.relied_on = place - keys.begin() + 1;
      entry.metadata = metadata;
    }
    // Clear a reply's key even if the metadata no longer lists it, since it was then forgotten.
    if (place != keys.end() || is_about_reply) notice.key.clear();
  }
}

std::vector<Notice> notices_of(Context& context, const JournalEntry& entry) {
  std::vector<Notice> notices = entry.notices;
  const auto keys = json::View(context.values().text(entry.metadata))["relied_on"].elements();
  for (Notice& notice : notices) {
    if (notice.relied_on - 1 < keys.size()) notice.key = keys[notice.relied_on - 1].text();
  }
  return notices;
}

void write_journal(Context& context, const JournalEntry& entry) {
  if (entry.decisions.empty() && entry.notices.empty()) return;
  context.batch().put(keys::of(context.id(), keys::Row::kJournal, entry.serial), encode(entry));
}

void write_notice(Context& context, Time now, Notice notice) {
  write_journal(context,
                {.serial = context.take_serial(), .time = now, .notices = {std::move(notice)}});
}

void read_journal(const Context& context, Serial first, Serial last,
                  const std::function<bool(const JournalEntry&)>& visit) {
  if (first > last) return;
  context.rows().scan({keys::of(context.id(), keys::Row::kJournal, first),
                       keys::of(context.id(), keys::Row::kJournal, next(last))},
                      [&](std::string_view key, std::string_view row) {
                        return visit(decode_journal(Serial{keys::last_number(key)}, row));
                      });
}

}  // namespace ctxvc
