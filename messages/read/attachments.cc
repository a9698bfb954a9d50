#include "base/json.h"
#include "base/text.h"
#include "messages/read/shapes.h"

namespace ctxvc::messages {

namespace {

using Source = Attachment::Source;

// The members that describe a file. Each shape nests them differently, so they are gathered from
// the block and from the objects inside it.
struct FileMembers {
  void gather(json::Fields& fields, int depth) {
    const auto keep = [&](std::string& member, json::Fields::Keys keys) {
      const json::View value = fields.take_any(keys);
      if (member.empty()) member = whole_characters(value.text());
    };
    keep(type, {"media_type", "mediaType", "mime_type", "mimeType", "mime"});
    keep(extension, {"format"});
    keep(name, {"filename", "name", "displayName"});
    keep(detail, {"detail"});
    keep(file_id, {"file_id", "fileId"});
    for (const std::string_view key :
         {"source",     "image_url", "audio_url", "video_url", "input_audio", "file",
          "image",      "document",  "audio",     "video",     "inlineData",  "inline_data",
          "fileData",   "file_data", "url",       "file_url",  "fileUri",     "file_uri",
          "s3Location", "uri",       "data",      "base64",    "bytes"}) {
      const json::View value = fields.take(key);
      if (value.is_string() && place.empty()) place = whole_characters(value.text());
      if (value.is_object() && depth < 3) {
        json::Fields inner(value);
        gather(inner, depth + 1);
      }
    }
  }

  std::string type;
  std::string extension;
  std::string name;
  std::string detail;
  std::string file_id;
  std::string place;  // A URL or base64.
};

// "image/*" and so on, "" for any file, or nothing if blocks of this type hold no file.
std::optional<std::string> vague_type_of(std::string_view block_type) {
  if (is_among(block_type, {"image", "image_url", "input_image", "image-data", "image-url",
                            "computer_screenshot"})) {
    return "image/*";
  }
  if (is_among(block_type, {"audio", "input_audio", "audio_url"})) return "audio/*";
  if (is_among(block_type, {"video", "video_url"})) return "video/*";
  if (is_among(block_type, {"document", "file", "input_file", "file-data", "file-url", "media",
                            "attachment", "inlineData", "inline_data", "fileData", "file_data"})) {
    return "";
  }
  return std::nullopt;
}

std::optional<Format> format_of_file(const json::Fields& block, std::string_view type) {
  if (is_among(type, {"input_image", "input_file", "computer_screenshot"}))
    return Format::kResponses;
  if (is_among(type, {"image_url", "input_audio", "audio_url", "video_url"}) || block["file"]) {
    return Format::kOpenai;
  }
  if (is_among(type, {"inlineData", "inline_data", "fileData", "file_data"}))
    return Format::kGemini;
  if (block["source"]["type"] && type != "file") return Format::kAnthropic;
  if (block["providerOptions"]) return Format::kAiSdk;
  return std::nullopt;
}

void locate(std::string place, Attachment& attachment) {
  constexpr std::string_view kScheme = "data:";
  constexpr std::string_view kEncoding = ";base64,";
  if (const size_t end = place.starts_with(kScheme) ? place.find(kEncoding) : place.npos;
      end != place.npos) {
    attachment.info.type = place.substr(kScheme.size(), place.find(';') - kScheme.size());
    place.erase(0, end + kEncoding.size());
  }
  if (place.starts_with(kAttachmentScheme) || place.starts_with(kBase64Placeholder)) {
    attachment.source = Source::kStored;
    place = place.substr(place.find(':') + 1, kAttachmentIdSize);
  } else if (place.find(':') != place.npos) {
    attachment.source = Source::kUrl;
  }
  attachment.data = std::move(place);
}

}  // namespace

std::optional<Attachment> read_attachment(json::View block) {
  json::Fields fields(block);
  std::string type = fields.take("type").text();
  // Bedrock's and Gemini's blocks have no type, and are known by their one member.
  for (const std::string_view key : {"image", "document", "audio", "video", "inlineData",
                                     "inline_data", "fileData", "file_data"}) {
    if (type.empty() && fields[key].is_object()) type = key;
  }
  const std::optional<std::string> vague_type = vague_type_of(type);
  if (!vague_type) return std::nullopt;

  Attachment attachment{.origin = format_of_file(fields, type)};
  FileMembers members;
  members.gather(fields, 0);
  if (type == "attachment" && members.place.empty()) {
    const std::string id = fields.take("id").text();
    members.place = id.starts_with(kAttachmentScheme) ? id : std::string(kAttachmentScheme) + id;
  }
  if (members.place.empty() && !members.file_id.empty()) {
    attachment.source = Source::kProvidersFile;
    attachment.data = std::move(members.file_id);
  } else {
    locate(std::move(members.place), attachment);
  }

  // The first of these that says anything.
  const std::string_view named = attachment.source == Source::kUrl ? attachment.data : members.name;
  for (const std::string_view stated :
       {std::string_view(members.type), media::type_by_extension("." + members.extension),
        media::type_by_extension(named), std::string_view(*vague_type),
        std::string_view(type == "document" ? "application/pdf" : "")}) {
    if (attachment.info.type.empty()) attachment.info.type = stated;
  }
  attachment.name = std::move(members.name);
  if (is_among(members.detail, {"low", "high", "auto", "original"})) {
    attachment.detail = members.detail;
  }
  if (attachment.origin) attachment.extra = json::with_whole_characters(fields.rest());
  return attachment;
}

}  // namespace ctxvc::messages
