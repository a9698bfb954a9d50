#include "engine/prompt/search/segmenter.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "engine/text/words/searchable.h"

namespace ctxvc::search {
namespace {

// These bound the memory that making a segment takes, and what an erasure has to make again.
constexpr uint64_t kSegmentSerialsMax = 16'384;
constexpr size_t kSegmentTextBytesMax = size_t{4} << 20;

// A message or a fact that a commit sets.
struct Put {
  const Commit* commit;
  const Change* change;
  ValueId value;
};

// What has been worked out from its value.
struct Analysed {
  Put put;
  Entry entry;
  Sender sender;
  std::vector<std::vector<Term>> passages;
  std::vector<uint8_t> lengths;
};

void list_puts(const Commit& commit, std::vector<Put>& puts) {
  for (const Change& change : commit.changes) {
    if (const auto* edit = std::get_if<MessageChange>(&change); edit && edit->message) {
      puts.push_back({&commit, &change, edit->message->value});
    } else if (const auto* set = std::get_if<FactChange>(&change); set && set->fact) {
      puts.push_back({&commit, &change, set->fact->value});
    }
  }
}

// Makes one segment from the newest of some commits.
class SegmentBuilder {
 public:
  SegmentBuilder(Context& context, Analyser& analyser) : context_(context), analyser_(analyser) {
    constexpr std::string_view kWords =
        "yesterday today tonight tomorrow ago last next week weekend month year recently since "
        "monday tuesday wednesday thursday friday saturday sunday";
    for (const Word& word : words_of(kWords))
      words_of_time_.push_back(analyser.terms_of(kWords, word, {})[0]);
    std::ranges::sort(words_of_time_);
    analyser.take_languages();
  }

  // It covers the serials up to `last`, and as far back towards `after` as its size allows.
  Segment build(Serial after, Serial last, Serial head) && {
    context_.commits().for_each(next(after), last,
                                [&](const Commit& it) { commits_.push_back(it); });
    // Values can be huge, so the commits are taken in groups that grow only while they are light.
    size_t first = commits_.size();
    for (size_t group = 16; first > 0 && text_bytes_ < kSegmentTextBytesMax;) {
      const size_t bytes_before = text_bytes_;
      const size_t end = std::exchange(first, first - std::min(first, group));
      analyse(first, end);
      group = text_bytes_ - bytes_before < kSegmentTextBytesMax / 16
                  ? 2 * group
                  : std::max<size_t>(group / 2, 1);
    }
    segment_.span = {last, first == 0 ? after : commits_[first - 1].serial, last};
    segment_.head = head;
    follow_main();
    gather();
    return std::move(segment_);
  }

 private:
  void analyse(size_t first, size_t end) {
    std::vector<Put> puts;
    for (size_t i = first; i < end; ++i) list_puts(commits_[i], puts);
    std::ranges::stable_sort(puts, {}, &Put::value);
    std::vector<ValueId> ids;
    for (const Put& put : puts) {
      if (ids.empty() || ids.back() != put.value) ids.push_back(put.value);
    }
    std::vector<Analysed> group;
    auto put = puts.begin();
    Values& values = context_.values();
    values.for_each_stored(ids, [&](ValueId id, const Value& stored) {
      while (put->value != id) ++put;  // Past those that damage has taken.
      const std::optional<Value> shown = values.as_if_erased(id, stored);
      if (shown) group.push_back(analysed(*put, stored, /*is_hidden=*/true));
      for (; put != puts.end() && put->value == id; ++put)
        group.push_back(analysed(*put, shown ? *shown : stored, /*is_hidden=*/false));
    });
    analysed_.insert(analysed_.begin(), std::make_move_iterator(group.begin()),
                     std::make_move_iterator(group.end()));
  }

  Analysed analysed(const Put& put, const Value& value, bool is_hidden) {
    const auto* set = std::get_if<FactChange>(put.change);
    const std::string text = searchable_text(set != nullptr ? set->key : "", value);
    text_bytes_ += text.size();
    auto [body, attributes] = split_attributes(text);
    if (set != nullptr && !value.gone()) {
      if (const auto parts = recalled_parts(value.bytes, context_.values().text(set->fact->span))) {
        attributes += '\n' + body;
        body = fmt::to_string(fmt::join(*parts, "\n"));
      }
    }
    Analysed made{put,
                  {.value = put.value,
                   .commit_distance =
                       static_cast<uint32_t>(raw(put.commit->serial) - raw(writer_of(put.value))),
                   .happened_at = seconds_of(put.commit->shown_time()),
                   .arrived_at = seconds_of(put.commit->time),
                   .is_fact = set != nullptr,
                   .is_gone = value.gone(),
                   .asks = body.find('?') != body.npos || body.find("？") != body.npos,
                   .is_hidden = is_hidden},
                  set != nullptr ? Sender{Sender::Kind::kFact} : Sender::of_message(value.bytes)};
    for (const std::string_view passage : passages_of(body)) {
      std::vector<Term>& terms = made.passages.emplace_back();
      made.lengths.push_back(std::min<size_t>(analyser_.add_passage(passage, terms), UINT8_MAX));
      made.entry.tells_when = made.entry.tells_when || std::ranges::any_of(terms, [&](Term term) {
                                return std::ranges::binary_search(words_of_time_, term);
                              });
    }
    Analyser::add_attributes(attributes, made.passages[0]);
    return made;
  }

  // Finds the last change that `main` made to each of its messages, facts and documents.
  void follow_main() {
    std::set<MessageKey> messages;
    std::set<std::string_view> facts;
    Serial serial = segment_.head;
    for (auto commit = commits_.rbegin(); serial > segment_.span.after; ++commit) {
      if (commit == commits_.rend())
        fail(ErrorCode::kDamaged, "commit {} is missing; run `verify`", raw(serial));
      if (commit->serial != serial) continue;
      segment_.turn = std::max(segment_.turn, commit->turn);
      serial = commit->first_parent();
      for (auto change = commit->changes.rbegin(); change != commit->changes.rend(); ++change) {
        if (const auto* edit = std::get_if<MessageChange>(&*change);
            edit && messages.insert(edit->key).second) {
          edit->message ? void(last_changes_.insert(&*change))
                        : segment_.removed_messages.push_back(edit->key);
        } else if (const auto* set = std::get_if<FactChange>(&*change);
                   set && facts.insert(set->key).second) {
          set->fact ? void(last_changes_.insert(&*change))
                    : segment_.removed_facts.push_back(set->key);
        } else if (const auto* document = std::get_if<DocumentChange>(&*change)) {
          if (document->document == Document::kPolicy && !segment_.policy)
            segment_.policy = document->value;
          if (document->document == Document::kInherits && !segment_.links)
            segment_.links = document->value;
        }
      }
    }
    segment_.head_before = serial;
  }

  void gather() {
    std::map<Sender, uint32_t> senders;
    std::vector<std::vector<Term>> passages;
    for (Analysed& each : analysed_) {
      Entry& entry = segment_.entries.emplace_back(each.entry);
      const auto [sender, is_new] = senders.try_emplace(each.sender, senders.size());
      if (is_new) segment_.senders.push_back(each.sender);
      entry.sender = sender->second;
      entry.first_passage = segment_.lengths.size();
      if (const auto* set = std::get_if<FactChange>(each.put.change)) {
        const Fact& fact = *set->fact;
        entry.key.position = segment_.facts.size();
        segment_.facts.push_back({set->key,
                                  fact.standing == Standing::kLive ? fact.valid_until : Time(),
                                  fading_turn(fact).value_or(UINT64_MAX)});
      } else {
        entry.key = std::get<MessageChange>(*each.put.change).key;
      }
      segment_.is_on_main.push_back(!entry.is_hidden && last_changes_.contains(each.put.change));
      segment_.span.oldest_writer = std::min(segment_.span.oldest_writer, writer_of(entry.value));
      segment_.lengths.insert(segment_.lengths.end(), each.lengths.begin(), each.lengths.end());
      std::ranges::move(each.passages, std::back_inserter(passages));
      const bool opens_context =
          entry.first_passage == 0 && each.sender.kind == Sender::Kind::kSystem;
      if (opens_context && passages.size() > 1)
        segment_.postings.emplace_back(std::exchange(passages, {}));
    }
    if (!passages.empty()) segment_.postings.emplace_back(passages);
    segment_.languages = analyser_.take_languages();
  }

  Context& context_;
  Analyser& analyser_;
  std::vector<Term> words_of_time_;
  std::vector<Commit> commits_;
  std::deque<Analysed> analysed_;
  std::set<const Change*> last_changes_;
  size_t text_bytes_ = 0;
  Segment segment_;
};

}  // namespace

std::string searchable_text(std::string_view key, const Value& value) {
  if (value.gone()) return "";
  return key.empty() ? text_of_message(value.bytes) : text_of_fact(key, value.bytes);
}

Segmenter::Segmenter(Context& context, Analyser& analyser, Serial after)
    : context_(context),
      analyser_(analyser),
      after_(after),
      head_(context.branch(kMainBranch, Time()).head),
      // A view that is read beside a writer may have a ref that is newer than its header.
      last_(std::max(context.last_serial(), head_)),
      end_(last_) {
  // A few new commits are quicker to read than to look for.
  constexpr uint64_t kFewSerials = 64;
  if (after != Serial::kNone && raw(last_) - raw(after) < kFewSerials) return;
  derived::for_each_segment(context, after,
                            [&](const derived::SegmentSpan& span, std::string_view row) {
                              if (span.after >= after && span.last <= last_)
                                stored_.emplace_back(span, row);
                            });
}

Serial Segmenter::start_of_new_segment() const {
  constexpr size_t kLargeRowBytes = size_t{256} << 10;
  const uint64_t floor = std::max(raw(after_), raw(end_) - std::min(raw(end_), kSegmentSerialsMax));
  uint64_t start = raw(end_);
  for (auto each = stored_.rbegin(); each != stored_.rend(); ++each) {
    const auto& [span, row] = *each;
    if (raw(span.last) > start) continue;
    const bool is_merged = merges_ && raw(span.after) >= floor && row.size() < kLargeRowBytes &&
                           raw(span.last) - raw(span.after) <= 2 * (raw(end_) - raw(span.last));
    if (!is_merged) return Serial{std::max(floor, raw(span.last))};
    start = raw(span.after);
  }
  return Serial{floor};
}

std::optional<Segment> Segmenter::next() {
  if (end_ <= after_) return std::nullopt;
  std::optional<Segment> segment;
  for (; !segment && !stored_.empty() && stored_.back().first.last == end_; stored_.pop_back()) {
    const auto& [span, row] = stored_.back();
    segment = Segment::decode(span, row);
    // A bundle can move `main` to a commit that was on another branch when the segment was made.
    if (segment && segment->head != head_) segment.reset();
    if (!segment) needless_.push_back(span);
  }
  if (!segment)
    segment = SegmentBuilder(context_, analyser_).build(start_of_new_segment(), end_, head_);
  end_ = segment->span.after;
  head_ = segment->head_before;
  for (; !stored_.empty() && stored_.back().first.last > end_; stored_.pop_back())
    needless_.push_back(stored_.back().first);
  return segment;
}

std::vector<derived::SegmentSpan> Segmenter::take_needless() {
  return std::exchange(needless_, {});
}

}  // namespace ctxvc::search
