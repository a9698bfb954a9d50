#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc::testing::fuzz {

// Checks the properties of one parser on any bytes, with GoogleTest's expectations. An exception
// that escapes is a failure too. Inputs leave nothing behind that decides a later one's fate.
class Target {
 public:
  virtual ~Target() = default;
  virtual void check(std::string_view input) = 0;
};

struct Listing {
  std::string_view name;  // Its seeds and regressions are in inputs/NAME/.
  std::unique_ptr<Target> (*make)();
};

std::span<const Listing> targets();

// What `parse` returns, or nothing if it fails with this code and a message fit to show.
template <typename Parse>
auto unless(ErrorCode code, Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_STRNE(error.what(), "");
    return std::nullopt;
  }
}

template <typename Parse>
auto unless_refused(Parse parse) {
  return unless(ErrorCode::kInvalid, parse);
}

// The first line and the rest, without the line feed between them.
std::pair<std::string_view, std::string_view> split_line(std::string_view text);
std::vector<std::string_view> lines_of(std::string_view text);

// A change to one of several byte strings, for formats that no fuzzer would hit on from nothing.
// The first byte of an input says which string, the next two where, and the fourth how many bytes
// to cut. The rest go in their place.
class Edit {
 public:
  explicit Edit(std::string_view input) : input_(input) {}

  size_t choose(size_t count) const { return number(0) % count; }
  std::string apply(std::string bytes) const;

 private:
  size_t number(size_t at) const {
    return at < input_.size() ? static_cast<uint8_t>(input_[at]) : 0;
  }

  std::string_view input_;
};

// Expects one valid JSON value, which may wrap a caller's values in a few levels of its own.
void expect_json(std::string_view text);

// text.cc
void check_json(std::string_view input);
void check_redaction(std::string_view input);
void check_reply(std::string_view input);
void check_request(std::string_view input);
void check_time(std::string_view input);
void check_transcript(std::string_view input);
// documents.cc
void check_config(std::string_view input);
void check_policy(std::string_view input);
void check_yaml(std::string_view input);
// backup.cc
std::unique_ptr<Target> make_backup();
// bundle.cc
std::unique_ptr<Target> make_bundle();
// history.cc
std::unique_ptr<Target> make_prompt();
std::unique_ptr<Target> make_revision();
std::unique_ptr<Target> make_row();
// served.cc
std::unique_ptr<Target> make_calls();
std::unique_ptr<Target> make_http();
std::unique_ptr<Target> make_mcp();

}  // namespace ctxvc::testing::fuzz
