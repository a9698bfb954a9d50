#include "base/yaml.h"

#include <absl/strings/str_replace.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/json.h"
#include "base/json_view.h"
#include "base/limits.h"
#include "base/text.h"

namespace ctxvc::yaml {

class Node::Builder {
 public:
  void fill(Node& node, const YAML::Node& source, size_t depth) {
    constexpr size_t kDepthMax = 64;
    if (depth > kDepthMax) node.refuse("nested deeper than the limit of 64 levels; flatten it");
    spend(node, source.IsScalar() ? source.Scalar().size() : 0);
    if (source.IsScalar()) {
      node.kind_ = source.Tag() == "?" ? Kind::kPlain : Kind::kQuoted;
      node.text_ = source.Scalar();
    } else if (source.IsSequence()) {
      node.kind_ = Kind::kList;
      for (const YAML::Node& item : source) {
        const std::string step = fmt::format("[{}]", node.children_.size());
        fill(add_child(node, item, step), item, depth + 1);
      }
    } else if (source.IsMap()) {
      node.kind_ = Kind::kMap;
      std::set<std::string> seen;
      for (const auto& entry : source) {
        const std::string& key = entry.first.Scalar();
        const std::string step =
            (node.path_.empty() ? "" : ".") + std::string(utf8_prefix(key, 64));
        Node& child = add_child(node, entry.first, step);
        spend(child, key.size());
        child.key_ = key;
        if (!entry.first.IsScalar()) child.refuse("a key must be text; put it in quotes");
        if (!seen.insert(key).second) child.refuse("this key is given twice; keep one");
        fill(child, entry.second, depth + 1);
      }
    }
  }

 private:
  static Node& add_child(Node& parent, const YAML::Node& place, const std::string& step) {
    Node& child = parent.children_.emplace_back();
    child.document_ = parent.document_;
    child.line_ = place.Mark().is_null() ? parent.line_ : place.Mark().line + 1;
    child.path_ = parent.path_ + step;
    return child;
  }

  // Counts a node against the size limit, since aliases can expand a small text into a huge tree.
  void spend(const Node& node, size_t text_bytes) {
    constexpr size_t kPartsMax = 200'000;
    parts_ += 1 + (text_bytes + node.path_.size()) / 128;
    if (parts_ > kPartsMax) node.refuse("the document has over 200,000 parts; shorten it");
  }

  size_t parts_ = 0;
};

namespace {

// YAML counts a lone CR as a line break, but yaml-cpp doesn't, so in a file with such line ends a
// comment would swallow all that follows it.
std::string with_line_feeds(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{"\r\n", "\n"}, {"\r", "\n"}});
}

// At a token that can't start a value, such as a comma, yaml-cpp reads an empty document and stays
// where it is. `LoadAll` would collect those until memory ran out.
class ProgressCheck final : public YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    if (mark.pos == last_start_) throw YAML::ParserException(mark, "stray punctuation; remove it");
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  int last_start_ = -1;
};

std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream stream(text);
  ProgressCheck check;
  for (YAML::Parser parser(stream); parser.HandleNextDocument(check);) {
  }
  return YAML::LoadAll(text);
}

// A hint for common mistakes. yaml-cpp names none of them, and often reports a later line.
std::string likely_cure(std::string_view text) {
  if (without_bom(text).starts_with("```")) return "; remove the Markdown fence";
  if (text.find("\n\t") != text.npos) return "; indent with spaces, not tabs";
  for (const std::string_view slip : {":\u00A0", "\n\u00A0", "-\u00A0"}) {
    if (const size_t at = text.find(slip); at != text.npos) {
      return fmt::format("; type a plain space for the no-break space on line {}",
                         json::locate(text, at + 1).line);
    }
  }
  return "";
}

}  // namespace

Node Node::parse(std::string_view text, const std::string& name) {
  Node root;
  root.document_ = std::make_shared<const std::string>(name);
  if (text.size() > limits::kMiB) root.refuse("it is over the limit of 1 MiB; shorten it");
  if (!is_utf8(text) || text.find('\0') != std::string_view::npos) {
    root.refuse("it is not UTF-8 text; save it as UTF-8");
  }
  try {
    std::vector<YAML::Node> documents = load_documents(with_line_feeds(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) {
      root.line_ = documents[1].Mark().line + 1;
      root.refuse("a second document starts here; keep one");
    }
    if (!documents.empty()) Builder().fill(root, documents[0], 0);
  } catch (const YAML::DeepRecursion& error) {
    root.line_ = error.mark.line + 1;
    root.refuse("nested deeper than the limit of 64 levels; flatten it");
  } catch (const YAML::Exception& error) {
    root.line_ = error.mark.line + 1;
    root.refuse(fmt::format("not valid YAML at column {}: {}{}", error.mark.column + 1, error.msg,
                            likely_cure(text)));
  }
  return root;
}

void Node::refuse(std::string_view problem) const {
  ctxvc::refuse("{}, line {}: {}{}{}", *document_, line_, path_, path_.empty() ? "" : ": ",
                problem);
}

const std::vector<Node>& Node::entries() const {
  if (!is_map() && !is_null()) refuse("expected entries of the form `key: value`");
  return children_;
}

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &Node::key_);
  return found == children_.end() || found->is_null() ? nullptr : &*found;
}

const Node& Node::at(std::string_view key) const {
  const Node* found = find(key);
  if (found == nullptr) refuse(fmt::format("{} is missing; add it", in_quotes(key)));
  return *found;
}

void Node::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const Node& entry : entries()) {
    if (std::ranges::find(keys, entry.key_) != keys.end()) continue;
    entry.refuse("unknown key; " + suggest(entry.key_, keys));
  }
}

std::span<const Node> Node::items() const {
  return is_list() || is_null() ? std::span(children_) : std::span(this, 1);
}

const std::string& Node::text() const {
  if (kind_ != Kind::kPlain && kind_ != Kind::kQuoted) refuse("expected a single value");
  return text_;
}

bool Node::boolean() const {
  constexpr std::array<std::string_view, 6> kNames = {"true", "false", "yes", "no", "on", "off"};
  return choice(kNames) % 2 == 0;
}

double Node::number() const {
  const std::string_view digits = text();
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || !std::isfinite(number)) {
    refuse(fmt::format("{} is not a number; write it like 12 or 0.5", in_quotes(digits)));
  }
  return number;
}

uint64_t Node::count() const {
  const double value = number();
  if (value < 0 || value > 1e15 || value != std::floor(value)) {
    refuse("expected a whole number, zero or more");
  }
  return static_cast<uint64_t>(value);
}

Duration Node::duration() const {
  const std::string& spelled = text();
  try {
    return parse_duration(spelled);
  } catch (const Error& error) {
    refuse(error.what());
  }
}

uint64_t Node::size_bytes() const {
  constexpr std::array<std::pair<std::string_view, double>, 8> kUnits = {{{"", 1},
                                                                          {"b", 1},
                                                                          {"kb", 1e3},
                                                                          {"mb", 1e6},
                                                                          {"gb", 1e9},
                                                                          {"kib", 0x1p10},
                                                                          {"mib", 0x1p20},
                                                                          {"gib", 0x1p30}}};
  std::string spelled = ascii_lower(text());
  std::erase(spelled, ' ');
  double count = -1;
  const std::string_view unit =
      std::from_chars(spelled.data(), spelled.data() + spelled.size(), count).ptr;
  for (const auto& [name, bytes] : kUnits) {
    if (name == unit && count >= 0 && count * bytes < 1e18) return std::llround(count * bytes);
  }
  refuse(fmt::format("{} is not a size; write it like 256MiB or 2GB", in_quotes(text_)));
}

size_t Node::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, ascii_lower(text()));
  if (found == names.end()) {
    refuse(fmt::format("{} is not allowed here; {}", in_quotes(text_), suggest(text_, names)));
  }
  return found - names.begin();
}

std::string Node::to_json() const {
  if (is_null()) return "null";
  if (kind_ == Kind::kPlain) {
    const std::string lower = ascii_lower(text_);
    if (lower == "true" || lower == "false") return ascii_lower(text_);
    if (!json::check(text_) && json::View(text_).type() == json::Type::kNumber) return text_;
  }
  if (!is_list() && !is_map()) return json::quote(text_);
  std::string out;
  for (const Node& child : children_) {
    if (!out.empty()) out += ',';
    if (is_map()) out += json::quote(child.key_) + ':';
    out += child.to_json();
  }
  return is_map() ? '{' + out + '}' : '[' + out + ']';
}

}  // namespace ctxvc::yaml
