#include "engine/repository/subjects/certificate.h"

#include <algorithm>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/signature.h"
#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/page.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr std::array<std::string_view, 7> kStatusNames = {
    "searching", "hidden", "erasing", "restoring", "erased", "restored", "interrupted"};
constexpr std::array<std::string_view, Tally::kItemCount> kTallyNames = {"contexts",
                                                                         "contexts_changed",
                                                                         "messages",
                                                                         "attachments",
                                                                         "values",
                                                                         "values_cut",
                                                                         "branches_renamed",
                                                                         "contexts",
                                                                         "written_for_person",
                                                                         "personal_values",
                                                                         "names",
                                                                         "near_copies",
                                                                         "attachments_unsearched",
                                                                         "damaged_contexts"};

// The key comes from the store's salt, so a restore of any backup has the same one.
SigningKey key_of(const Repository& repository) {
  return SigningKey(sha256({"ctxvc certificate key\n", repository.salt().view()}));
}

// The text that is signed: no spaces, members in order, and the fewest escapes, as in RFC 8785.
std::string canonical(json::View value, std::string_view without = "") {
  if (value.is_string()) return json::quote(value.text());
  if (value.is_array()) {
    json::Array out;
    for (const json::View each : value.elements()) out.add(json::Raw{canonical(each)});
    return out.json();
  }
  if (!value.is_object()) return std::string(value.raw());
  std::vector<json::Member> members = value.members();
  std::ranges::stable_sort(members, {}, &json::Member::key);
  json::Object out;
  for (const auto& [key, each] : members) {
    if (without.empty() || key != without) out.add(key, json::Raw{canonical(each)});
  }
  return out.json();
}

json::Object tally_json(const Tally& tally, size_t first, size_t end) {
  json::Object out;
  for (size_t i = first; i < end; ++i) out.add(kTallyNames.at(i), tally.counts.at(i));
  return out;
}

// While the case is open, this is how the folders stand now.
json::Object backups_json(Repository& repository, const Case& record, bool is_planned) {
  json::Array ledgers = json::Array::of(record.ledgers);
  json::Array behind;
  if (!record.is_final()) {
    const auto reminders = backup_folders::reminders(repository.store());
    for (const backup_folders::Folder& folder : backup_folders::list(repository.store())) {
      const bool has_all =
          !is_planned && record.status != Case::Status::kSearching &&
          std::ranges::all_of(reminders, [&](auto& it) { return it.has_reached(folder); });
      (has_all ? ledgers : behind).add(folder.path);
    }
  }
  return json::Object().add("ledgers", ledgers).add("behind", behind);
}

json::Array not_reached(const Repository& repository, const Case& record) {
  json::Array out;
  if (record.was_interrupted)
    out.add(
        "The rest of the search: the store was restored from a backup that was made during it.");
  if (record.tally[Tally::kWrittenForPersonLeft] > 0)
    out.add(
        "The rest of what was written for the person in contexts that others share or inherit.");
  if (record.tally[Tally::kContextsDamaged] > 0)
    out.add("Contexts that are damaged. Repair the store, and forget the texts again.");
  if (record.has_prefix) out.add("Contexts outside the prefix that the request was limited to.");
  out.add("Other wordings, and text in images and other files that can't be searched.");
  out.add(
      "The files of earlier backups, until they are removed. A restore with their ledger erases it "
      "again.");
  out.add(
      "Copies outside the store: bundles, exports, pulled copies, file-system snapshots, and what "
      "clients and model providers have kept.");
  if (repository.is_shared())
    out.add(
        "PostgreSQL's WAL up to `wal_position`, standbys that have not replayed it, and the "
        "server's own backups.");
  return out;
}

}  // namespace

std::string certificate_of(Repository& repository, const Case& record, bool is_planned) {
  const auto time_text = [](Time time) { return time == kNever ? "" : format_time(time); };
  json::Object out;
  out.add_if_any("id", is_planned ? "" : record.id.hex())
      .add("kind", record.has_subject ? "subject" : "text")
      .add("status", is_planned ? "planned" : kStatusNames.at(raw(record.status)))
      .add_if_any("case", record.number)
      .add_if_any("reason", record.reason)
      .add("author", record.author)
      .add("requested_at", time_text(record.requested_at))
      .add_if_any("hidden_at", time_text(record.hidden_at))
      .add("erase_at", time_text(record.erase_at))
      .add_if_any("completed_at", time_text(record.settled_at))
      .add("contexts_searched", record.contexts_searched)
      .add("contexts_in_scope", record.contexts_in_scope)
      .add("removed", tally_json(record.tally, 0, Tally::kContextsKept))
      .add("left", tally_json(record.tally, Tally::kContextsKept, Tally::kItemCount))
      .add("backups", backups_json(repository, record, is_planned))
      .add_if_any("wal_position", record.log_position)
      .add("not_reached", not_reached(repository, record));
  if (is_planned) return out.json();
  const SigningKey key = key_of(repository);
  out.add("public_key", key.public_key());
  return out.add("signature", key.sign(canonical(json::View(out.json())))).json();
}

CertificateList list_certificates(Repository& repository, std::string_view tenant,
                                  bool only_pending, std::string_view page) {
  constexpr size_t kPerPageMax = 500;
  const std::string last = read_name_cursor(page);
  const std::string after = from_hex(last).value_or("");
  if (!page.empty() && after.size() != sizeof(ErasureId))
    refuse("that `page` is not from this list; start again");
  std::vector<Case> found;
  cases::for_each(
      repository.store(),
      page.empty() ? std::nullopt : std::optional(Decoder(after).id<ErasureId>()),
      [&](const Case& it) {
        if (covers(normal_tenant(tenant), it.tenant) && !(only_pending && it.is_final()))
          found.push_back(it);
        return found.size() < kPerPageMax;
      });
  CertificateList list;
  for (const Case& each : found) list.certificates.push_back(certificate_of(repository, each));
  if (found.size() == kPerPageMax) list.next = name_cursor(found.back().id.hex());
  return list;
}

std::string certificate_key(const Repository& repository) {
  return fmt::format("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n",
                     key_of(repository).public_key());
}

std::string verify_certificate(const Repository& repository, std::string_view text) {
  json::require_valid(text, "the certificate");
  json::View it(text);
  if (it["certificate"].is_object() && !it["signature"]) it = it["certificate"];
  if (!it["signature"].is_string())
    refuse(
        "this has no signature; give a certificate, or the answer of a `forget` that was no dry "
        "run");
  const SigningKey key = key_of(repository);
  if (it["public_key"].text() != key.public_key())
    refuse(
        "the certificate has the key of another store; check it there, or with that store's key "
        "and OpenSSL, as docs/subjects.md shows");
  // Ed25519 has one signature for each text. The comparison of hashes takes a time that says
  // nothing about the right one.
  if (sha256({it["signature"].text()}) != sha256({key.sign(canonical(it, "signature"))}))
    refuse("the certificate has been changed since it was signed");
  return json::minify(it.raw());
}

}  // namespace ctxvc
