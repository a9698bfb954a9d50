#include "engine/prompt/render/attachments.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <utility>

#include "base/limits.h"
#include "base/media_headers.h"
#include "base/text.h"
#include "engine/prompt/render/text.h"
#include "engine/repository/history/attachments.h"

namespace ctxvc::render {

namespace {

// Returns why the attachment can't be sent, if it can't. A message has a file's own base64 only if
// release 0.1.0 stored it, or if its spelling is unusual.
std::string examine_inline(Attachment& attachment) {
  std::string bytes;
  if (attachment.data.find(kForgotten) != std::string::npos)
    return "a part of it has been forgotten";
  if (!absl::Base64Unescape(attachment.data, &bytes) &&
      !absl::WebSafeBase64Unescape(attachment.data, &bytes)) {
    return "it is neither base64 nor a URL";
  }
  attachment.info = media::inspect(bytes, attachment.info.type);
  attachment.data = absl::Base64Escape(bytes);
  if (bytes.empty() || attachment.info.is_broken)
    return "its bytes are broken, or not of that type";
  return media::is_text(attachment.info.type) ? "`forget` can't search its base64; attach it again"
                                              : "";
}

// The same. It leaves the attachment's bytes in `text` if they are text.
std::string examine_stored(Context& context, Attachment& attachment, std::string& text) {
  const std::optional<StoredAttachment> stored = find_attachment(context, attachment.data);
  if (!stored) return "it has been forgotten, or was never attached to this context";
  attachment.info = stored->info;
  if (attachment.name.empty()) attachment.name = stored->name;
  if (attachment.info.is_broken) return "its bytes are broken, or not of that type";
  if (!media::is_text(stored->info.type)) return "";
  if (stored->info.size > limits::kValueBytesMax) return "it is too long a text for a prompt";
  text = read_whole(context, *stored);
  return "";
}

}  // namespace

void examine_attachments(Context& context, privacy::Detectors mask, Part& part) {
  for (Attachment& attachment : std::exchange(part.attachments, {})) {
    attachment.extra = masked(std::move(attachment.extra), mask);
    std::string text;
    std::string why_not;
    if (attachment.source == Attachment::Source::kBase64) {
      why_not = examine_inline(attachment);
    } else if (attachment.source == Attachment::Source::kStored) {
      why_not = examine_stored(context, attachment, text);
    } else if (std::string url = masked(attachment.data, mask);
               url != attachment.data || url.find(kForgotten) != url.npos) {
      attachment.data = std::move(url);
      why_not = "a part of its address is masked or forgotten";
    }
    attachment.name = masked(std::move(attachment.name), mask);
    if (!why_not.empty()) {
      part.leave_out(attachment, why_not);
    } else if (!text.empty()) {
      part.add_line(fmt::format("<file{}>\n{}\n</file>", attribute("name", attachment.name),
                                without_bom(text)));
    } else {
      part.attachments.push_back(std::move(attachment));
    }
  }
}

}  // namespace ctxvc::render
