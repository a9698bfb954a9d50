#include "engine/repository/transfer/backup/folder.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/crypto.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/transfer/backup/record.h"

namespace ctxvc::backup {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnerName = "/ctxvc-backups";
constexpr const char* kBlobsName = "/blobs";
constexpr std::string_view kBlobSuffix = ".zst";
constexpr std::string_view kManifestPrefix = "backup-";

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

std::string name_of(const Blob& blob) { return blob.digest.hex().append(kBlobSuffix); }

const std::string& existing(const std::string& path) {
  std::error_code error;
  if (fs::exists(path + kOwnerName, error)) return path;
  if (!error && !fs::exists(path, error))
    error = std::make_error_code(std::errc::no_such_file_or_directory);
  refuse("{} is not a folder of backups{}; give the folder that `backup` wrote to", path,
         error ? fmt::format(" ({})", error.message()) : "");
}

const std::string& made(const std::string& path) {
  make_folder(path);
  if (!fs::is_directory(path)) refuse("{} is a file; give a folder for the backups", path);
  return path;
}

StoreId owner_of(const std::string& path) {
  return Decoder(read_record(path + kOwnerName, "backup folder")).id<StoreId>();
}

void extent_as_ours(const std::string& path, const StoreId& store) {
  for (const std::string& name : names_in(path)) {
    // The folder may be the root of a file system, which has lost+found.
    if (name == kUnfinishedName || name == "lost+found") continue;
    refuse("{} holds other things, such as {}; give a new or empty folder", path, in_quotes(name));
  }
  // This fails if the folder is a mount point that root owns. The files inside are private anyway.
  std::error_code not_ours;
  fs::permissions(path, fs::perms::owner_all, not_ours);
  write_record(path + kOwnerName, "backup folder", store.view());
}

void encode(Encoder& out, const Blob& blob) { out.bytes(blob.digest.view()).number(blob.bytes); }
Blob decode_blob(Decoder& in) { return {in.id<Digest>(), in.number()}; }

}  // namespace

StoreId id_of(storage::Reader& store) {
  const auto format = store.get(keys::only_row_of(keys::Table::kFormat));
  if (!format) fail(ErrorCode::kFailed, "the database is not a store of ctxvc");
  Decoder in(*format);
  in.number();
  // The store's salt is hashed, because anyone who had it could confirm guesses at names.
  return {sha256({"ctxvc store\n", in.id<Salt>().view()}).bytes};
}

std::set<Blob> Manifest::blobs() const {
  std::set<Blob> all(tables.begin(), tables.end());
  for (const Pack& pack : packs) all.insert({pack.rows, pack.index});
  return all;
}

uint64_t Manifest::bytes() const {
  uint64_t total = 0;
  for (const Blob& blob : blobs()) total += blob.bytes;
  return total;
}

Folder::Folder(const std::string& path) : path_(existing(path)), lock_(path, O_RDONLY) {
  lock(false);
  store_ = owner_of(path_);
}

Folder::Folder(const std::string& path, const StoreId& store)
    : path_(made(path)), lock_(path, O_RDONLY), store_(store) {
  lock(true);
  if (!fs::exists(path_ + kOwnerName)) extent_as_ours(path_, store);
  if (owner_of(path_) != store) {
    refuse("{} holds the backups of another store; give each store a folder of its own", path_);
  }
  make_folder(path_ + kBlobsName);
}

void Folder::lock(bool exclusive) {
  if (lock_.try_lock(exclusive)) return;
  fail(ErrorCode::kUnavailable,
       "another backup, check or restore is using {}; try again when it has ended", path_);
}

std::string Folder::ledger_path() const { return path_ + "/ledger"; }

std::string Folder::path_of(const Blob& blob) const {
  return path_ + kBlobsName + "/" + name_of(blob);
}

std::string Folder::manifest_path(uint64_t number) const {
  return fmt::format("{}/{}{:06}", path_, kManifestPrefix, number);
}

std::vector<uint64_t> Folder::numbers() const {
  std::vector<uint64_t> numbers;
  for (const std::string& name : names_in(path_)) {
    if (!name.starts_with(kManifestPrefix)) continue;
    uint64_t number = 0;
    std::from_chars(name.data() + kManifestPrefix.size(), name.data() + name.size(), number);
    if (manifest_path(number) == path_ + "/" + name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

Manifest Folder::manifest(uint64_t number) const {
  const std::string body = read_record(manifest_path(number), "backup");
  Decoder in(body);
  if (in.id<StoreId>() != store_) {
    fail(ErrorCode::kDamaged, "{} is a backup of another store", manifest_path(number));
  }
  Manifest manifest{.number = number, .time = in.time(), .contexts = in.number()};
  manifest.tables.resize(in.count());
  for (Blob& blob : manifest.tables) blob = decode_blob(in);
  manifest.packs.resize(in.count());
  for (Pack& pack : manifest.packs) pack = {decode_blob(in), decode_blob(in), in.number()};
  return manifest;
}

void Folder::publish(const Manifest& manifest) {
  Encoder out;
  out.bytes(store_.view()).time(manifest.time).number(manifest.contexts);
  out.number(manifest.tables.size());
  for (const Blob& blob : manifest.tables) encode(out, blob);
  out.number(manifest.packs.size());
  for (const Pack& pack : manifest.packs) {
    encode(out, pack.rows);
    encode(out, pack.index);
    out.number(pack.raw_bytes);
  }
  sync_folder(path_ + kBlobsName);
  write_record(manifest_path(manifest.number), "backup", out.take());
}

bool Folder::has(const Blob& blob) const {
  std::error_code missing;
  return fs::file_size(path_of(blob), missing) == blob.bytes;
}

std::string Folder::get(const Blob& blob) const {
  const std::string path = path_of(blob);
  if (!fs::exists(path)) fail(ErrorCode::kDamaged, "{} is missing", path);
  const std::string frame = has(blob) ? read_file(path) : "";
  if (sha256({frame}) != blob.digest) {
    fail(ErrorCode::kDamaged, "{} is damaged: it doesn't match its SHA-256", path);
  }
  return decompress(frame);
}

Blob Folder::put(std::string_view bytes) {
  const std::string frame = compress(bytes);
  const Blob blob{sha256({frame}), frame.size()};
  if (has(blob) && read_file(path_of(blob)) == frame) return blob;
  put_file(path_of(blob), frame);
  bytes_added_ += blob.bytes;
  return blob;
}

uint64_t Folder::prune(size_t keep) {
  const std::vector<uint64_t> all = numbers();
  const size_t surplus = keep == 0 ? 0 : all.size() - std::min(keep, all.size());
  for (size_t i = 0; i < surplus; ++i) fs::remove(manifest_path(all[i]));
  sync_folder(path_);  // Otherwise a crash could bring back a manifest whose blobs are gone.
  remove_unused_blobs();
  return surplus;
}

void Folder::remove_unused_blobs() {
  std::set<std::string> used;
  try {
    for (const uint64_t number : numbers()) {
      for (const Blob& blob : manifest(number).blobs()) used.insert(name_of(blob));
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    // The blobs of a damaged manifest are unknown, and someone may yet repair it, so keep them all.
    return;
  }
  const std::string folder = path_ + kBlobsName;
  for (const std::string& name : names_in(folder)) {
    const bool is_ours = name.ends_with(kBlobSuffix) || name == kUnfinishedName;
    if (is_ours && !used.contains(name)) fs::remove(fs::path(folder) / name);
  }
  sync_folder(folder);
}

}  // namespace ctxvc::backup
