#include "engine/repository/history/attachments.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "messages/attachment.h"

namespace ctxvc {

namespace {

using messages::kAttachmentIdSize, messages::kAttachmentScheme, messages::kBase64Placeholder;

struct Base64 {
  std::string text;
  size_t memory_bytes() const { return text.size(); }
};

}  // namespace

std::optional<AttachmentId> parse_attachment_id(std::string_view text) {
  if (text.starts_with(kAttachmentScheme)) text.remove_prefix(kAttachmentScheme.size());
  const auto bytes = text.size() == kAttachmentIdSize ? from_hex(text) : std::nullopt;
  return bytes ? std::optional(Decoder(*bytes).id<AttachmentId>()) : std::nullopt;
}

std::string reference_to(const AttachmentId& id) {
  return std::string(kAttachmentScheme) + id.hex();
}

std::string placeholder_for(const AttachmentId& id, Base64Spelling spelling) {
  return fmt::format("{}{}{}", kBase64Placeholder, id.hex(),
                     spelling == Base64Spelling::kPlain ? "" : fmt::format(".{}", raw(spelling)));
}

std::string describe_attachment(const media::Info& info, const Digest& sha256) {
  json::Object out;
  out.add("type", info.type).add("size", info.size).add("sha256", sha256.hex());
  out.add_if_any("width", info.width)
      .add_if_any("height", info.height)
      .add_if_any("pages", info.pages);
  return out.add_if_any("broken", info.is_broken).json();
}

std::optional<StoredAttachment> load_attachment(Context& context, const AttachmentId& id,
                                                AttachmentPtr values) {
  const ValuePtr stored = context.values().readable(values->description);
  if (!stored) return std::nullopt;
  const json::View description(stored->bytes);
  const auto number = [&](std::string_view key) {
    return static_cast<uint32_t>(
        std::clamp<double>(description[key].number().value_or(0), 0, UINT32_MAX));
  };
  std::string name(context.values().text(values->name));
  return StoredAttachment{id,
                          std::move(values),
                          {description["type"].text(), number("size"), number("width"),
                           number("height"), number("pages"), description["broken"].is_true()},
                          std::move(name),
                          description["sha256"].text()};
}

const std::map<AttachmentId, AttachmentPtr>& all_attachments(Context& context) {
  AttachmentIndex& index = context.attachment_index();
  if (context.is_new() || index.read_up_to == context.last_serial()) return index.by_id;
  context.commits().for_each(next(index.read_up_to), context.last_serial(),
                             [&](const Commit& commit) {
                               for (const Change& change : commit.changes) {
                                 const auto* added = std::get_if<AttachmentChange>(&change);
                                 if (added != nullptr && added->attachment)
                                   index.by_id.emplace(added->id, added->attachment);
                               }
                               // Later serials may belong to commits that are not saved yet.
                               index.read_up_to = commit.serial;
                             });
  return index.by_id;
}

AttachmentPtr attachment_values(Context& context, const AttachmentId& id) {
  if (const Ref* main = context.ref_table().find(kMainBranch)) {
    const VersionPtr head = context.versions().find(main->head);
    if (const AttachmentPtr* found = head ? head->state.attachments().find(id) : nullptr)
      return *found;
  }
  const auto& all = all_attachments(context);
  const auto found = all.find(id);
  return found != all.end() ? found->second : nullptr;
}

std::optional<StoredAttachment> find_attachment(Context& context, std::string_view id) {
  const std::optional<AttachmentId> parsed = parse_attachment_id(id);
  AttachmentPtr values = parsed ? attachment_values(context, *parsed) : nullptr;
  return values ? load_attachment(context, *parsed, std::move(values)) : std::nullopt;
}

std::string read_whole(Context& context, const StoredAttachment& attachment) {
  std::string bytes;
  for (const ValueId chunk : attachment.values->chunks)
    bytes += context.values().require_stored(chunk).bytes;
  return bytes;
}

void for_each_attachment_use(std::string_view json,
                             const std::function<void(const AttachmentUse&)>& visit) {
  // Every message is searched, which is quickest from the rarest letter of "ctxvc".
  for (size_t found = 2; (found = json.find("xvc", found)) != json.npos; ++found) {
    const size_t at = found - 2;
    const bool is_placeholder = json.substr(at).starts_with(kBase64Placeholder);
    const std::string_view scheme = is_placeholder ? kBase64Placeholder : kAttachmentScheme;
    size_t size = scheme.size() + kAttachmentIdSize;
    uint16_t spelling = 0;
    if (is_placeholder && at + size < json.size() && json[at + size] == '.')
      size = std::from_chars(&json[at + size] + 1, json.end(), spelling).ptr - &json[at];
    const std::string_view before = json.substr(0, at);
    const bool starts_right = (before.ends_with('"') && !before.ends_with("\\\"")) ||
                              (is_placeholder && before.ends_with(";base64,"));
    if (!starts_right || !json.substr(at).starts_with(scheme) || at + size >= json.size() ||
        json[at + size] != '"') {
      continue;
    }
    if (const auto id = parse_attachment_id(json.substr(at + scheme.size(), kAttachmentIdSize))) {
      visit({*id, is_placeholder, at, size, Base64Spelling{spelling}});
    }
  }
}

std::string with_base64(Context& context, std::string json) {
  std::string out;
  size_t kept = 0;
  for_each_attachment_use(json, [&](const AttachmentUse& use) {
    AttachmentPtr values = use.is_placeholder ? attachment_values(context, use.id) : nullptr;
    if (!values) return;
    out.append(json, kept, use.offset - kept);
    kept = use.offset + use.size;
    const std::optional<StoredAttachment> attachment =
        load_attachment(context, use.id, std::move(values));
    if (!attachment) return void(out += kForgotten);
    const auto make = [&] {
      return std::make_shared<const Base64>(
          Base64{spell_base64(read_whole(context, *attachment), use.spelling)});
    };
    const std::string recipe = fmt::format("base64 {}", raw(use.spelling));
    out += context.values().derived<Base64>(attachment->values->description, recipe, make)->text;
    if (out.size() > limits::kRequestBytesMax) {
      refuse("a message takes over {} MiB with its attachments; remove it",
             limits::kRequestBytesMax / limits::kMiB);
    }
  });
  if (kept == 0) return json;
  return out.append(json, kept);
}

ValuePtr as_it_came(Context& context, ValuePtr message) {
  bool has_placeholder = false;
  for_each_attachment_use(message ? std::string_view(message->bytes) : "",
                          [&](const AttachmentUse& use) { has_placeholder |= use.is_placeholder; });
  if (!has_placeholder) return message;
  auto whole = std::make_shared<Value>(*message);
  whole->bytes = with_base64(context, std::move(whole->bytes));
  return whole;
}

}  // namespace ctxvc
