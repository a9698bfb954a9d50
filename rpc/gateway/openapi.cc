#include "rpc/gateway/openapi.h"

#include <capnp/serialize.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "rpc/wire/struct_form.h"
#include "schemas/compiled.capnp.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {
namespace {

using json::Array;
using json::Object;
using wire::Member;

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

Object typed(std::string_view type) { return Object().add("type", type); }

Object body_with(const Object& schema, std::string_view description = {},
                 std::string_view media_type = "application/json") {
  return Object()
      .add_if_any("description", description)
      .add("content", Object().add(media_type, Object().add("schema", schema)));
}

Object described(std::string_view description) { return Object().add("description", description); }

Object shared_response(const std::string& name) {
  return Object().add("$ref", "#/components/responses/" + name);
}

// What a client needs in order to fill in a request, and to decide whether it may be sent again.
Object traits_of(const wire::Operation& operation) {
  constexpr std::array kEffects = {"once", "read", "idempotent", "keyed"};
  return Object()
      .add("effect", kEffects.at(static_cast<size_t>(operation.effect)))
      .add_if_any("reads_without", operation.reads_without)
      .add_if_any("reads_with", operation.reads_with)
      .add_if_any("ambient", operation.ambient_member())
      .add_if_any("author",
                  operation.effect != wire::Effect::READ && operation.member("author") != nullptr)
      .add_if_any("slow", operation.is_slow);
}

// The paths that are not operations of the schema.
Object probe_paths() {
  const auto get = [](std::string_view name, bool is_public, const Object& responses) {
    Object operation = Object().add("operationId", name);
    if (is_public) operation.add("security", Array());
    return Object().add("get", operation.add("responses", responses));
  };
  return Object()
      .add("/healthz", get("healthz", true, Object().add("200", described("The daemon serves."))))
      .add("/readyz", get("readyz", true,
                          Object()
                              .add("200", described("It takes writes."))
                              .add("503", described("It doesn't."))))
      .add("/metrics",
           get("metrics", false, Object().add("200", described("In Prometheus's text format."))));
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
    Object paths = probe_paths();
    for (const wire::Operation& operation : operations) {
      Object methods = Object().add("post", post(operation));
      if (operation.name == "watch") methods.add("get", event_stream(operation));
      paths.add("/v1/" + operation.name, methods);
    }
    const Object failure =
        typed("object")
            .add("required", Array().add("error"))
            .add("properties", Object().add("error", reference(capnp::Schema::from<wire::Failure>(),
                                                               Side::kAnswer)));
    Object responses;
    responses.add("Conflict",
                  body_with(reference(capnp::Schema::from<wire::Conflict>(), Side::kAnswer),
                            "The write met another, and took no effect."));
    responses.add("Failure", body_with(failure, "The call failed."));
    Object schemas;
    for (const auto& [name, schema] : components_) schemas.add(name, schema);
    const Object token = typed("http")
                             .add("scheme", "bearer")
                             .add("description", "Needed over TCP, and not on the Unix socket.");

    const uint64_t file = capnp::Schema::from<wire::Store>().getProto().getScopeId();
    return Object()
        .add("openapi", "3.1.0")
        .add("info", Object()
                         .add("title", "ctxvc")
                         .add("version", CTXVC_VERSION)
                         .add("description", comments_.of(file)))
        .add("security", Array().add(Object().add("token", Array())).add(Object()))
        .add("paths", paths)
        .add("components", Object()
                               .add("schemas", schemas)
                               .add("responses", responses)
                               .add("securitySchemes", Object().add("token", token)))
        .json();
  }

 private:
  // A request may have no other members. An answer may gain some in a later version.
  enum class Side { kRequest, kAnswer };

  Object post(const wire::Operation& operation) {
    const auto method = operation.method;
    const auto result = method.getResultType().getFieldByName("ok").getType().asStruct();
    Object responses = Object().add("200", body_with(reference(result, Side::kAnswer), "Done."));
    if (operation.power > wire::Power::READ && operation.power < wire::Power::STORE)
      responses.add("409", shared_response("Conflict"));
    return Object()
        .add("operationId", wire::snake_case(wire::view(method.getProto().getName())))
        .add_if_any("description", comments_.of(method.getContainingInterface(), method.getIndex()))
        .add("x-ctxvc", traits_of(operation))
        .add("requestBody", body_with(reference(method.getParamType(), Side::kRequest)))
        .add("responses", responses.add("default", shared_response("Failure")));
  }

  Object event_stream(const wire::Operation& watch) {
    const auto parameter = [](std::string_view name, std::string_view place, const Object& schema) {
      return Object().add("name", name).add("in", place).add("schema", schema);
    };
    Array parameters = Array().add(parameter("Last-Event-ID", "header", typed("string")));
    for (const Member& member : wire::members_of(watch.method.getParamType())) {
      if (member.name != "wait")
        parameters.add(parameter(member.name, "query", property(member, Side::kRequest)));
    }
    const Object events =
        body_with(typed("string"),
                  "Server-sent events. The data of each is an EventsEvent, and its id a cursor.",
                  "text/event-stream");
    return Object()
        .add("operationId", "watch_events")
        .add("parameters", parameters)
        .add("responses", Object().add("200", events).add("default", shared_response("Failure")));
  }

  // Defines the struct among the components. An element of a keyed list lacks its key.
  Object reference(capnp::StructSchema schema, Side side, bool keyed = false) {
    const std::string_view declared = wire::view(schema.getProto().getDisplayName());
    std::string name =
        (keyed ? "Keyed" : "") + std::string(declared.substr(declared.find(':') + 1));
    std::erase(name, '.');
    if (components_.try_emplace(name).second) components_[name] = definition(schema, side, keyed);
    return Object().add("$ref", "#/components/schemas/" + name);
  }

  Object definition(capnp::StructSchema schema, Side side, bool keyed) {
    Object properties;
    Array required;
    for (const Member& member : std::span(wire::members_of(schema)).subspan(keyed ? 1 : 0)) {
      properties.add(member.name, property(member, side));
      if (is_always_printed(member)) required.add(member.name);
    }
    Object out = typed("object")
                     .add("properties", properties)
                     .add_if_any("description", comments_.of(schema.getProto().getId()));
    return side == Side::kRequest ? out.add("additionalProperties", false)
                                  : out.add("required", required);
  }

  Object property(const Member& member, Side side) {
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
    return shape(member.type, member, side).add_if_any("description", description);
  }

  // The keywords that say what a value of `type` looks like in this member.
  Object shape(capnp::Type type, const Member& member, Side side) {
    if (type.isStruct()) return reference(type.asStruct(), side, member.keyed);
    if (type.isList()) {
      const Object element = shape(type.asList().getElementType(), member, side);
      return member.keyed ? typed("object").add("additionalProperties", element)
                          : typed("array").add("items", element);
    }
    if (type.isEnum()) {
      Array choices;
      for (const auto choice : type.asEnum().getEnumerants()) {
        if (wire::json_name(choice) != wire::kUnset) choices.add(wire::json_name(choice));
      }
      return typed("string").add("enum", choices);
    }
    switch (member.spelling) {
      case Member::Spelling::kJson:
        return {};
      case Member::Spelling::kTime:
        return typed("string").add("format", "date-time");
      case Member::Spelling::kDuration:
        return typed("string").add("examples", Array().add("90s").add("24h"));
      case Member::Spelling::kHex:
        return typed("string").add("pattern", "^[0-9a-fA-F]{16}$");
      case Member::Spelling::kPlain:
        break;
    }
    if (type.isText()) return typed("string");
    if (type.isData()) return typed("string").add("contentEncoding", "base64");
    if (type.isBool()) return typed("boolean");
    if (type.isFloat64()) return typed("number");
    if (type.isUInt32() || type.isUInt64()) return typed("integer").add("minimum", 0);
    if (type.isInt32() || type.isInt64()) return typed("integer");
    fail(ErrorCode::kFailed, "the field {} has no JSON form", member.name);
  }

  Comments comments_;
  std::map<std::string, Object> components_;
};

}  // namespace

std::string openapi_document(std::span<const wire::Operation> operations) {
  return Document().write(operations);
}

}  // namespace ctxvc::gateway
