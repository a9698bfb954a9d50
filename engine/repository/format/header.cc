#include "engine/repository/format/header.h"

#include "base/bytes.h"

namespace ctxvc {
namespace {

// The first byte of a tagged row. A row of format 1 starts with the length of a name, which is
// never zero.
constexpr char kTagged = '\0';

// Calls `visit(tag, field)` for each field. The structured bindings stop compiling if a field is
// added to `Header` or `SaveVersion` but not here.
template <typename AnyHeader, typename Visit>
void for_each_field(AnyHeader& header, Visit visit) {
  auto& [name, last_serial, lease, version, due, jobs_due, epoch_began_at, pending_erasures,
         drop_at, labels, reply_tags, is_inherited, is_graph_thread, has_format_1_checkpoints,
         is_subgraph, has_vectors, shared_values, imported, import_has_added, imported_events,
         unknown] = header;
  auto& [epoch, epoch_salt, rewrite_count, saves, server_run_id, nonce] = version;
  visit(1, name);
  visit(2, last_serial);
  visit(3, lease.ttl);
  visit(4, lease.renewed_at);
  visit(5, epoch);
  visit(6, epoch_salt);
  visit(7, rewrite_count);
  visit(8, saves);
  visit(9, server_run_id);
  visit(10, nonce);
  visit(11, due);
  visit(12, jobs_due);
  visit(13, epoch_began_at);
  visit(14, pending_erasures);
  visit(15, is_inherited);
  visit(16, is_graph_thread);
  visit(17, shared_values);
  visit(18, imported);
  visit(19, import_has_added);
  visit(20, imported_events);
  visit(21, has_vectors);
  visit(22, drop_at);
  visit(23, labels);
  visit(24, is_subgraph);
  visit(25, has_format_1_checkpoints);
  visit(26, reply_tags);
}

// `put` and `get` encode and decode the payload of each type of field.
void put(Encoder& out, const std::string& text) { out.bytes(text); }
void put(Encoder& out, const Salt& salt) { out.bytes(salt.view()); }
void put(Encoder& out, Duration duration) { out.duration(duration); }
void put(Encoder& out, Time time) { out.time(time); }
void put(Encoder& out, const Label& label) { label.encode(out); }
void put(Encoder& out, auto number) { out.number(raw(number)); }
template <typename Id>
void put(Encoder& out, const std::vector<Id>& ids) {
  for (const Id id : ids) put(out, id);
}

void get(Decoder& in, std::string& text) { text = in.rest(); }
void get(Decoder& in, Salt& salt) { salt = in.id<Salt>(); }
void get(Decoder& in, Duration& duration) { duration = in.duration(); }
void get(Decoder& in, Time& time) { time = in.time(); }
void get(Decoder& in, Label& label) { label = Label::decode(in); }
template <typename Number>
void get(Decoder& in, Number& number) {
  number = static_cast<Number>(in.number());
}
template <typename Id>
void get(Decoder& in, std::vector<Id>& ids) {
  while (!in.done()) get(in, ids.emplace_back());
}

// Whether the field has its default value, which it takes when the row lacks its tag.
template <typename Field>
bool is_default(uint64_t tag, const Field& field) {
  static const Header kDefaults;
  bool is_it = false;
  for_each_field(kDefaults, [&]<typename Other>(uint64_t its_tag, const Other& value) {
    if constexpr (std::is_same_v<Other, Field>) is_it = is_it || (its_tag == tag && value == field);
  });
  return is_it;
}

Header decode_format_1(Decoder in) {
  Header header{.name = std::string(in.text()),
                .last_serial = Serial{in.number()},
                .lease = {in.duration(), in.time()},
                .due = in.time(),
                .jobs_due = in.time()};
  get(in, header.version.epoch);
  get(in, header.epoch_began_at);
  get(in, header.version.epoch_salt);
  header.is_inherited = in.choice(true);
  get(in, header.imported);
  header.import_has_added = in.choice(true);
  header.shared_values.resize(in.count());
  for (ValueId& id : header.shared_values) get(in, id);
  header.pending_erasures.resize(in.count());
  for (Serial& serial : header.pending_erasures) get(in, serial);
  if (in.done()) return header;
  // Two numbers, each with two counts packed into it.
  const uint64_t saves = in.number();
  const uint64_t rewrite_count = in.number();
  header.version.saves = saves >> 24;
  header.version.nonce = saves % (1U << 24);
  header.version.server_run_id = rewrite_count >> 32;
  header.version.rewrite_count = static_cast<uint32_t>(rewrite_count);
  return header;
}

}  // namespace

std::string Header::encode() const {
  Encoder out;
  out.bytes({&kTagged, 1});
  for_each_field(*this, [&](uint64_t tag, const auto& field) {
    if (is_default(tag, field)) return;
    Encoder payload;
    put(payload, field);
    out.number(tag).text(payload.take());
  });
  return out.bytes(unknown_fields).take();
}

Header Header::decode(std::string_view row) {
  if (!row.starts_with(kTagged)) return decode_format_1(Decoder(row));
  Header header;
  for (Decoder in(row.substr(1)); !in.done();) {
    const uint64_t tag = in.number();
    const std::string_view payload = in.text();
    bool is_known = false;
    for_each_field(header, [&](uint64_t its_tag, auto& field) {
      if (its_tag != tag) return;
      Decoder bytes(payload);
      get(bytes, field);
      is_known = true;
    });
    if (!is_known) header.unknown_fields += Encoder().number(tag).text(payload).take();
  }
  if (header.name.empty()) Decoder::malformed();
  return header;
}

}  // namespace ctxvc
