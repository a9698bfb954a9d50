#include "rpc/gateway/openapi.h"

#include <capnp/serialize.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "rpc/wire/struct_form.h"
#include "schemas/compiled.capnp.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {
namespace {

using json::quote;
using wire::Member;
using Parts = std::vector<std::string>;

std::string object_of(const Parts& members) {
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

// A comment of the schema, with the `camelCase` names in it as JSON spells them.
std::string in_json_terms(std::string_view comment) {
  std::string text;
  for (bool is_code = false; !comment.empty(); is_code = !is_code) {
    const std::string_view run =
        comment.substr(0, std::min(comment.find('`'), comment.size() - 1) + 1);
    const bool is_name = is_code && run[0] >= 'a' && run.find_first_of(": @-") == std::string::npos;
    text += is_name ? wire::snake_case(run) : run;
    comment.remove_prefix(run.size());
  }
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

// The comments of the schema, which the compiler leaves out of the generated classes.
class Comments {
 public:
  Comments() : message_(words_of(*wire::COMPILED_SCHEMA)) {
    for (const auto node :
         message_.getRoot<capnp::schema::CodeGeneratorRequest>().getSourceInfo()) {
      nodes_[node.getId()] = node;
    }
  }

  std::string of(uint64_t node) const {
    return in_json_terms(wire::view(nodes_.at(node).getDocComment()));
  }
  std::string of(capnp::Schema node, unsigned member) const {
    const auto members = nodes_.at(node.getProto().getId()).getMembers();
    return member < members.size() ? in_json_terms(wire::view(members[member].getDocComment()))
                                   : "";
  }

 private:
  static kj::ArrayPtr<const capnp::word> words_of(capnp::Data::Reader bytes) {
    return {reinterpret_cast<const capnp::word*>(bytes.begin()),
            bytes.size() / sizeof(capnp::word)};
  }

  capnp::FlatArrayMessageReader message_;
  std::map<uint64_t, capnp::schema::Node::SourceInfo::Reader> nodes_;
};

void describe(Parts& schema, const std::string& description) {
  if (!description.empty()) schema.push_back(R"("description":)" + quote(description));
}

std::string content_of(const std::string& schema) {
  return fmt::format(R"("content":{{"application/json":{{"schema":{{{}}}}}}})", schema);
}

bool has_unset(capnp::EnumSchema schema) {
  return wire::json_name(schema.getEnumerants()[0]) == wire::kUnset;
}

bool is_always_printed(const Member& member) {
  if (member.omits_zero || member.group || !member.flat.empty()) return false;
  if (member.type.isEnum()) return !has_unset(member.type.asEnum());
  return !member.type.isText() && !member.type.isData() && !member.type.isList() &&
         !member.type.isStruct();
}

class Document {
 public:
  std::string write(std::span<const wire::Operation> operations) {
    Parts paths = {R"("/healthz":{"get":{"operationId":"healthz","security":[],"responses":{"200":)"
                   R"({"description":"The daemon serves."}}}})",
                   R"("/readyz":{"get":{"operationId":"readyz","security":[],"responses":{"200":)"
                   R"({"description":"It takes writes."},"503":{"description":"It doesn't."}}}})",
                   R"("/metrics":{"get":{"operationId":"metrics","responses":{"200":)"
                   R"({"description":"In Prometheus's text format."}}}})"};
    for (const wire::Operation& operation : operations) {
      Parts methods = {R"("post":)" + post(operation)};
      if (operation.name == "watch") methods.push_back(R"("get":)" + event_stream(operation));
      paths.push_back(fmt::format(R"("/v1/{}":{})", operation.name, object_of(methods)));
    }
    const std::string responses = fmt::format(
        R"({{"Conflict":{{"description":"The write met another, and took no effect.",{}}},)"
        R"("Failure":{{"description":"The call failed.",{}}}}})",
        content_of(reference(capnp::Schema::from<wire::Conflict>(), Side::kAnswer)),
        content_of(
            fmt::format(R"("type":"object","required":["error"],"properties":{{"error":{{{}}}}})",
                        reference(capnp::Schema::from<wire::Failure>(), Side::kAnswer))));
    Parts schemas;
    for (const auto& [name, schema] : components_) schemas.push_back(quote(name) + ":" + schema);
    const uint64_t file = capnp::Schema::from<wire::Store>().getProto().getScopeId();
    return fmt::format(
        R"({{"openapi":"3.1.0","info":{{"title":"ctxvc","version":"{}","description":{}}},)"
        R"("security":[{{"token":[]}},{{}}],"paths":{},"components":{{"schemas":{},"responses":{},)"
        R"("securitySchemes":{{"token":{{"type":"http","scheme":"bearer","description":)"
        R"("Needed over TCP, and not on the Unix socket."}}}}}}}})",
        CTXVC_VERSION, quote(comments_.of(file)), object_of(paths), object_of(schemas), responses);
  }

 private:
  // A request may have no other members. An answer may gain some in a later version.
  enum class Side { kRequest, kAnswer };

  std::string post(const wire::Operation& operation) {
    const auto method = operation.method;
    const auto result = method.getResultType().getFieldByName("ok").getType().asStruct();
    Parts parts = {R"("operationId":)" + quote(wire::json_name(method))};
    describe(parts, comments_.of(method.getContainingInterface(), method.getIndex()));
    parts.push_back(fmt::format(R"("requestBody":{{{}}})",
                                content_of(reference(method.getParamType(), Side::kRequest))));
    parts.push_back(
        fmt::format(R"("responses":{{"200":{{"description":"Done.",{}}},{})"
                    R"("default":{{"$ref":"#/components/responses/Failure"}}}})",
                    content_of(reference(result, Side::kAnswer)),
                    operation.power > wire::Power::READ && operation.power < wire::Power::STORE
                        ? R"("409":{"$ref":"#/components/responses/Conflict"},)"
                        : ""));
    return object_of(parts);
  }

  std::string event_stream(const wire::Operation& watch) {
    Parts parameters = {R"({"name":"Last-Event-ID","in":"header","schema":{"type":"string"}})"};
    for (const Member& member : wire::members_of(watch.method.getParamType())) {
      if (member.name == "wait") continue;
      parameters.push_back(fmt::format(R"({{"name":"{}","in":"query","schema":{}}})", member.name,
                                       property(member, Side::kRequest)));
    }
    return fmt::format(
        R"({{"operationId":"watch_events","parameters":[{}],"responses":{{"200":{{"description":)"
        R"("Server-sent events. The data of each is an EventsEvent, and its id a cursor.",)"
        R"("content":{{"text/event-stream":{{"schema":{{"type":"string"}}}}}}}},)"
        R"("default":{{"$ref":"#/components/responses/Failure"}}}}}})",
        fmt::join(parameters, ","));
  }

  // Defines the struct among the components. An element of a keyed list lacks its key.
  std::string reference(capnp::StructSchema schema, Side side, bool keyed = false) {
    const std::string_view declared = wire::view(schema.getProto().getDisplayName());
    std::string name =
        (keyed ? "Keyed" : "") + std::string(declared.substr(declared.find(':') + 1));
    std::erase(name, '.');
    if (components_.try_emplace(name).second) components_[name] = definition(schema, side, keyed);
    return fmt::format(R"("$ref":"#/components/schemas/{}")", name);
  }

  std::string definition(capnp::StructSchema schema, Side side, bool keyed) {
    Parts properties;
    Parts required;
    for (const Member& member : std::span(wire::members_of(schema)).subspan(keyed ? 1 : 0)) {
      properties.push_back(quote(member.name) + ":" + property(member, side));
      if (is_always_printed(member)) required.push_back(quote(member.name));
    }
    Parts parts = {R"("type":"object")", R"("properties":)" + object_of(properties)};
    describe(parts, comments_.of(schema.getProto().getId()));
    parts.push_back(side == Side::kRequest
                        ? R"("additionalProperties":false)"
                        : fmt::format(R"("required":[{}])", fmt::join(required, ",")));
    return object_of(parts);
  }

  std::string property(const Member& member, Side side) {
    Parts parts = shape(member.type, member, side);
    std::string description =
        comments_.of(member.field.getContainingStruct(), member.field.getIndex());
    if (member.type.isEnum()) {
      for (const auto choice : member.type.asEnum().getEnumerants()) {
        const std::string meaning = comments_.of(member.type.asEnum(), choice.getIndex());
        if (meaning.empty()) continue;
        const std::string name = wire::json_name(choice);
        description += fmt::format("{}- {}: {}", description.empty() ? "" : "\n",
                                   name == wire::kUnset ? "If absent" : "`" + name + "`", meaning);
      }
    }
    describe(parts, description);
    return object_of(parts);
  }

  // The keywords that say what a value of `type` looks like in this member.
  Parts shape(capnp::Type type, const Member& member, Side side) {
    if (type.isStruct()) return {reference(type.asStruct(), side, member.keyed)};
    if (type.isList()) {
      return {(member.keyed ? R"("type":"object","additionalProperties":)"
                            : R"("type":"array","items":)") +
              object_of(shape(type.asList().getElementType(), member, side))};
    }
    if (type.isEnum()) {
      Parts choices;
      for (const auto choice : type.asEnum().getEnumerants()) {
        if (wire::json_name(choice) != wire::kUnset)
          choices.push_back(quote(wire::json_name(choice)));
      }
      return {fmt::format(R"("type":"string","enum":[{}])", fmt::join(choices, ","))};
    }
    switch (member.spelling) {
      case Member::Spelling::kJson:
        return {};
      case Member::Spelling::kTime:
        return {R"("type":"string","format":"date-time")"};
      case Member::Spelling::kDuration:
        return {R"("type":"string","examples":["90s","24h"])"};
      case Member::Spelling::kHex:
        return {R"("type":"string","pattern":"^[0-9a-fA-F]{16}$")"};
      case Member::Spelling::kPlain:
        break;
    }
    if (type.isText()) return {R"("type":"string")"};
    if (type.isData()) return {R"("type":"string","contentEncoding":"base64")"};
    if (type.isBool()) return {R"("type":"boolean")"};
    if (type.isFloat64()) return {R"("type":"number")"};
    if (type.isUInt32() || type.isUInt64()) return {R"("type":"integer","minimum":0)"};
    if (type.isInt32() || type.isInt64()) return {R"("type":"integer")"};
    fail(ErrorCode::kFailed, "the field {} has no JSON form", member.name);
  }

  Comments comments_;
  std::map<std::string, std::string> components_;
};

}  // namespace

std::string openapi_document(std::span<const wire::Operation> operations) {
  return Document().write(operations);
}

}  // namespace ctxvc::gateway
