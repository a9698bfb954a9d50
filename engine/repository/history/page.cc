#include "engine/repository/history/page.h"

#include "base/bytes.h"

namespace ctxvc {
namespace {

[[noreturn]] void not_a_cursor(std::string_view text) {
  refuse("{} is not a cursor; pass on the one from the last reply unchanged", in_quotes(text));
}

}  // namespace

std::string encode_cursor(const std::vector<uint64_t>& numbers) {
  Encoder out;
  for (const uint64_t number : numbers) out.fixed(number);
  return to_hex(out.take());
}

std::vector<uint64_t> decode_cursor(std::string_view text, size_t count_min) {
  const std::string bytes = read_name_cursor(text);
  if (bytes.size() % sizeof(uint64_t) != 0 || bytes.size() < count_min * sizeof(uint64_t)) {
    not_a_cursor(text);
  }
  std::vector<uint64_t> numbers;
  for (Decoder in(bytes); !in.done();) numbers.push_back(in.fixed());
  return numbers;
}

std::string page_cursor(const Context& context, std::vector<uint64_t> numbers) {
  numbers.push_back(tag_of(context.id()) + context.epoch());
  return encode_cursor(numbers);
}

std::vector<uint64_t> read_page_cursor(const Context& context, std::string_view text,
                                       size_t count_min) {
  std::vector<uint64_t> numbers = decode_cursor(text, count_min + 1);
  if (numbers.back() != tag_of(context.id()) + context.epoch()) {
    fail(ErrorCode::kUnavailable,
         "context {} was dropped or forgot something between two pages; read it again",
         in_quotes(context.name()));
  }
  numbers.pop_back();
  return numbers;
}

size_t memory_of_keys(const std::vector<std::string>& keys) {
  size_t bytes = keys.capacity() * sizeof(std::string);
  for (const std::string& key : keys) bytes += key.size();
  return bytes;
}

std::string name_cursor(std::string_view last_name) { return to_hex(last_name); }

std::string read_name_cursor(std::string_view text) {
  auto bytes = from_hex(text);
  if (!bytes) not_a_cursor(text);
  return std::move(*bytes);
}

uint64_t tag_of(const ContextId& id) {
  return Decoder(id.view().substr(sizeof(uint64_t))).fixed() | 1;
}

}  // namespace ctxvc
