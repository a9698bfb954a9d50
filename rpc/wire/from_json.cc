#include <kj/encoding.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <unordered_set>
#include <vector>

#include "base/json.h"
#include "base/json_view.h"
#include "base/limits.h"
#include "rpc/wire/json_form.h"
#include "rpc/wire/struct_form.h"

namespace ctxvc::wire {
namespace {

using Kind = capnp::schema::Type;
using Members = std::span<const Member>;
using Spelling = Member::Spelling;
using Struct = capnp::DynamicStruct::Builder;

// How deeply a request can nest a user's value, as in {"set": {"key": {"value": ...}}}.
constexpr size_t kOuterLevelsMax = 3;

// A value and its path in the document. The path is formatted only for an error.
struct Node {
  json::View value;
  const Node* parent = nullptr;
  std::optional<std::string_view> key;
  size_t index = 0;

  std::string path() const {
    if (parent == nullptr) return {};
    const std::string start = parent->path();
    if (!key) return fmt::format("{}[{}]", start, index);
    return fmt::format("{}{}{}", start, start.empty() ? "" : ".", *key);
  }
};

void require(json::View value, json::Type type) {
  if (value.type() != type) {
    refuse("expected {}, but this is {}", json::describe(type), json::describe(value.type()));
  }
}

std::string string_of(json::View value) {
  require(value, json::Type::kString);
  return value.text();
}

template <typename Integer>
Integer integer_of(json::View value) {
  require(value, json::Type::kNumber);
  Integer number = 0;
  std::string_view digits = value.raw();
  if (digits.ends_with(".0")) digits.remove_suffix(2);  // As Python writes a whole float.
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) {
    refuse("expected a whole number from {} to {}", std::numeric_limits<Integer>::min(),
           std::numeric_limits<Integer>::max());
  }
  return number;
}

uint64_t message_id_of(json::View value) {
  const std::string digits = string_of(value);
  if (digits.size() != 2 * sizeof(uint64_t) || !from_hex(digits)) {
    refuse("{} is not a message id, which has 16 hexadecimal digits", in_quotes(digits));
  }
  return std::stoull(digits, nullptr, 16);
}

Duration duration_of(json::View value) {
  if (!value.is_string()) refuse("expected a duration with its unit, like \"90s\" or \"24h\"");
  return parse_duration(value.text());
}

// Converts anything but a struct or a list. A text result points into `storage`. Errors have no
// location, which the caller adds.
capnp::DynamicValue::Reader scalar_of(json::View value, capnp::Type type, Spelling spelling,
                                      std::string& storage) {
  switch (type.which()) {
    case Kind::TEXT:
      storage = spelling == Spelling::kJson ? json::minify(value.raw()) : string_of(value);
      return text(storage);
    case Kind::DATA: {
      const std::string digits = string_of(value);
      const auto bytes = kj::decodeBase64({digits.data(), digits.size()});
      if (bytes.hadErrors) refuse("expected base64");
      storage.assign(bytes.begin(), bytes.end());
      return wire::data(storage);
    }
    case Kind::BOOL:
      require(value, json::Type::kBool);
      return value.is_true();
    case Kind::ENUM:
      return capnp::DynamicEnum(enumerant_named(type.asEnum(), string_of(value)));
    case Kind::FLOAT64:
      require(value, json::Type::kNumber);
      if (const auto number = value.number()) return *number;
      refuse("the number is out of range");
    case Kind::INT32:
      return integer_of<int32_t>(value);
    case Kind::UINT32:
      return integer_of<uint32_t>(value);
    case Kind::INT64:
      if (spelling == Spelling::kTime) return to_wire(parse_time(string_of(value)));
      if (spelling == Spelling::kDuration) return duration_of(value).count();
      return integer_of<int64_t>(value);
    case Kind::UINT64:
      return spelling == Spelling::kHex ? message_id_of(value) : integer_of<uint64_t>(value);
    default:
      refuse("this field has no JSON form");
  }
}

class Reader {
 public:
  Reader(std::string_view document, std::string_view what) : document_(document), what_(what) {}

  void object(const Node& node, Struct message, Members accepted) const {
    for (const json::Member& given : entries_of(node, accepted)) {
      const Node child{given.value, &node, given.key};
      const auto member = std::ranges::find(accepted, given.key, &Member::name);
      if (member == accepted.end()) {
        reject(child, "no such field; " + suggest(given.key, names_of(accepted)));
      }
      const bool holds_json = member->spelling == Spelling::kJson && member->type.isText();
      if (given.value.type() == json::Type::kNull && !holds_json) continue;
      set(child, holder_of(*member, message), *member);
    }
  }

 private:
  void set(const Node& node, Struct holder, const Member& member) const {
    if (member.type.isStruct()) {
      object(node, holder.init(member.field).as<capnp::DynamicStruct>(),
             members_of(member.type.asStruct()));
    } else if (member.keyed) {
      keyed_list(node, holder, member);
    } else if (member.type.isList()) {
      list(node, holder, member);
    } else {
      std::string storage;
      at(node, [&] {
        holder.set(member.field, scalar_of(node.value, member.type, member.spelling, storage));
      });
    }
  }

  void list(const Node& node, Struct holder, const Member& member) const {
    at(node, [&] { require(node.value, json::Type::kArray); });
    const std::vector<json::View> elements = node.value.elements();
    auto built = start_list(node, holder, member.field, elements.size());
    const capnp::Type type = built.getSchema().getElementType();
    std::string storage;
    for (size_t i = 0; i < elements.size(); ++i) {
      const Node child{elements[i], &node, std::nullopt, i};
      if (type.isStruct()) {
        object(child, built[i].as<capnp::DynamicStruct>(), members_of(type.asStruct()));
      } else {
        at(child, [&] { built.set(i, scalar_of(child.value, type, member.spelling, storage)); });
      }
    }
  }

  void keyed_list(const Node& node, Struct holder, const Member& member) const {
    const std::vector<json::Member> entries = entries_of(node, {});
    auto built = start_list(node, holder, member.field, entries.size());
    const Members accepted = members_of(built.getSchema().getStructElementType());
    for (size_t i = 0; i < entries.size(); ++i) {
      auto element = built[i].as<capnp::DynamicStruct>();
      element.set(accepted[0].field, text(entries[i].key));
      object({entries[i].value, &node, entries[i].key}, element, accepted.subspan(1));
    }
  }

  capnp::DynamicList::Builder start_list(const Node& node, Struct message, const Field& field,
                                         size_t size) const {
    if (size > limits::kChangesPerCommitMax) {
      reject(node, fmt::format("this has over {} entries; send them in several requests",
                               limits::kChangesPerCommitMax));
    }
    return message.init(field, size).as<capnp::DynamicList>();
  }

  // Refuses a repeated name, since keeping either value would lose the other.
  std::vector<json::Member> entries_of(const Node& node, Members accepted) const {
    if (!node.value.is_object()) {
      reject(node,
             fmt::format(
                 "expected an object{}, but this is {}",
                 accepted.empty() ? "" : fmt::format(" like {{\"{}\": ...}}", accepted[0].name),
                 json::describe(node.value.type())));
    }
    std::vector<json::Member> members = node.value.members();
    std::unordered_set<std::string_view> seen;
    for (const json::Member& member : members) {
      if (!seen.insert(member.key).second) {
        reject({member.value, &node, member.key}, "this is given twice; keep one");
      }
    }
    return members;
  }

  static std::vector<std::string_view> names_of(Members accepted) {
    std::vector<std::string_view> names(accepted.size());
    std::ranges::transform(accepted, names.begin(), &Member::name);
    return names;
  }

  // Runs `step`, and adds the node's location to any error.
  template <typename Step>
  void at(const Node& node, Step step) const {
    try {
      step();
    } catch (const Error& error) {
      reject(node, error.what());
    }
  }

  [[noreturn]] void reject(const Node& node, std::string_view reason) const {
    const json::Place place = json::locate(document_, node.value.raw().data() - document_.data());
    refuse("{}, line {}, column {}{}: {}", what_, place.line, place.column,
           node.parent == nullptr ? "" : ", at " + in_quotes(node.path()), reason);
  }

  std::string_view document_;
  std::string_view what_;
};

}  // namespace

void from_json(std::string_view document, std::string_view what, Struct message) {
  json::require_valid(document, what, kOuterLevelsMax);
  Reader(document, what).object({json::View(document)}, message, members_of(message.getSchema()));
}

}  // namespace ctxvc::wire
