#include "engine/repository/graph/packing.h"

#include "base/json.h"
#include "engine/repository/history/attachments.h"

namespace ctxvc::graph {
namespace {

using json::Raw;
using json::View;

// A reference to a shorter value would save nothing.
constexpr size_t kSharedBytesMin = 64;

bool mentions(View value, std::string_view text) { return value.raw().find(text) != text.npos; }

// A list of messages is {"$": "ms", "v": [...]}. A saver may give a number for a stored one.
bool has_tag(View value, std::string_view tag) { return value["$"].text() == tag; }

}  // namespace

ValueId number_in(View number) {
  return ValueId{static_cast<uint64_t>(std::clamp(number.number().value_or(0), 0., 9e15))};
}

ValueId message_meant(Context& context, View number) {
  const ValueId id = number_in(number);
  const bool exists = context.values().is_loaded(id) || context.values().stored(id);
  const ValuePtr value = exists ? context.values().get(id) : nullptr;
  if (!value || value->kind != Value::Kind::kText ||
      !(value->gone() || (value->bytes.starts_with('{') && !json::check(value->bytes))))
    refuse("{} is not the number of a message; load the checkpoint again", number.raw());
  return id;
}

std::string Packer::pack_messages(View list) {
  const std::vector<View> given = list.elements();
  auto next = given.begin();
  size_t shared = 0;
  for (const auto& [key, message] : state_.messages()) {
    if (next == given.end()) break;
    if (next->is_object() ? next->raw() == context_.values().text(message.value)
                          : number_in(*next) == message.value) {
      ++next;
    } else if (context_.values().readable(message.value)) {
      break;
    }
    ++shared;
  }
  json::Array rest;
  for (; next != given.end(); ++next) {
    if (next->is_object()) {
      rest.add(Raw{next->raw()});
    } else if (const ValuePtr value = context_.values().readable(message_meant(context_, *next))) {
      rest.add(Raw{as_it_came(context_, value)->bytes});
    }
  }
  lifted_.add(shared);
  return json::Object().add("$", "ms").add("$s", 0).add("v", rest).json();
}

std::string Packer::pack_write(std::string_view channel, View value) {
  if (!is_trigger(channel) || value.raw() == "null") return pack(channel, value);
  lifted_.add(Raw{value.raw()});
  return R"({"$":"v","$s":0})";
}

std::string Packer::pack(std::string_view channel, View value) {
  if (const Fact* fact = value.raw().size() >= kSharedBytesMin ? state_.fact(channel) : nullptr;
      fact != nullptr && context_.values().text(fact->value) == value.raw()) {
    lifted_.add(channel);
    return R"({"$":"f","$s":0})";
  }
  const bool has_parts = mentions(value, R"("$s")") || mentions(value, R"("ms")");
  if (value.is_array() && has_parts) {
    json::Array result;
    for (const View each : value.elements()) result.add(Raw{pack("", each)});
    return result.json();
  }
  // The members of a run's input are channels.
  if (!value.is_object() || !(has_parts || channel == "__start__")) return std::string(value.raw());
  if (has_tag(value, "ms")) return pack_messages(value["v"]);
  json::Object result;
  const bool is_tagged = static_cast<bool>(value["$"]);
  for (const auto& [key, member] : value.members()) {
    if (is_tagged && key == "$s") {
      lifted_.add(Raw{member.raw()});
      result.add(key, 0);
    } else {
      result.add(key, Raw{pack(key, member)});
    }
  }
  return result.json();
}

std::string Unpacker::unpack(View value) {
  if (!mentions(value, R"("$s")") || value.is_string()) return std::string(value.raw());
  Values& values = context_.values();
  if (value.is_array()) {
    json::Array result;
    for (const View each : value.elements()) result.add(Raw{unpack(each)});
    return result.json();
  }
  if (has_tag(value, "v")) return std::string(next_lifted().raw());
  if (has_tag(value, "f")) {
    const Fact* fact = context_.version(commit_)->state.fact(next_lifted().text());
    const ValuePtr stored = fact != nullptr ? values.readable(fact->value) : nullptr;
    return stored ? stored->bytes : "null";
  }
  if (has_tag(value, "ms")) {
    json::Array all;
    double count = next_lifted().number().value_or(0);
    const VersionPtr version = count > 0 ? context_.version(commit_) : nullptr;
    for (const auto& [key, message] : version ? version->state.messages() : State::Messages()) {
      if (count-- <= 0) break;
      if (const ValuePtr stored = values.readable(message.value))
        all.add(Raw{as_it_came(context_, stored)->bytes});
    }
    for (const View each : value["v"].elements()) all.add(Raw{each.raw()});
    return json::Object().add("$", "ms").add("v", all).json();
  }
  json::Object result;
  const bool is_tagged = static_cast<bool>(value["$"]);
  for (const auto& [key, member] : value.members())
    result.add(key,
               Raw{is_tagged && key == "$s" ? std::string(next_lifted().raw()) : unpack(member)});
  return result.json();
}

}  // namespace ctxvc::graph
