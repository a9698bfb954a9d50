#include "engine/text/words/searchable.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/layers.h"
#include "messages/attachment.h"

namespace ctxvc::search {
namespace {

using privacy::Lexeme;

// In a message's structure (outside any tool payload), the values of these keys are not searched.
constexpr std::array<std::string_view, 6> kMachinery = {
    "role", "type", "index", "signature", "encrypted_content", "media_type"};
// These keys hold a tool's input or output. Inside them, keys are searchable text too.
constexpr std::array<std::string_view, 4> kPayloads = {"input", "arguments", "args", "output"};

bool is_among(std::span<const std::string_view> keys, std::string_view key) {
  return std::ranges::find(keys, key) != keys.end();
}

// Whether a member of a message's structure, with all that it holds, is bookkeeping or reasoning.
bool is_attribute(std::string_view key) {
  constexpr auto kAttributes = std::to_array<std::string_view>(
      {"id", "name", "timestamp", "time", "created", "created_at", "createdAt", "model", "status",
       "finish_reason", "stop_reason", "usage", "artifact", "thought", "thoughts"});
  // Some endings lack their first letter, so that they match in camel case too.
  return is_among(kAttributes, key) || key.starts_with("reasoning") ||
         key.starts_with("thinking") || key.ends_with("etadata") || key.ends_with("ignature") ||
         key.ends_with("_id") || key.ends_with("Id") || key.ends_with("ID") ||
         key.ends_with("_type") || key.ends_with("Type");
}

bool is_media(std::string_view text) {
  constexpr size_t kHeaderBytesMax = 100;
  return text.starts_with(messages::kBase64Placeholder) ||
         (text.starts_with("data:") &&
          text.substr(0, kHeaderBytesMax).find(";base64,") != std::string_view::npos);
}

// An open object or list in a message's structure. Any of its members may say that it is reasoning,
// or that its `data` is encoded bytes. So its strings are added as they come, and `close` corrects
// them.
class Holder {
 public:
  // `begin` is where its strings start in the output.
  Holder(std::string_view key, size_t begin)
      : begin_(begin), is_encoded_(is_among(kEncodedKeys, key)), is_attribute_(is_attribute(key)) {}

  void see(const Lexeme& lexeme) {
    if (lexeme.key == "thought" && lexeme.text == "true") is_attribute_ = true;
    if (lexeme.key != "type" && lexeme.key != "source_type") return;
    is_encoded_ = is_encoded_ || is_among(kEncodedTypes, lexeme.text);
    is_text_ = is_text_ || lexeme.text == "text";
    is_attribute_ = is_attribute_ || lexeme.text == "reasoning" || lexeme.text == "thinking";
  }
  void set_data(size_t begin, size_t end) { data_ = {begin, end - begin}; }
  void close(std::string& out) const {
    if (is_encoded_ && !is_text_) out.erase(data_.first, data_.second);
    if (is_attribute_)
      std::replace(out.begin() + static_cast<ptrdiff_t>(begin_), out.end(), kStringEnd,
                   kAttributeEnd);
  }

 private:
  static constexpr std::array<std::string_view, 5> kEncodedKeys = {"source", "audio", "input_audio",
                                                                   "inline_data", "inlineData"};
  static constexpr std::array<std::string_view, 5> kEncodedTypes = {
      "base64", "redacted_thinking", "reasoning.encrypted", "image", "audio"};

  size_t begin_;
  bool is_encoded_;
  bool is_attribute_;
  bool is_text_ = false;
  std::pair<size_t, size_t> data_;  // The offset and size of `data` in the output.
};

void add_text(std::string& out, std::string_view json, bool is_message, size_t layer) {
  size_t payload_depth = is_message ? 0 : 1;
  std::vector<Holder> holders;
  privacy::Lexemes lexemes(json);
  while (const auto lexeme = lexemes.next()) {
    const bool in_payload = payload_depth > 0;
    if (lexeme->kind == Lexeme::Kind::kOpen) {
      if (in_payload || is_among(kPayloads, lexeme->key)) ++payload_depth;
      if (payload_depth == 0) holders.emplace_back(lexeme->key, out.size());
      continue;
    }
    if (lexeme->kind == Lexeme::Kind::kClose) {
      if (in_payload) {
        --payload_depth;
      } else {
        holders.back().close(out);
        holders.pop_back();
      }
      continue;
    }
    const bool is_key = lexeme->kind == Lexeme::Kind::kKey;
    Holder* holder = in_payload || is_key || holders.empty() ? nullptr : &holders.back();
    if (holder != nullptr) holder->see(*lexeme);
    if (!in_payload &&
        (is_key || lexeme->kind == Lexeme::Kind::kLiteral || is_among(kMachinery, lexeme->key))) {
      continue;
    }
    const std::optional<std::string> decoded = privacy::peel(lexeme->text);
    const std::string_view text = decoded ? *decoded : lexeme->text;
    const size_t begin = out.size();
    if (is_key) {
      out.append(text).append(": ");
    } else if (layer < privacy::kLayersMax && privacy::holds_json(text)) {
      add_text(out, text, false, layer + 1);
    } else if (!text.empty() && !is_media(text)) {
      out.append(text);
      std::replace(out.begin() + static_cast<ptrdiff_t>(begin), out.end(), kAttributeEnd, ' ');
      out.push_back(!in_payload && is_attribute(lexeme->key) ? kAttributeEnd : kStringEnd);
    }
    if (holder != nullptr && lexeme->key == "data") holder->set_data(begin, out.size());
  }
}

// The first place at or after `at` where a passage may end without cutting a word.
size_t word_end(std::string_view body, size_t at) {
  at = utf8_prefix(body, at).size();
  for (;;) {
    const text::Character next = text::character_at(body, at);
    if (!next.is_letter_or_digit() && !next.is_attached()) return at;
    at += next.bytes;
  }
}

// The end of the first sentence that ends from `first` to `last`.
std::optional<size_t> sentence_end(std::string_view body, size_t first, size_t last) {
  for (size_t at = first; at < last; ++at) {
    const std::string_view before = body.substr(0, at);
    const bool follows_stop =
        before.ends_with('.') || before.ends_with('!') || before.ends_with('?');
    if (before.ends_with('\n') || before.ends_with("。") || (follows_stop && body[at] == ' '))
      return at;
  }
  return std::nullopt;
}

}  // namespace

std::string text_of_message(std::string_view message) {
  std::string text;
  add_text(text, message, true, 0);
  return text;
}

std::string text_of_fact(std::string_view key, std::string_view value) {
  std::string text = std::string(key) + ": ";
  add_text(text, value, false, 0);
  return text;
}

std::optional<std::vector<std::string>> recalled_parts(std::string_view value,
                                                       std::string_view span) {
  // Each part takes a pass over the value.
  constexpr size_t kPartsMax = 256;
  const json::View pointers = json::check(span) ? json::View() : json::View(span)["recall"];
  if (!pointers.is_array()) return std::nullopt;
  std::vector<std::string> parts;
  for (const json::View pointer : pointers.elements()) {
    if (parts.size() == kPartsMax) break;
    std::string text;
    add_text(text, json::View(value).at_pointer(pointer.text()).raw(), false, 0);
    parts.push_back(split_attributes(text).body);
  }
  return parts;
}

BodyAndAttributes split_attributes(std::string_view text) {
  BodyAndAttributes split;
  split.body.reserve(text.size());
  while (!text.empty()) {
    const size_t end = std::ranges::find_if(text, is_string_end) - text.begin();
    std::string& out =
        end < text.size() && text[end] == kAttributeEnd ? split.attributes : split.body;
    out.append(out.empty() ? "" : "\n").append(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return split;
}

std::vector<std::string_view> passages_of(std::string_view body) {
  constexpr size_t kBytesMin = 800;
  constexpr size_t kBytesMax = 1200;
  std::vector<std::string_view> passages;
  while (body.size() > kBytesMax) {
    const std::optional<size_t> end = sentence_end(body, kBytesMin, kBytesMax);
    passages.push_back(body.substr(0, end ? *end : word_end(body, kBytesMin)));
    body.remove_prefix(passages.back().size());
  }
  if (passages.empty() || !body.empty()) passages.push_back(body);
  return passages;
}

std::string snippet_of(std::string_view text, size_t at) {
  constexpr size_t kBytesBefore = 60;
  constexpr size_t kBytesMax = 240;
  while (!text.empty() && is_string_end(text.back())) text.remove_suffix(1);
  const size_t begin = utf8_prefix(text, at - std::min(at, kBytesBefore)).size();
  std::string_view rest = utf8_prefix(text.substr(begin), kBytesMax);
  const bool is_cut = begin + rest.size() < text.size();
  std::string snippet = begin > 0 ? "..." : "";
  while (!rest.empty()) {
    const size_t length = utf8_length(rest);
    if (length == 0) {
      snippet += "\uFFFD";
    } else if (is_string_end(rest[0])) {
      snippet += " | ";
    } else if (static_cast<unsigned char>(rest[0]) > ' ') {
      snippet += rest.substr(0, length);
    } else if (!snippet.ends_with(' ')) {
      snippet += ' ';
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return is_cut ? snippet + "..." : snippet;
}

}  // namespace ctxvc::search
