#include <kj/encoding.h>

#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "base/json.h"
#include "rpc/wire/json_form.h"
#include "rpc/wire/struct_form.h"

namespace ctxvc::wire {
namespace {

using Holder = Slot::Holder;
using Pages = std::span<const Holder>;
using Members = std::span<const Member>;
using Spelling = Member::Spelling;

// Empty for a number that is newer than this program's schema.
std::string_view enumerant_name(const Member& member, uint64_t number) {
  return number < member.enumerants.size() ? std::string_view(member.enumerants[number]) : "";
}

// The struct that has the member's field, if the member is to appear.
std::optional<Holder> holder_if_present(const Member& member, Holder holder) {
  for (const Slot& slot : member.flat_slots) {
    if (!slot.is_set(holder)) return std::nullopt;
    holder = slot.pointer(holder).getAs<capnp::AnyStruct>();
  }
  if (!member.slot.is_set(holder)) return std::nullopt;
  if (member.type.isEnum()) {
    const std::string_view name = enumerant_name(member, member.slot.bits(holder));
    if (name.empty() || name == kUnset) return std::nullopt;
  }
  return member.omits_zero && member.slot.is_zero(holder) ? std::nullopt : std::optional(holder);
}

class Writer {
 public:
  // Reserves the output up front to avoid copies. JSON is about as large as its source messages.
  explicit Writer(std::span<const capnp::DynamicStruct::Reader> messages) {
    size_t bytes = 0;
    for (const auto& message : messages)
      bytes += message.totalSize().wordCount * sizeof(capnp::word);
    out_.reserve(bytes + bytes / 4);
  }

  // `except` names a member to leave out.
  void object(Members members, Pages pages, std::string_view except = {}) {
    out_ += '{';
    for (const Member& member : members) {
      if (member.name == except) continue;
      if (member.type.isList()) {
        list(pages, member);
      } else if (member.type.isData()) {
        joined_data(pages, member);
      } else if (member.type.isStruct()) {
        nested(pages, member);
      } else if (const auto holder = holder_if_present(member, pages.front())) {
        key(member);
        scalar(member, member.type, member.slot, *holder);
      }
    }
    out_ += '}';
  }

  std::string take() { return std::move(out_); }

 private:
  void joined_data(Pages pages, const Member& member) {
    if (!holder_if_present(member, pages.front())) return;
    std::string bytes;
    for (const Holder& page : pages) {
      if (const auto holder = holder_if_present(member, page)) {
        bytes += bytes_of(member.slot.pointer(*holder).getAs<capnp::Data>());
      }
    }
    key(member);
    out_.append("\"").append(kj::encodeBase64(wire::data(bytes)).cStr()).append("\"");
  }

  void nested(Pages pages, const Member& member) {
    std::vector<Holder> parts;
    for (const Holder& page : pages) {
      if (const auto holder = holder_if_present(member, page)) {
        parts.push_back(member.slot.pointer(*holder).getAs<capnp::AnyStruct>());
      }
    }
    if (parts.empty()) return;
    key(member);
    object(members_of(member.type.asStruct()), parts);
  }

  void list(Pages pages, const Member& member) {
    bool is_open = false;
    for (const Holder& page : pages) {
      const auto holder = holder_if_present(member, page);
      if (!holder) continue;
      if (!std::exchange(is_open, true)) {
        key(member);
        out_ += member.keyed ? '{' : '[';
      }
      elements(member, member.slot.pointer(*holder).getAs<capnp::AnyList>());
    }
    if (is_open) out_ += member.keyed ? '}' : ']';
  }

  void elements(const Member& member, capnp::AnyList::Reader list) {
    const capnp::Type type = member.type.asList().getElementType();
    const Slot slot = Slot::first(type);
    const Members members = type.isStruct() ? Members(members_of(type.asStruct())) : Members();
    for (const Holder element : list.as<capnp::List<capnp::AnyStruct>>()) {
      separate();
      if (member.keyed) {
        json::append_quoted(out_, text_at(members.front().slot, element));
        out_ += ':';
        object(members.subspan(1), {&element, 1});
      } else if (type.isStruct()) {
        object(members, {&element, 1});
      } else {
        scalar(member, type, slot, element);
      }
    }
  }

  static std::string_view text_at(const Slot& slot, Holder holder) {
    return view(slot.pointer(holder).getAs<capnp::Text>());
  }

  void scalar(const Member& member, capnp::Type type, const Slot& slot, Holder holder) {
    using Type = capnp::schema::Type;
    switch (type.which()) {
      case Type::BOOL:
        out_ += slot.bits(holder) != 0 ? "true" : "false";
        return;
      case Type::INT32:
        return signed_number(static_cast<int32_t>(slot.bits(holder)), member.spelling);
      case Type::INT64:
        return signed_number(static_cast<int64_t>(slot.bits(holder)), member.spelling);
      case Type::UINT16:
      case Type::UINT32:
      case Type::UINT64:
        out_ += member.spelling == Spelling::kHex ? fmt::format("\"{:016x}\"", slot.bits(holder))
                                                  : std::to_string(slot.bits(holder));
        return;
      case Type::FLOAT64: {
        const auto number = std::bit_cast<double>(slot.bits(holder));
        out_ += std::isfinite(number) ? fmt::format("{}", number) : "null";
        return;
      }
      case Type::TEXT:
        return string(text_at(slot, holder), member.spelling);
      case Type::ENUM:
        return json::append_quoted(out_, enumerant_name(member, slot.bits(holder)));
      default:
        fail(ErrorCode::kFailed, "the field {} has no JSON form", member.name);
    }
  }

  void signed_number(int64_t number, Spelling spelling) {
    if (spelling == Spelling::kTime) {
      json::append_quoted(out_, format_time(Time(Duration(number))));
    } else if (spelling == Spelling::kDuration) {
      json::append_quoted(out_, format_duration(Duration(number)));
    } else {
      out_ += std::to_string(number);
    }
  }

  void string(std::string_view text, Spelling spelling) {
    if (spelling != Spelling::kJson) return json::append_quoted(out_, text);
    out_ += text.empty() ? "null" : text;
  }

  // A name from the schema has nothing to escape.
  void key(const Member& member) {
    separate();
    out_ += '"';
    out_.append(member.name).append("\":");
  }

  // Adds a comma unless an object or list has just opened. No value ends with an opening bracket.
  void separate() {
    if (out_.back() != '{' && out_.back() != '[') out_ += ',';
  }

  std::string out_;
};

}  // namespace

std::string to_json(capnp::DynamicStruct::Reader message) {
  Writer writer({&message, 1});
  const Holder holder = message;
  writer.object(members_of(message.getSchema()), {&holder, 1});
  return writer.take();
}

std::string to_json(std::span<const capnp::DynamicStruct::Reader> pages) {
  if (pages.empty()) return "{}";
  Writer writer(pages);
  std::vector<Holder> holders;
  for (const auto& page : pages) holders.push_back(page.as<capnp::AnyStruct>());
  writer.object(members_of(pages.front().getSchema()), holders, "next");
  return writer.take();
}

}  // namespace ctxvc::wire
