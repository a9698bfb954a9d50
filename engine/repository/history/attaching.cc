#include "engine/repository/history/attaching.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/crypto.h"
#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/media_headers.h"
#include "base/text.h"
#include "engine/repository/format/keys.h"
#include "messages/attachment.h"
#include "messages/read/message.h"
#include "storage/store.h"

namespace ctxvc {

namespace {

// A shorter string is taken for a file only if its message says that it is one.
constexpr size_t kUnmarkedBase64Min = 256;

std::optional<AttachmentId> find_equal(Draft& draft, const Digest& sha256) {
  const std::string wanted = sha256.hex();
  const auto is_equal = [&](const AttachmentPtr& values) {
    return draft.context().values().text(values->description).find(wanted) !=
           std::string_view::npos;
  };
  // The draft's state also has those that are not saved yet.
  for (const auto& [id, values] : draft.state().attachments()) {
    if (is_equal(values)) return id;
  }
  for (const auto& [id, values] : all_attachments(draft.context())) {
    if (!is_equal(values)) continue;
    draft.apply(AttachmentChange{id, values});
    return id;
  }
  return std::nullopt;
}

void add_chunks(NewValues& values, std::string_view bytes, std::vector<ValueId>& chunks) {
  for (size_t at = 0; at < bytes.size(); at += kChunkBytesMax) {
    chunks.push_back(values.add(std::string(bytes.substr(at, kChunkBytesMax)), Value::Kind::kBlob));
  }
  if (chunks.size() > kChunksMax) {
    refuse("the attachment comes in over {} parts; send larger ones", kChunksMax);
  }
}

AttachmentId add_attachment(Draft& draft, const Upload& upload, const media::Info& info,
                            const Digest& sha256) {
  auto values = std::make_shared<AttachmentValues>();
  values->description = draft.values().add(describe_attachment(info, sha256), Value::Kind::kBlob);
  values->name = draft.values().add(std::string(upload.name));
  values->chunks.assign(upload.chunks.begin(), upload.chunks.end());
  add_chunks(draft.values(), upload.last_part, values->chunks);
  const auto id = draft.context().random().draw<AttachmentId>();
  draft.apply(AttachmentChange{id, std::move(values)});
  return id;
}

// Whether a JSON string starts like the base64 of a file of a known type.
bool starts_like_file(std::string_view spelled) {
  constexpr size_t kStartSize = (media::kSignatureBytes + 2) / 3 * 4;
  if (spelled.size() < kUnmarkedBase64Min ||
      spelled.substr(0, kUnmarkedBase64Min).find(' ') != spelled.npos)
    return false;
  std::string start;
  while (start.size() < kStartSize) {
    const size_t taken = json::unescape_one(spelled, start);
    if (taken == 0) start += spelled[0];
    spelled.remove_prefix(std::max<size_t>(taken, 1));
  }
  const std::optional<SpelledBytes> read = read_base64(start);
  return read && !media::type_of(read->bytes).empty();
}

// The files that a message marks as such, by their base64, with the types that it gives them.
std::map<std::string, std::string> marked_files(std::string_view message) {
  std::map<std::string, std::string> files;
  // Most messages need not be read: each shape has "base64", a media type or "bytes" beside a file.
  // A search is quickest for a text that starts with a rare byte.
  const auto is_there = [&](std::string_view sign) { return message.find(sign) != message.npos; };
  if (std::ranges::none_of(std::array{"64,", "64\"", "Type\"", "_type\"", "ytes\""}, is_there))
    return files;
  for (messages::Part& part : messages::read_parts(json::View(message)).list) {
    for (messages::Attachment& each : part.attachments) {
      if (each.source == messages::Attachment::Source::kBase64 && !each.data.empty())
        files.emplace(std::move(each.data), std::move(each.info.type));
    }
  }
  return files;
}

void add_uses(Values& values, ValueId message, std::set<AttachmentId>& used) {
  for_each_attachment_use(values.text(message),
                          [&](const AttachmentUse& use) { used.insert(use.id); });
}

void add_uses(const Fact& fact, std::set<AttachmentId>& used) {
  for (const Input& input : fact.derived_from) {
    if (const auto id = parse_attachment_id(input.name)) used.insert(*id);
  }
}

// Reads an upload's bytes in order, a chunk at a time.
class UploadExaminer {
 public:
  void add(std::string_view bytes) {
    // A JPEG's size may follow its thumbnails and colour profile.
    constexpr size_t kEndBytesMax = 2 * limits::kMiB;
    hash_.add(bytes);
    size_ += bytes.size();
    pages_ += media::count_pdf_pages(bytes);
    ends_.append(bytes);
    if (ends_.size() > 3 * kEndBytesMax) ends_.erase(kEndBytesMax, ends_.size() - 2 * kEndBytesMax);
    if (!is_text_) return;
    // A chunk may end inside a character.
    unchecked_.append(bytes);
    const size_t whole =
        utf8_prefix(unchecked_, unchecked_.size() - std::min<size_t>(unchecked_.size(), 4)).size();
    is_text_ =
        is_utf8(std::string_view(unchecked_).substr(0, whole)) && bytes.find('\0') == bytes.npos;
    unchecked_.erase(0, whole);
  }

  Digest sha256() { return hash_.finish(); }

  media::Info info(const Upload& upload) const {
    const std::string what = upload.name.empty() ? "the attachment" : in_quotes(upload.name);
    if (size_ == 0) refuse("{} is empty; give a file that has something in it", what);
    media::Info info = media::inspect(ends_);
    info.size = size_;
    if (info.pages > 0 || info.type == "application/pdf") info.pages = pages_;
    const std::string stated(upload.stated_type.empty() ? media::type_by_extension(upload.name)
                                                        : upload.stated_type);
    if (info.is_broken || (info.type.empty() && media::must_have_signature(stated))) {
      refuse("{} is broken or cut short, or is not {}; save it again", what,
             in_quotes(info.type.empty() ? stated : info.type));
    }
    if (!info.type.empty()) return info;
    const bool is_text = is_text_ && is_utf8(unchecked_);
    if (media::is_text(stated) && !is_text) refuse("{} is not UTF-8 text; save it as UTF-8", what);
    if (stated.empty() && !is_text) {
      refuse("{} is in no format that ctxvc knows; upload it with its media type as `type`", what);
    }
    info.type = stated.empty() ? "text/plain" : stated;
    return info;
  }

 private:
  Sha256 hash_;
  uint64_t size_ = 0;
  uint32_t pages_ = 0;
  std::string ends_;  // The file without its middle.
  bool is_text_ = true;
  std::string unchecked_;
};

std::set<ValueId> chunks_in_use(Context& context) {
  std::set<ValueId> used;
  for (const auto& [id, values] : all_attachments(context)) {
    used.insert(values->description);
    used.insert(values->chunks.begin(), values->chunks.end());
  }
  return used;
}

}  // namespace

std::string with_placeholders(Draft& draft, std::string message, std::string_view what) {
  for_each_attachment_use(message, [&](const AttachmentUse& use) {
    const bool exists = draft.state().attachments().find(use.id) != nullptr ||
                        attachment_values(draft.context(), use.id) != nullptr;
    // A read would put the attachment's bytes in its place, and so change the message.
    if (use.is_placeholder && exists) {
      refuse("{} holds ctxvc's own placeholder for an attachment; write {} instead", what,
             reference_to(use.id));
    }
  });
  const std::map<std::string, std::string> marked = marked_files(message);
  if (marked.empty() && message.size() < kUnmarkedBase64Min) return message;
  return json::with_strings(message, [&](std::string_view spelled) -> std::optional<std::string> {
    constexpr std::string_view kEncoding = ";base64,";
    const size_t mark =
        spelled.starts_with("\"data:") ? spelled.substr(0, 128).find(kEncoding) : spelled.npos;
    const size_t start = mark == spelled.npos ? 1 : mark + kEncoding.size();
    const std::string_view base64 = spelled.substr(start, spelled.size() - 1 - start);
    const auto stated = marked.empty()
                            ? marked.end()
                            : marked.find(json::View(fmt::format("\"{}\"", base64)).text());
    const std::optional<SpelledBytes> file =
        stated != marked.end() || starts_like_file(base64) ? read_base64(base64) : std::nullopt;
    if (!file) return std::nullopt;
    const Digest hash = sha256({file->bytes});
    std::optional<AttachmentId> id = find_equal(draft, hash);
    if (!id) {
      const media::Info info =
          media::inspect(file->bytes, stated != marked.end() ? stated->second : "");
      id = add_attachment(draft, {.last_part = file->bytes}, info, hash);
    }
    return fmt::format("{}{}\"", spelled.substr(0, start), placeholder_for(*id, file->spelling));
  });
}

void settle_attachments(Draft& draft) {
  Values& values = draft.context().values();
  draft.prefetch_values();
  std::set<AttachmentId> wanted;
  std::set<AttachmentId> released;
  for (const Change& change : draft.changes()) {
    if (const auto* set = std::get_if<FactChange>(&change); set && set->fact)
      add_uses(*set->fact, wanted);
    const auto* edit = std::get_if<MessageChange>(&change);
    if (edit == nullptr) continue;
    if (edit->message) add_uses(values, edit->message->value, wanted);
    const Message* old =
        draft.before().attachments().empty() ? nullptr : draft.before().messages().find(edit->key);
    if (old != nullptr) add_uses(values, old->value, released);
  }
  for (const AttachmentId& id : wanted) {
    released.erase(id);
    if (draft.state().attachments().find(id) != nullptr) continue;
    if (AttachmentPtr found = attachment_values(draft.context(), id))
      draft.apply(AttachmentChange{id, std::move(found)});
  }
  if (released.empty()) return;
  std::set<AttachmentId> used;
  for (const auto& [key, message] : draft.state().messages()) add_uses(values, message.value, used);
  for (const auto& [key, fact] : draft.state().facts()) add_uses(*fact, used);
  for (const AttachmentId& id : released) {
    if (!used.contains(id) && draft.state().attachments().find(id) != nullptr)
      draft.apply(AttachmentChange{id, nullptr});
  }
}

void refuse_oversized_attachment() {
  refuse("the attachment is over the limit of {} MiB; make it smaller",
         limits::kAttachmentBytesMax / limits::kMiB);
}

void add_upload_part(Context& context, std::string_view bytes, std::vector<ValueId>& chunks) {
  NewValues values(context);
  add_chunks(values, bytes, chunks);
  values.keep();
}

AttachmentId finish_upload(Draft& draft, const Upload& upload) {
  Context& context = draft.context();
  UploadExaminer examiner;
  const auto refuse_upload = [] {
    refuse(
        "the upload has ended, or `gc` or `forget` has removed a part of it; send the file again");
  };
  for (const ValueId id : upload.chunks) {
    const std::optional<Value> chunk = context.values().stored(id);
    if (!chunk || chunk->kind != Value::Kind::kBlob || chunk->gone() ||
        context.values().as_if_erased(id, *chunk)) {
      refuse_upload();
    }
    examiner.add(chunk->bytes);
  }
  examiner.add(upload.last_part);
  const media::Info info = examiner.info(upload);
  if (info.size > limits::kAttachmentBytesMax) refuse_oversized_attachment();
  const Digest sha256 = examiner.sha256();
  if (const std::optional<AttachmentId> known = find_equal(draft, sha256)) return *known;
  // Erasing one attachment must not damage another.
  std::set<ValueId> taken = chunks_in_use(context);
  for (const ValueId id : upload.chunks) {
    if (!taken.insert(id).second) refuse_upload();
  }
  return add_attachment(draft, upload, info, sha256);
}

void discard_unused(Context& context, std::span<const ValueId> chunks) {
  std::set<ValueId> kept = chunks_in_use(context);
  for (const Erasure& erasure : context.erasures())
    kept.insert(erasure.whole.begin(), erasure.whole.end());
  for (const ValueId id : chunks) {
    const std::optional<Value> chunk =
        kept.contains(id) ? std::nullopt : context.values().stored(id);
    if (!chunk || chunk->kind != Value::Kind::kBlob) continue;
    context.batch().erase(keys::of(context.id(), keys::Row::kValue, id));
    context.use_disk_reserve();
  }
}

}  // namespace ctxvc
