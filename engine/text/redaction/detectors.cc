#include "engine/text/redaction/detectors.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/json.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/forms.h"
#include "engine/text/redaction/layers.h"

namespace ctxvc::privacy {
namespace {

// A quick filter. All detected data has a digit or an at sign. Either may be hidden in an escape,
// which has a digit or an ampersand (`&commat;`), or in a non-ASCII character that folds to it.
bool may_hold_form(std::string_view text) {
  return std::ranges::any_of(text, [](char c) {
    return (c >= '0' && c <= '9') || c == '@' || c == '&' || (c & 0x80) != 0;
  });
}

// Decodes layers of escapes as the redactor does, so that the redactor can find all that is
// detected.
class Search {
 public:
  explicit Search(Detectors wanted) : wanted_(wanted) {}

  std::vector<Detection> run(std::string_view value) && {
    if (json::check(value)) {
      in_prose(value, {}, 0);
    } else {
      in_json(value, 0);
    }
    return std::move(found_);
  }

 private:
  void in_json(std::string_view valid, size_t layer) {
    for (Lexemes lexemes(valid); const auto lexeme = lexemes.next();) {
      if (!may_hold_form(lexeme->text)) continue;
      const auto peeled = peel(lexeme->text);
      const std::string_view text = peeled ? *peeled : lexeme->text;
      if (layer + 1 < kLayersMax && holds_json(text)) {
        in_json(text, layer + 1);
      } else {
        in_prose(text, lexeme->key, layer + 1);
      }
    }
  }

  // Searches the text only after decoding JSON's escapes. Otherwise the `n` of `\n` would become
  // part of an e-mail address that follows it.
  void in_prose(std::string_view text, std::string_view key, size_t layer) {
    if (const auto peeled = layer < kLayersMax ? peel_prose(text) : std::nullopt) {
      in_prose(peeled->text, key, layer + 1);
      // Web escapes are ambiguous, so search the undecoded text too: in LIKE '%4155550132%', the
      // percent sign is a wildcard.
      if (peeled->escapes == Escapes::kJson) return;
    }
    const std::vector<Form> forms =
        find_forms(text::fold(text, text::Spacing::kKeepAscii), key, wanted_);
    if (forms.empty()) return;
    const text::Folded mapped(text, text::Spacing::kKeepAscii);
    for (const auto& [detector, span] : forms) {
      const size_t begin = mapped.source_begin(span.begin);
      std::string written(text.substr(begin, mapped.source_end(span.end) - begin));
      if (seen_.insert(written).second) found_.push_back({detector, std::move(written)});
    }
  }

  Detectors wanted_;
  std::unordered_set<std::string> seen_;
  std::vector<Detection> found_;
};

}  // namespace

std::string_view name_of(Detector detector) {
  constexpr std::array<std::string_view, kDetectorCount> kNames = {"phone", "email", "card",
                                                                   "national_id"};
  return kNames[static_cast<size_t>(detector)];
}

std::vector<Detection> detect(std::string_view value, Detectors wanted) {
  if (wanted.none() || !may_hold_form(value)) return {};
  return Search(wanted).run(value);
}

}  // namespace ctxvc::privacy
