#include "engine/prompt/search/segment.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "messages/speaker.h"

namespace ctxvc::search {
namespace {

// Each of these two classes reads or writes a number as its difference from the last one.
class DeltaWriter {
 public:
  void put(Encoder& out, uint64_t number) {
    out.integer(static_cast<int64_t>(number - std::exchange(last_, number)));
  }

 private:
  uint64_t last_ = 0;
};

class DeltaReader {
 public:
  uint64_t get(Decoder& in) { return last_ += static_cast<uint64_t>(in.integer()); }

 private:
  uint64_t last_ = 0;
};

template <typename Delta>
struct EntryDeltas {
  Delta writer, position, happened_at, arrived_at, passage;
};

void encode_entries(const Segment& segment, Encoder& out) {
  EntryDeltas<DeltaWriter> last;
  Encoder ids;  // They are random, and would spoil the compression of the rest.
  out.number(segment.entries.size());
  for (size_t i = 0; i < segment.entries.size(); ++i) {
    const Entry& it = segment.entries[i];
    last.writer.put(out, raw(writer_of(it.value)));
    out.number(slot_of(it.value)).number(it.commit_distance);
    out.number(uint64_t{it.sender} << 5 | raw(it.is_gone) << 4 | raw(it.asks) << 3 |
               raw(it.tells_when) << 2 | raw(it.is_hidden) << 1 |
               (segment.is_on_main[i] ? 1U : 0U));
    last.position.put(out, it.key.position);
    last.happened_at.put(out, it.happened_at);
    last.arrived_at.put(out, it.arrived_at);
    last.passage.put(out, it.first_passage);
    if (!it.is_fact) ids.fixed(raw(it.key.id));
  }
  out.bytes(ids.take());
}

void decode_entries(Decoder& in, Segment& segment) {
  EntryDeltas<DeltaReader> last;
  segment.entries.resize(in.count());
  uint32_t passage_min = 0;
  for (Entry& it : segment.entries) {
    const Serial writer{last.writer.get(in)};
    it.value = value_id(writer, in.number());
    it.commit_distance = in.number();
    const uint64_t flags = in.number();
    if (flags >> 5 >= segment.senders.size()) Decoder::malformed();
    it.sender = flags >> 5;
    it.is_fact = segment.senders[it.sender].kind == Sender::Kind::kFact;
    it.is_gone = (flags & 16) != 0;
    it.asks = (flags & 8) != 0;
    it.tells_when = (flags & 4) != 0;
    it.is_hidden = (flags & 2) != 0;
    segment.is_on_main.push_back((flags & 1) != 0);
    it.key.position = last.position.get(in);
    it.happened_at = last.happened_at.get(in);
    it.arrived_at = last.arrived_at.get(in);
    it.first_passage = last.passage.get(in);
    if (it.first_passage < passage_min || it.first_passage >= segment.lengths.size() ||
        (it.is_fact && it.key.position >= segment.facts.size())) {
      Decoder::malformed();
    }
    passage_min = it.first_passage + 1;
  }
  for (Entry& it : segment.entries) it.key.id = MessageId{it.is_fact ? 0 : in.fixed()};
}

}  // namespace

Sender Sender::of_message(std::string_view message) {
  const json::View json(message);
  const std::string role = messages::common_role_of(json);
  if (role == "system") return {Kind::kSystem};
  if (role == "tool") return {Kind::kTool};
  if (role == messages::kRetrievedRole) return {Kind::kRetrieved};
  Sender sender{role == "assistant" ? Kind::kAssistant : Kind::kUser};
  if (!is_among(role, {"user", "assistant"})) sender.role = short_hash(hash_of_word(role));
  const std::string name = messages::name_in(json);
  if (const std::vector<Word> words = words_of(name); !words.empty()) {
    // In Chinese, each character counts as a word, and none is a name by itself.
    sender.first_name = short_hash(words[0].is_unspaced ? hash_of_word(name) : words[0].hash);
    sender.last_name = words.back().is_unspaced ? sender.first_name : short_hash(words.back().hash);
  }
  return sender;
}

Seconds seconds_of(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return std::clamp<int64_t>(seconds, 0, UINT32_MAX);
}

std::string Segment::encode() const {
  Encoder out;
  out.number(kAnalyserVersion).number(languages.to_ulong());
  out.number(raw(head_before)).number(raw(head)).number(turn);
  for (const std::optional<ValueId>& document : {policy, links})
    out.number(document ? raw(*document) + 1 : 0);
  out.number(removed_messages.size());
  for (const MessageKey& key : removed_messages) out.number(key.position).fixed(raw(key.id));
  out.number(removed_facts.size());
  for (const std::string& key : removed_facts) out.text(key);
  out.number(senders.size());
  for (const Sender& it : senders)
    out.number(raw(it.kind)).number(it.role).number(it.first_name).number(it.last_name);
  out.number(facts.size());
  for (const FactLife& it : facts) out.text(it.key).time(it.valid_until).number(it.fading_turn + 1);
  out.text({reinterpret_cast<const char*>(lengths.data()), lengths.size()});
  encode_entries(*this, out);
  for (const Postings& part : postings) part.encode(out);
  return out.take();
}

std::optional<Segment> Segment::decode(const derived::SegmentSpan& span, std::string_view row) {
  Decoder in(row);
  if (in.number() != kAnalyserVersion) return std::nullopt;
  Segment segment{.span = span, .is_stored = true, .languages = in.number()};
  segment.head_before = Serial{in.number()};
  segment.head = Serial{in.number()};
  segment.turn = in.number();
  for (std::optional<ValueId>* document : {&segment.policy, &segment.links}) {
    if (const uint64_t number = in.number(); number > 0) *document = ValueId{number - 1};
  }
  segment.removed_messages.resize(in.count());
  for (MessageKey& key : segment.removed_messages) key = {in.number(), MessageId{in.fixed()}};
  segment.removed_facts.resize(in.count());
  for (std::string& key : segment.removed_facts) key = in.text();
  segment.senders.resize(in.count());
  const auto hash = [&] { return static_cast<uint32_t>(in.number()); };
  for (Sender& it : segment.senders) it = {in.choice(Sender::Kind::kFact), hash(), hash(), hash()};
  segment.facts.resize(in.count());
  for (FactLife& it : segment.facts) it = {std::string(in.text()), in.time(), in.number() - 1};
  const std::string_view lengths = in.text();
  segment.lengths.assign(lengths.begin(), lengths.end());
  decode_entries(in, segment);
  uint64_t passages = 0;
  while (!in.done())
    passages += segment.postings.emplace_back(Postings::decode(in)).passage_count();
  if (passages != lengths.size() ||
      (!lengths.empty() && (segment.entries.empty() || segment.entries[0].first_passage != 0))) {
    Decoder::malformed();
  }
  return segment;
}

}  // namespace ctxvc::search
