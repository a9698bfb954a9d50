#include "engine/repository/objects/commit.h"

#include "base/bytes.h"
#include "base/crypto.h"
#include "engine/repository/objects/label.h"

namespace ctxvc {
namespace {

// Writes the fields that a commit's row and the input of its hash have in common. The two differ
// only in how they refer to a value, which `write_value` decides.
template <typename WriteValue>
class BodyWriter {
 public:
  BodyWriter(Encoder& out, WriteValue write_value) : out_(out), value_(std::move(write_value)) {}

  void body(const Commit& commit) {
    out_.number(raw(commit.origin)).number(commit.turn).time(commit.time).bytes(commit.salt.view());
    for (const ValueId id : {commit.author, commit.message, commit.metadata}) value_(id);
    changes(commit.changes);
  }

  void changes(std::span<const Change> changes) {
    out_.number(changes.size());
    for (const Change& change : changes) {
      out_.number(change.index());
      std::visit(*this, change);
    }
  }

  void operator()(const FactChange& change) { keyed_fact(change.key, change.fact.get()); }
  void operator()(const ClaimChange& change) { keyed_fact(change.key, change.fact.get()); }
  void operator()(const MessageChange& change) {
    out_.number(change.key.position).fixed(raw(change.key.id));
    value_(change.message ? change.message->value : ValueId::kNone);
    if (change.message) out_.number(raw(change.message->role));
  }
  void operator()(const DocumentChange& change) {
    out_.number(raw(change.document));
    value_(change.value);
  }

  void operator()(const AttachmentChange& change) {
    out_.bytes(change.id.view());
    value_(change.attachment ? change.attachment->description : ValueId::kNone);
    if (!change.attachment) return;
    value_(change.attachment->name);
    out_.number(change.attachment->chunks.size());
    for (const ValueId chunk : change.attachment->chunks) value_(chunk);
  }

 private:
  void keyed_fact(const std::string& key, const Fact* fact) {
    out_.text(key);
    value_(fact != nullptr ? fact->value : ValueId::kNone);
    if (fact == nullptr) return;
    const auto& [value, source, span, when, authority, trust, layer, standing, pii,
                 observed_at_given, overrides, priority, confidence, kind, decay, turn, observed_at,
                 valid_until, derived_from] = *fact;
    value_(source);
    value_(span);
    out_.number(raw(authority)).number(raw(trust)).number(raw(layer));
    out_.number(raw(standing)).number(pii);
    const bool is_patch = when != ValueId::kNone;
    out_.number(unsigned{observed_at_given} | unsigned{overrides} << 1 | unsigned{is_patch} << 2);
    if (is_patch) value_(when);
    out_.integer(priority).real(confidence).text(kind);
    out_.real(decay.base).real(decay.factor).real(decay.floor);
    out_.time(valid_until).time(observed_at).number(turn);
    out_.number(derived_from.size());
    for (const Input& input : derived_from) {
      out_.text(input.name);
      value_(input.value);
    }
  }

  Encoder& out_;
  WriteValue value_;
};

// Serials are stored as distances from the row's own serial, because distances repeat and so
// compress well.
uint64_t distance(Serial from, Serial to) {
  return to == Serial::kNone ? 0 : raw(from) - raw(to) + 1;
}

auto row_writer(Encoder& out, Serial writer) {
  return BodyWriter(out, [&out, writer](ValueId id) {
    out.number(distance(writer, writer_of(id)));
    if (id != ValueId::kNone) out.number(slot_of(id));
  });
}

class RowReader {
 public:
  RowReader(Decoder& in, Serial writer) : in_(in), writer_(writer) {}

  Serial serial() {
    const uint64_t distance = in_.number();
    if (distance > raw(writer_)) Decoder::malformed();
    return distance == 0 ? Serial::kNone : Serial{raw(writer_) + 1 - distance};
  }

  Serial ancestor() {
    const Serial ancestor = serial();
    if (ancestor == writer_) Decoder::malformed();
    return ancestor;
  }

  ValueId value() {
    const Serial writer = serial();
    return writer == Serial::kNone ? ValueId::kNone : value_id(writer, in_.number());
  }

  std::vector<Change> changes() {
    // The count may come from an untrusted bundle, so limit how much memory it can reserve.
    constexpr size_t kReservedMax = 1024;
    const size_t count = in_.count();
    std::vector<Change> changes;
    changes.reserve(std::min(count, kReservedMax));
    while (changes.size() < count) changes.push_back(change());
    return changes;
  }

 private:
  Change change() {
    switch (in_.number()) {
      case 0:
        return FactChange{std::string(in_.text()), fact()};
      case 1:
        return MessageChange{{in_.number(), MessageId{in_.fixed()}}, message()};
      case 2:
        return ClaimChange{std::string(in_.text()), fact()};
      case 3:
        return DocumentChange{in_.choice(kDocuments.back()), value()};
      case 4:
        return AttachmentChange{in_.id<AttachmentId>(), attachment()};
      default:
        Decoder::malformed();
    }
  }

  std::optional<Message> message() {
    const ValueId id = value();
    if (id == ValueId::kNone) return std::nullopt;
    return Message{id, in_.choice(Role::kSystem)};
  }

  AttachmentPtr attachment() {
    const ValueId description = value();
    if (description == ValueId::kNone) return nullptr;
    auto attachment = std::make_shared<AttachmentValues>(AttachmentValues{description, value()});
    for (size_t left = in_.count(); left > 0; --left) {
      if (attachment->chunks.emplace_back(value()) == ValueId::kNone) Decoder::malformed();
    }
    return attachment;
  }

  FactPtr fact() {
    const ValueId id = value();
    if (id == ValueId::kNone) return nullptr;
    auto fact = std::make_shared<Fact>();
    fact->value = id;
    fact->source = value();
    fact->span = value();
    fact->authority = in_.choice(Authority::kUser);
    fact->trust = in_.choice(Trust::kVerified);
    fact->layer = in_.choice(Layer::kKnowledge);
    fact->standing = in_.choice(Standing::kDeprecated);
    fact->pii = in_.choice(true);
    const unsigned flags = in_.choice(7U);
    fact->observed_at_given = (flags & 1) != 0;
    fact->overrides = (flags & 2) != 0;
    if ((flags & 4) != 0) {
      fact->when = value();
      if (fact->when == ValueId::kNone) Decoder::malformed();
    }
    fact->priority = static_cast<int32_t>(in_.integer());
    fact->confidence = in_.real();
    fact->kind = in_.text();
    fact->decay = {in_.real(), in_.real(), in_.real()};
    fact->valid_until = in_.time();
    fact->observed_at = in_.time();
    fact->turn = in_.number();
    for (size_t left = in_.count(); left > 0; --left) {
      fact->derived_from.push_back({std::string(in_.text()), value()});
    }
    return fact;
  }

  Decoder& in_;
  Serial writer_;
};

}  // namespace

std::string_view name_of(Document document) {
  constexpr std::array<std::string_view, kDocuments.size()> kNames = {
      "policy", "inherits", "pins", "tools", "settings", "graph"};
  return kNames.at(raw(document));
}

void link_to_parent(Commit& commit, const Commit* parent) {
  commit.replay_cost = 1 + commit.changes.size();
  if (parent == nullptr) return;
  commit.parents.insert(commit.parents.begin(), parent->serial);
  commit.depth = parent->depth + 1;
  commit.scheduled_before = parent->scheduled_before + raw(parent->origin != Origin::kCaller);
  if (!commit.follows_checkpoint) commit.replay_cost += parent->replay_cost;
  for (size_t i = 0; i < kShortcutSpans.size(); ++i) {
    const bool is_landmark = parent->depth % kShortcutSpans[i] == 0;
    commit.shortcuts[i] = is_landmark ? parent->serial : parent->shortcuts[i];
  }
}

void for_each_value(const Commit& commit, const std::function<void(ValueId)>& visit) {
  Encoder unused;
  BodyWriter(unused, [&](ValueId id) {
    if (id != ValueId::kNone) visit(id);
  }).body(commit);
}

CommitId compute_id(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of) {
  Encoder out;
  out.bytes("ctxvc commit 1\n").number(parents.size());
  for (const CommitId& parent : parents) out.bytes(parent.view());
  BodyWriter(out, [&](ValueId id) {
    out.number(id != ValueId::kNone);
    if (id != ValueId::kNone) out.bytes(digest_of(id).view());
  }).body(commit);
  return {sha256({out.take()}).bytes};
}

Digest compute_seal(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of) {
  Encoder out;
  out.bytes("ctxvc seal 1\n").bytes(commit.id.view()).number(commit.depth);
  return sha256({out.bytes(compute_id(commit, parents, digest_of).view()).take()});
}

bool is_intact(const Commit& commit, std::span<const CommitId> parents, const DigestOf& digest_of) {
  return commit.seal ? commit.seal == compute_seal(commit, parents, digest_of)
                     : commit.id == compute_id(commit, parents, digest_of);
}

std::string encode(const Commit& commit) {
  Encoder out;
  out.bytes(commit.id.view()).number(commit.depth).number(commit.replay_cost);
  out.number(unsigned{commit.follows_checkpoint} | unsigned{commit.seal.has_value()} << 1 |
             commit.scheduled_before << 2);
  if (commit.seal) out.bytes(commit.seal->view());
  for (const Serial shortcut : commit.shortcuts) out.number(distance(commit.serial, shortcut));
  out.number(commit.parents.size());
  for (const Serial parent : commit.parents) out.number(distance(commit.serial, parent));
  row_writer(out, commit.serial).body(commit);
  if (!commit.happened_at && commit.labels.empty()) return out.take();  // As in format 1.
  encode_label_ids(out, commit.labels);
  if (commit.happened_at) out.time(*commit.happened_at);
  return out.take();
}

Commit decode_commit(Serial serial, std::string_view row) {
  Decoder in(row);
  RowReader reader(in, serial);
  Commit commit{.serial = serial, .id = in.id<CommitId>()};
  commit.depth = in.number();
  commit.replay_cost = in.number();
  const uint64_t flags = in.number();
  commit.follows_checkpoint = (flags & 1) != 0;
  commit.scheduled_before = flags >> 2;
  if ((flags & 2) != 0) commit.seal = in.id<Digest>();
  for (Serial& shortcut : commit.shortcuts) shortcut = reader.ancestor();
  commit.parents.resize(in.count());
  for (Serial& parent : commit.parents) parent = reader.ancestor();
  commit.origin = in.choice(Origin::kScheduler);
  commit.turn = in.number();
  commit.time = in.time();
  commit.salt = in.id<Salt>();
  for (ValueId* id : {&commit.author, &commit.message, &commit.metadata}) *id = reader.value();
  commit.changes = reader.changes();
  if (!in.done()) commit.labels = decode_label_ids(in);
  if (!in.done()) commit.happened_at = in.time();
  if (!in.done()) Decoder::malformed();
  return commit;
}

std::string encode_changes(Serial writer, std::span<const Change> changes) {
  Encoder out;
  row_writer(out, writer).changes(changes);
  return out.take();
}

std::vector<Change> decode_changes(Serial writer, std::string_view bytes) {
  Decoder in(bytes);
  return RowReader(in, writer).changes();
}

}  // namespace ctxvc
