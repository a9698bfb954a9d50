#include "engine/modules/summaries/coverage.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/json_writer.h"

namespace ctxvc::summaries {
namespace {

// The messages as they were when a summary last matched them.
struct Matched {
  mutable std::optional<State::Messages> messages;

  size_t memory_bytes() const { return 4096; }  // Roughly the part not shared with the head.
};

std::shared_ptr<const Matched> matched(const Reading& reading, const Fact& summary) {
  return reading.context().values().derived<Matched>(summary.value, "matched",
                                                     [] { return std::make_shared<Matched>(); });
}

// FNV-1a's step on whole words, which is enough since ids and digests are random.
uint64_t mixed(uint64_t check, uint64_t word) { return (check ^ word) * 0x100000001b3; }

bool is_said(const Message* message) {
  return message != nullptr && message->role != Role::kSystem;
}

std::optional<Coverage> parse(json::View span) {
  const auto count = [&](std::string_view name) {
    const double number = span[name].number().value_or(0);
    return number >= 0 && number < 0x1p53 ? static_cast<uint64_t>(number) : 0;
  };
  const auto last = parse_message_id(span["last"].text());
  const auto check = parse_message_id(span["check"].text());
  if (!last || !check) return std::nullopt;
  return Coverage{count("messages"), {count("position"), *last}, raw(*check)};
}

}  // namespace

void Coverage::extend(const Reading& reading, const MessageKey& through) {
  const State::Messages& all = reading.state().messages();
  ValueId previous = messages > 0 ? all.find(last)->value : ValueId::kNone;
  for (auto each = all.from_index(end_in(all)); each != nullptr && each->key <= through; ++each) {
    if (!is_said(&each->value)) continue;
    // A message whose value is newer than its successor's has been edited. Only such messages are
    // read, and have their digest mixed in.
    if (previous > each->value.value) {
      const Digest digest = reading.context().values().get(previous)->digest();
      check = mixed(check, Decoder(digest.view()).fixed());
    }
    check = mixed(check, raw(each->key.id));
    previous = each->value.value;
    last = each->key;
    ++messages;
  }
}

size_t Coverage::end_in(const State::Messages& all) const {
  size_t low = 0;
  for (size_t high = messages > 0 ? all.size() : 0; low < high;) {
    const size_t middle = (low + high) / 2;
    if (all.at_index(middle).key <= last) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool Coverage::is_same_in(const State::Messages& a, const State::Messages& b) const {
  bool is_same = true;
  State::Messages::diff(a, b, [&](const MessageKey& key, const Message* was, const Message* is) {
    if (key <= last && (is_said(was) || is_said(is))) is_same = false;
  });
  return is_same;
}

std::string Coverage::to_span() const {
  return json::Object()
      .add("messages", messages)
      .add("last", hex(last.id))
      .add("position", last.position)
      .add("check", hex(MessageId{check}))
      .json();
}

bool is_running_summary(std::string_view key, const Fact& fact) {
  return key == kRunningSummaryKey && fact.authority == Authority::kModel &&
         fact.layer == Layer::kKnowledge && fact.span != ValueId::kNone;
}

std::optional<Coverage> coverage_of(const Reading& reading, const Fact& summary) {
  const ValuePtr span = reading.readable(summary.span);
  if (!span || !reading.readable(summary.value)) return std::nullopt;
  const std::optional<Coverage> stated = parse(json::View(span->bytes));
  if (!stated) return std::nullopt;

  const State::Messages& all = reading.state().messages();
  const auto known = matched(reading, summary);
  if (known->messages) {
    if (!stated->is_same_in(*known->messages, all)) return std::nullopt;
  } else {
    Coverage found;
    found.extend(reading, stated->last);
    // The last message has no successor to reveal an edit, so compare its age with the summary's.
    if (found != *stated || found.messages == 0 || all.find(found.last)->value > summary.value) {
      return std::nullopt;
    }
  }
  known->messages = all;
  return stated;
}

void vouch_for(const Reading& reading, const Fact& summary) {
  matched(reading, summary)->messages = reading.state().messages();
}

}  // namespace ctxvc::summaries
