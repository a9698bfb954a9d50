#include "cli/arguments.h"

#include <getopt.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/json.h"
#include "base/text.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

struct Positional {
  std::string_view name;
  bool required;
  bool repeats;
};

std::vector<Positional> positionals_of(std::string_view usage) {
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::vector<Positional> positionals;
  for (size_t at = 0; (at = usage.find_first_of(kCapitals, at)) != std::string_view::npos;) {
    const size_t end = std::min(usage.find_first_not_of(kCapitals, at), usage.size());
    positionals.push_back(
        {usage.substr(at, end - at), at < usage.find('['), usage.substr(end).starts_with("...")});
    at = usage.find(' ', end);
  }
  return positionals;
}

// "-5", "- a bullet" and "---" are values.
bool looks_like_flag(std::string_view word) {
  const size_t dashes = word.find_first_not_of('-');
  return (dashes == 1 || dashes == 2) &&
         std::isalpha(static_cast<unsigned char>(word[dashes])) != 0;
}

// Walks a command line in order, with getopt_long for the flags.
class Scanner {
 public:
  struct Token {
    const Flag* flag;  // Null for a positional.
    std::string text;
  };

  explicit Scanner(std::vector<std::string> words) : words_(std::move(words)) {
    words_.insert(words_.begin(), "ctxvc");
    argv_ = argv_of(words_);
    optind = 0;  // Makes getopt start afresh, which this call on no arguments completes.
    (void)::getopt(1, argv_.data(), "+");
  }

  void accept(const Flags& flags) { flags_.insert(flags_.end(), flags.begin(), flags.end()); }
  void end_flags() { flags_ended_ = true; }

  std::optional<Token> next() {
    if (static_cast<size_t>(optind) >= words_.size()) return std::nullopt;
    const std::string& word = words_[optind];
    if (!flags_ended_ && looks_like_flag(word)) return next_flag(word);
    ++optind;
    if (flags_ended_ || word != "--") return Token{nullptr, word};
    end_flags();
    return next();
  }

 private:
  static constexpr int kFirstLongCode = 256;

  Token next_flag(std::string_view word) {
    std::string letters = "+:";
    std::vector<option> options;
    for (const Flag& flag : flags_) {
      const bool valued = !flag.placeholder.empty();
      if (flag.letter != 0) letters.append(1, flag.letter).append(valued ? ":" : "");
      // NOLINTNEXTLINE: the names are literals, so a NUL follows each.
      options.push_back({flag.name.data(), valued ? required_argument : no_argument, nullptr,
                         kFirstLongCode + static_cast<int>(options.size())});
    }
    options.emplace_back();
    const int code =
        ::getopt_long(words_.size(), argv_.data(), letters.c_str(), options.data(), nullptr);
    const Flag* flag = flag_for(code == '?' || code == ':' ? optopt : code);
    if (flag == nullptr) refuse_unknown(word);
    if (code == ':')
      refuse("--{} needs a value: --{} {}", flag->name, flag->name, flag->placeholder);
    if (code == '?') refuse("--{} takes no value", flag->name);
    return {flag, flag->placeholder.empty() ? "" : optarg};
  }

  const Flag* flag_for(int code) const {
    if (code >= kFirstLongCode) return &flags_.at(code - kFirstLongCode);
    const auto found = std::ranges::find(flags_, code, &Flag::letter);
    return code == 0 || found == flags_.end() ? nullptr : &*found;
  }

  [[noreturn]] void refuse_unknown(std::string_view word) const {
    word = word.substr(0, word.find('='));
    const std::string_view bare = word.substr(word.find_first_not_of('-'));
    std::vector<std::string_view> names(flags_.size());
    std::ranges::transform(flags_, names.begin(), &Flag::name);
    if (const auto match = closest(bare, names)) {
      refuse("unknown flag {}; did you mean '--{}'?", in_quotes(word), *match);
    }
    refuse("unknown flag {}; --help lists the flags, and -- before a value stops it being one",
           in_quotes(word));
  }

  std::vector<std::string> words_;
  std::vector<char*> argv_;
  Flags flags_;
  bool flags_ended_ = false;
};

}  // namespace

Arguments::Arguments(const Table& table, std::vector<std::string> words) {
  Scanner scanner(std::move(words));
  scanner.accept(global_flags());
  std::vector<Positional> positionals;
  size_t filled = 0;
  while (auto token = scanner.next()) {
    if (token->flag != nullptr) {
      add(fmt::format("--{}", token->flag->name), token->flag->placeholder, std::move(token->text));
    } else if (command_ == nullptr) {
      command_ = &find_command(table, token->text);
      scanner.accept(command_->flags);
      positionals = positionals_of(command_->positionals);
    } else if (filled == positionals.size()) {
      refuse("{} is one argument too many (quote text that has spaces); usage: {}",
             in_quotes(token->text), usage_of(*command_));
    } else {
      const Positional& positional = positionals[filled];
      add(std::string(positional.name), positional.name, std::move(token->text));
      if (!positional.repeats) {
        ++filled;
      } else if (positional.name == "COMMAND") {
        scanner.end_flags();
      }
    }
  }
  if (has("--help") || has("--version")) return;
  for (const Positional& positional : positionals) {
    if (positional.required && !has(positional.name)) {
      refuse("{} is missing; usage: {}", positional.name, usage_of(*command_));
    }
  }
}

void Arguments::add(std::string name, std::string_view placeholder, std::string text) {
  // The protocol reads empty text as "not given", so an unset shell variable would otherwise turn
  // `--expect "$HEAD"` into an unconditional write, and `--prefix "$USER_ID"` into the whole store.
  if (text.empty() && name != "PREFIX" &&
      !is_among(placeholder, {"", "TEXT", "VALUE", "COMMAND"})) {
    refuse("{} is empty; give it a value", name);
  }
  if (!is_among(placeholder, {"FILE", "DIR", "ADDRESS", "COMMAND"}) && !is_utf8(text)) {
    refuse("{} is not UTF-8: {}; convert it, with iconv for example", name, in_quotes(text));
  }
  values_.push_back({std::move(name), std::move(text)});
}

std::optional<std::string> Arguments::find(std::string_view name) const {
  std::vector<std::string> texts = all(name);
  if (texts.empty()) return std::nullopt;
  return std::move(texts.back());
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> texts;
  for (const Value& value : values_) {
    if (value.name == name) texts.push_back(value.text);
  }
  return texts;
}

std::optional<std::string> Arguments::json(std::string_view name) const {
  const auto value = find(name);
  if (!value) return std::nullopt;
  json::require_valid(without_bom(*value), name);
  return json::minify(without_bom(*value));
}

void Arguments::exclude(std::string_view one, std::string_view other) const {
  if (has(one) && has(other)) refuse("{} and {} don't go together; give one", one, other);
}

void Arguments::exclude_from_action(const Flags& flags) const {
  for (const Flag& flag : flags) {
    if (has(fmt::format("--{}", flag.name))) {
      refuse("`{} {}` takes no --{}", command_->name, (*this)["ACTION"], flag.name);
    }
  }
}

std::string Arguments::action(std::initializer_list<std::string_view> actions) const {
  std::string given = (*this)["ACTION"];
  if (is_among(given, actions)) return given;
  refuse("{} is not an action of `{}`; {}", in_quotes(given), command_->name,
         suggest(given, {actions.begin(), actions.size()}));
}

template <typename Number>
Number parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && std::isfinite(number)) return number;
  if constexpr (std::is_unsigned_v<Number>) {
    refuse("{} is not a whole number, zero or more; write it like 4000", in_quotes(text));
  } else if constexpr (std::is_integral_v<Number>) {
    refuse("{} is not a whole number from {} to {}", in_quotes(text),
           std::numeric_limits<Number>::min(), std::numeric_limits<Number>::max());
  } else {
    refuse("{} is not a number; write it like 0.8", in_quotes(text));
  }
}

template int32_t parse_number(std::string_view);
template uint64_t parse_number(std::string_view);
template double parse_number(std::string_view);

}  // namespace ctxvc::cli
