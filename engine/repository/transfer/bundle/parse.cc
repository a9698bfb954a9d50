#include "engine/repository/transfer/bundle/parse.h"

#include "engine/repository/history/journal_row.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/transfer/bundle/format.h"

namespace ctxvc::bundle {
namespace {

constexpr size_t kErasuresMax = 100'000;
// Pending erasures are limited because every read consults each of them. This is above a single
// context's limit of 1,000, since several copies may each have added that many.
constexpr size_t kHiddenErasuresMax = 10'000;

class Parser {
 public:
  explicit Parser(std::string_view records) : in_(records) {}

  size_t records() const { return records_; }

  Bundle run() {
    for (Digest sum;;) {
      ++records_;
      spend(1);
      require(!in_.done(), "its end is missing");
      const Record kind = in_.choice(Record::kLabel);
      const std::string_view payload = in_.text();
      require(payload.size() <= kRecordBytesMax, "a record is too large");
      require((kind == Record::kHead) == (records_ == 1), "its head is out of place");
      if (kind == Record::kEnd) {
        require(payload == sum.view() && in_.done(), "it does not match its checksum");
        check_erasures();
        return std::move(bundle_);
      }
      sum = chain(sum, kind, payload);
      Decoder record(payload);
      read(kind, record);
      require(record.done(), "a record is longer than its content");
    }
  }

 private:
  void spend(size_t entries) {
    entries_ += entries;
    if (entries_ > kEntriesMax) refuse("it has over {} records and changes", kEntriesMax);
  }

  void read(Record kind, Decoder& in) {
    if (kind == Record::kHead) return read_head(in);
    if (kind == Record::kValue) return read_value(in);
    if (kind == Record::kLinkRevocation) return read_link_removal(in);
    if (kind == Record::kLabel) return read_label(in);
    const Serial serial = serial_from(in);
    if (kind == Record::kBase) return add(serial, {in.id<CommitId>()});
    if (kind == Record::kCommit) return read_commit(serial, in.rest());
    if (kind == Record::kNote) return read_note(serial, in);
    if (kind == Record::kJournal) return read_entry(serial, in);
    if (kind == Record::kErasure) return read_erasure(serial, in);
    read_ref(serial, in.rest());
  }

  static Serial serial_from(Decoder& in) {
    const uint64_t serial = in.number();
    check_count(serial - 1);
    return Serial{serial};
  }

  template <typename Container, typename... Entry>
  static void add_once(Container& container, Entry&&... entry) {
    require(container.emplace(std::forward<Entry>(entry)...).second, "a record is repeated");
  }

  void read_head(Decoder& in) {
    bundle_.name = in.text();
    require_name(bundle_.name, "the context's name");
    bundle_.id = in.id<ContextId>();
    bundle_.ttl = in.duration();
    require_duration(bundle_.ttl, "the context's ttl");
    bundle_.epoch = in.number();
    require(bundle_.epoch < uint64_t{1} << 53, "a number is out of range");
    bundle_.is_inherited = in.choice(true);
    const size_t erasures = in.count();
    if (erasures > kErasuresMax) refuse("it has over {} erasures", kErasuresMax);
    for (std::set<ErasureId> ids; ids.size() < erasures;) {
      const Serial serial = serial_from(in);
      add_once(bundle_.erasure_ids, serial, in.id<ErasureId>());
      add_once(ids, bundle_.erasure_ids.at(serial));
    }
  }

  void read_value(Decoder& in) {
    const ValueId id{in.number()};
    check_count(raw(writer_of(id)) - 1);
    const std::string_view row = in.rest();
    const Value value = Value::decode(row);
    require(!value.gone() || value.bytes.empty(), "an erased value has bytes");
    const Digest digest = value.digest();
    add_once(by_digest_, digest, id);
    add_once(bundle_.values, id, Bundle::Payload{row, digest, {}, value.status});
  }

  // Returns a function that checks the references to values in the row with this serial. A row may
  // refer only to the values of its own serial, and to older ones.
  UseValue user(Serial serial) {
    return [this, serial](ValueId id, Use use) {
      if (id == ValueId::kNone) return;
      const auto found = bundle_.values.find(id);
      require(found != bundle_.values.end() && writer_of(id) <= serial, "a value is missing");
      Uses& uses = found->second.uses;
      if (uses[raw(use)]) return;
      uses.set(raw(use));
      const Value value = Value::decode(found->second.row);
      check_value(value, use);
      if (!value.gone()) look_into(value, use);
    };
  }

  void look_into(const Value& value, Use use) {
    // Only an uncut policy is checked. A forget may leave one that doesn't parse, which readers
    // allow for.
    if (use == Use::kPolicy && value.status == Value::Status::kPresent) {
      bundle_.policies.insert(value.bytes);
    }
    if (use == Use::kInherits) {
      for (const json::View link : json::View(value.bytes).elements()) {
        bundle_.linked.insert(link["context"].text());
      }
    }
    for (Decoder pins(value.bytes); use == Use::kPins && !pins.done(); pins.id<CommitId>()) {
      bundle_.pinned.insert(pins.id<ContextId>());
    }
  }

  void add(Serial serial, Bundle::Node node) {
    add_once(commit_ids_, node.id);
    add_once(bundle_.commits, serial, std::move(node));
  }

  const Bundle::Node& node_at(Serial serial) const {
    const auto found = bundle_.commits.find(serial);
    require(found != bundle_.commits.end(), "a commit is missing");
    return found->second;
  }

  void read_commit(Serial serial, std::string_view row) {
    const Commit commit = decode_commit(serial, row);
    spend(commit.changes.size() + commit.parents.size());
    check_commit(commit, user(serial));
    std::vector<CommitId> parents;
    parents.reserve(commit.parents.size());
    for (const Serial parent : commit.parents) parents.push_back(node_at(parent).id);
    require(is_intact(commit, parents, [&](ValueId id) { return bundle_.values.at(id).digest; }),
            "a commit does not match its id");
    add(serial, {commit.id, row, commit.parents, commit.origin, commit.depth, commit.turn,
                 commit.seal.has_value()});
  }

  void read_note(Serial serial, Decoder& in) {
    const Serial commit{in.number()};
    node_at(commit);
    const Note note = Note::decode(in.rest());
    check_time(note.time);
    user(serial)(note.author, Use::kText);
    user(serial)(note.content, Use::kJson);
    user(serial)(note.structure, Use::kStructure);
    require(note.content != ValueId::kNone && bundle_.values.at(note.content).digest == note.digest,
            "a note does not match its digest");
    add_once(bundle_.notes, serial, Bundle::AttachedNote{commit, note});
  }

  void read_entry(Serial serial, Decoder& in) {
    const ItemHash hash{in.fixed()};
    const std::string_view row = in.rest();
    const JournalEntry entry = decode_journal(serial, row);
    spend(entry.decisions.size() + entry.notices.size());
    check_entry(entry, user(serial));
    for (const Notice& notice : entry.notices) {
      require(notice.erasure == Serial::kNone ? notice.is_alert()
                                              : bundle_.erasure_ids.contains(notice.erasure),
              "an erasure is missing");
    }
    add_once(bundle_.journal, serial, Bundle::Entry{hash, row});
  }

  void read_erasure(Serial serial, Decoder& in) {
    Bundle::Forget forget{.author = ValueId{in.number()}, .reason = ValueId{in.number()}};
    // A copy may store an erasure's author and reason after the erasure itself, so any serial is
    // allowed.
    for (const ValueId id : {forget.author, forget.reason})
      user(Serial{UINT64_MAX})(id, Use::kText);
    forget.entry = LedgerEntry::decode(in.rest());
    const LedgerEntry& entry = forget.entry;
    require(!entry.names.drops_context && entry.names.renames.empty(),
            "an erasure names what only its own store can find");
    const auto listed = bundle_.erasure_ids.find(serial);
    require(listed != bundle_.erasure_ids.end() && listed->second == entry.id,
            "an erasure is not the one that its head lists");
    check_time(entry.requested_at);
    check_time(entry.erase_at);
    if (entry.status == Erasure::Status::kHidden && ++hidden_ > kHiddenErasuresMax) {
      refuse("it has over {} erasures in their grace period", kHiddenErasuresMax);
    }
    add_once(bundle_.erasures, serial, std::move(forget));
  }

  void read_label(Decoder& in) {
    const Label& label = bundle_.labels.emplace_back(Label::decode(in));
    require(!label.is_hidden && bundle_.labels.size() <= kLabelsMax, "a label is out of place");
  }

  void read_link_removal(Decoder& in) {
    const std::string_view parent = in.text();
    require_name(parent, "a parent's name");
    Bundle::LinkRevocation removal{in.time()};
    check_time(removal.time);
    for (size_t left = in.count(); left > 0; --left) removal.lists.insert(in.id<Digest>());
    add_once(bundle_.link_revocations, parent, std::move(removal));
  }

  void read_ref(Serial serial, std::string_view row) {
    Ref ref = Ref::decode(serial, row);
    require_name(ref.name, "a branch's or tag's name");
    require_duration(ref.lease.ttl, "a branch's ttl");
    node_at(ref.head);
    const bool is_main = ref.name == kMainBranch;
    require(!is_main || ref.kind == RefKind::kBranch, "main is a tag");
    require(ref.lease.ttl == Duration::zero() || (!is_main && ref.kind == RefKind::kBranch),
            "main or a tag has a ttl");
    add_once(ref_serials_, serial);
    add_once(bundle_.refs, std::string(ref.name), std::move(ref));
  }

  // Checks that the erased and redacted values match the erasures, as `verify` will require.
  void check_erasures() const {
    std::set<ValueId> explained;
    for (const auto& [serial, forget] : bundle_.erasures) {
      const bool is_in_force = forget.entry.status != Erasure::Status::kRestored;
      for (const Digest& digest : forget.entry.whole) {
        const auto id = by_digest_.find(digest);
        if (id == by_digest_.end()) continue;
        const bool is_gone = bundle_.values.at(id->second).is_gone();
        require(is_gone || !is_in_force, "it holds a value that it lists as erased");
        if (is_gone) explained.insert(id->second);
      }
      for (const auto& [digest, some] : forget.entry.partial) {
        const auto id = by_digest_.find(digest);
        if (id == by_digest_.end()) continue;
        const bool is_whole = bundle_.values.at(id->second).is_whole();
        require(!is_whole || !is_in_force, "it holds a value that it lists as erased");
        explained.insert(id->second);
      }
    }
    for (const auto& [id, payload] : bundle_.values) {
      // An unused intact value may be the original of one that the receiver has erased. It is never
      // stored.
      require(payload.uses.any() || payload.is_whole(), "it holds a value that nothing uses");
      require(payload.is_whole() || explained.contains(id),
              "a value is cut, and no erasure lists it");
    }
  }

  Decoder in_;
  Bundle bundle_;
  size_t records_ = 0;
  size_t entries_ = 0;
  size_t hidden_ = 0;
  std::map<Digest, ValueId> by_digest_;
  std::set<CommitId> commit_ids_;
  std::set<Serial> ref_serials_;
};

}  // namespace

Bundle parse(std::string_view bytes) {
  if (!has_known_magic(bytes)) {
    const bool is_newer = bytes.size() > kMagic.size() && bytes.starts_with("ctxvc bundle ");
    refuse("{}", is_newer ? "the bundle is damaged, or of a newer version; upgrade ctxvc"
                          : "this is not a bundle; `bundle` makes one");
  }
  Parser parser(bytes.substr(kMagic.size()));
  try {
    return parser.run();
  } catch (const Error& error) {
    refuse("the bundle is damaged at record {}: {}; {}", parser.records(),
           error.code() == ErrorCode::kDamaged ? "it is malformed or cut short" : error.what(),
           kRefusedWhole);
  }
}

}  // namespace ctxvc::bundle
