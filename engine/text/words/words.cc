#include "engine/text/words/words.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/layers.h"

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

bool is_media(std::string_view text) {
  constexpr size_t kHeaderBytesMax = 100;
  return text.starts_with("data:") &&
         text.substr(0, kHeaderBytesMax).find(";base64,") != std::string_view::npos;
}

// An open object or list in a message's structure. Whether its `data` member is text or encoded
// bytes can depend on a later member, so `data` is added as text, and removed on `close` if it
// turns out to be encoded.
class Holder {
 public:
  explicit Holder(std::string_view key) : is_encoded_(is_among(kEncodedKeys, key)) {}

  void see(const Lexeme& lexeme) {
    if (lexeme.key != "type" && lexeme.key != "source_type") return;
    is_encoded_ = is_encoded_ || is_among(kEncodedTypes, lexeme.text);
    is_text_ = is_text_ || lexeme.text == "text";
  }
  void set_data(size_t begin, size_t end) { data_ = {begin, end - begin}; }
  void close(std::string& out) const {
    if (is_encoded_ && !is_text_) out.erase(data_.first, data_.second);
  }

 private:
  static constexpr std::array<std::string_view, 5> kEncodedKeys = {"source", "audio", "input_audio",
                                                                   "inline_data", "inlineData"};
  static constexpr std::array<std::string_view, 5> kEncodedTypes = {
      "base64", "redacted_thinking", "reasoning.encrypted", "image", "audio"};

  bool is_encoded_;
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
      if (payload_depth == 0) holders.emplace_back(lexeme->key);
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
      out.append(text).push_back(kStringEnd);
    }
    if (holder != nullptr && lexeme->key == "data") holder->set_data(begin, out.size());
  }
}

bool is_ascii(char c) { return (c & 0x80) == 0; }
bool is_ascii_letter_or_digit(char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); }

// FNV-1a.
constexpr uint64_t kEmptyHash = 0xCBF29CE484222325;
uint64_t with_byte(uint64_t hash, uint8_t byte) { return (hash ^ byte) * 0x100000001B3; }

// The hash and the length of the ASCII letters and digits that start `text`.
std::pair<uint64_t, size_t> ascii_run(std::string_view text) {
  uint64_t hash = kEmptyHash;
  size_t length = 0;
  for (; length < text.size() && is_ascii_letter_or_digit(text[length]); ++length) {
    hash = with_byte(hash, text[length] | 0x20);  // Digits have this bit already.
  }
  return {hash, length};
}

uint64_t hash_of(std::string_view word) {
  uint64_t hash = kEmptyHash;
  for (const char byte : text::fold(word, text::Spacing::kNone)) hash = with_byte(hash, byte);
  return hash;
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

std::vector<Word> words_of(std::string_view text) {
  using Kind = text::Character::Kind;
  constexpr uint64_t kMark = 0;
  std::vector<Word> words;
  words.reserve(text.size() / 3);
  bool after_unspaced = false;
  for (size_t at = 0, last_end = 0; at < text.size();) {
    const size_t begin = at;
    if (const auto [hash, length] = ascii_run(text.substr(at));
        length > 0 && (at + length == text.size() || is_ascii(text[at + length]))) {
      words.push_back({hash, begin});
      after_unspaced = false;
      at += length;
      if (at < text.size() && text[at] == ' ') ++at;
      continue;
    }
    const text::Character first = text::character_at(text, at);
    at += first.bytes;
    if (text[begin] == kStringEnd) words.push_back({kMark, begin});
    const bool is_unspaced = first.kind == Kind::kUnspaced;
    if (!first.is_letter_or_digit() && !is_unspaced && first.kind != Kind::kSymbol) continue;
    for (;;) {
      const text::Character next = text::character_at(text, at);
      if (!next.is_attached() && !(next.is_letter_or_digit() && first.is_letter_or_digit())) break;
      at += next.bytes;
    }
    if (is_unspaced && after_unspaced && begin > last_end) words.push_back({kMark, begin});
    words.push_back({hash_of(text.substr(begin, at - begin)), begin});
    after_unspaced = is_unspaced;
    last_end = at;
  }
  return words;
}

Sketch sketch_of(const std::vector<Word>& words) {
  Sketch sketch(words.size(), 0);
  std::ranges::transform(words, sketch.begin(), [](const Word& word) {
    return static_cast<wchar_t>(word.hash ^ word.hash >> 32);
  });
  return sketch;
}

std::string snippet_of(std::string_view text, size_t at) {
  constexpr size_t kBytesBefore = 60;
  constexpr size_t kBytesMax = 240;
  while (text.ends_with(kStringEnd)) text.remove_suffix(1);
  const size_t begin = utf8_prefix(text, at - std::min(at, kBytesBefore)).size();
  std::string_view rest = utf8_prefix(text.substr(begin), kBytesMax);
  const bool is_cut = begin + rest.size() < text.size();
  std::string snippet = begin > 0 ? "..." : "";
  while (!rest.empty()) {
    const size_t length = utf8_length(rest);
    if (length == 0) {
      snippet += "\uFFFD";
    } else if (rest[0] == kStringEnd) {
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
