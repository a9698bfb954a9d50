#include "rpc/gateway/gateway.h"

#include <algorithm>
#include <utility>

#include "base/json_writer.h"
#include "base/limits.h"
#include "rpc/gateway/access.h"
#include "rpc/gateway/openapi.h"
#include "rpc/wire/error_code.h"
#include "rpc/wire/json_form.h"
#include "rpc/wire/text.h"

namespace ctxvc::gateway {
namespace {

constexpr size_t kJoinedBytesMax = 128 * limits::kMiB;
// Parsing or printing more than this would hold up the loop for a noticeable time.
constexpr size_t kQuickBytesMax = 256 * 1024;
constexpr size_t kWorkersMax = 4;

capnp::DynamicStruct::Reader member(capnp::DynamicStruct::Reader outcome, kj::StringPtr name) {
  return outcome.get(name).as<capnp::DynamicStruct>();
}

// MCP has a path and a framing of its own.
std::vector<wire::Operation> operations_with_json() {
  std::vector<wire::Operation> operations = wire::list_operations();
  std::erase_if(operations, [](const wire::Operation& each) { return each.name == "mcp"; });
  return operations;
}

void fill(Request& request, const std::optional<Grant>& grant, const wire::Operation& operation,
          std::string_view json) {
  wire::from_json(json.empty() ? "{}" : without_bom(json), "the request", request);
  if (grant) apply_grant(*grant, operation, request);
}

// Runs `work`, and returns the answer for its failure, if it has one.
template <typename Work>
std::optional<Answer> failure_of(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return Answer::of(error);
  } catch (...) {
    return Answer::of(Error(ErrorCode::kFailed, "internal error: the JSON could not be converted"));
  }
}

std::string error_json(capnp::DynamicStruct::Reader failure) {
  return json::Object().add("error", json::Raw{wire::to_json(failure)}).json();
}

bool has_field(capnp::StructSchema schema, kj::StringPtr name) {
  return schema.findFieldByName(name) != nullptr;
}

Answer answer_for(const kj::Exception& exception, bool only_reads) {
  if (exception.getType() == kj::Exception::Type::OVERLOADED)
    return Answer::of(wire::no_room_error(only_reads));
  return Answer::of(
      Error(ErrorCode::kFailed,
            exception.getType() == kj::Exception::Type::UNIMPLEMENTED
                ? "this daemon doesn't have that operation"
                : fmt::format("internal error: {}", exception.getDescription().cStr())));
}

}  // namespace

Answer Answer::of(const Error& error) {
  capnp::MallocMessageBuilder message;
  auto failure = message.initRoot<wire::Failure>();
  failure.setCode(wire::to_wire(error.code()));
  failure.setMessage(error.what());
  return {error_json(failure.asReader()), false, error.code()};
}

Answer Answer::of(capnp::DynamicStruct::Reader outcome) {
  if (outcome.has("ok")) return {wire::to_json(member(outcome, "ok"))};
  if (outcome.has("conflict")) return {wire::to_json(member(outcome, "conflict")), true};
  const auto failure = member(outcome, "failure");
  return {error_json(failure), false, wire::from_wire(failure.as<wire::Failure>().getCode())};
}

struct Gateway::Call {
  const wire::Operation& operation;
  CallerId caller;
  TraceId trace;
  Request request;
  MemoryCharge answer_charge;
  std::vector<Response> pages;
  size_t answer_bytes = 0;
  bool only_reads = false;
  bool joins = false;
  std::optional<Answer> answer;
};

Gateway::Gateway(capnp::Capability::Client store, MemoryBudget& budget, OpenStore open_store)
    : store_(store.castAs<capnp::DynamicCapability>(capnp::Schema::from<wire::Store>())),
      budget_(budget),
      open_store_(std::move(open_store)),
      operations_(operations_with_json()),
      calls_(*this),
      workers_(kWorkersMax) {}

const std::string& Gateway::openapi() {
  if (openapi_.empty()) openapi_ = openapi_document(operations_);
  return openapi_;
}

const wire::Operation& Gateway::operation(std::string_view name) const {
  const auto found = std::ranges::find(operations_, name, &wire::Operation::name);
  if (found != operations_.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(operations_.size());
  for (const wire::Operation& each : operations_) names.push_back(each.name);
  fail(ErrorCode::kNotFound, "there is no operation {}; {}", in_quotes(name), suggest(name, names));
}

Request Gateway::new_request(const wire::Operation& operation, const CallerId& caller,
                             const TraceId& trace) {
  if (!open_store_ || (caller.is_operator() && trace.empty()))
    return store_.newRequest(operation.method);
  return open_store_(caller, trace)
      .castAs<capnp::DynamicCapability>(store_.getSchema())
      .newRequest(operation.method);
}

Request Gateway::prepare(const std::optional<Grant>& grant, const wire::Operation& operation,
                         std::string_view json, const TraceId& trace) {
  Request request = new_request(operation, caller_of(grant), trace);
  fill(request, grant, operation, json);
  return request;
}

kj::Promise<Answer> Gateway::call(const std::optional<Grant>& grant, std::string_view name,
                                  std::string_view json, const TraceId& trace) {
  const wire::Operation* called = nullptr;
  if (auto failure = failure_of([&] { called = &operation(name); })) return std::move(*failure);
  auto owned =
      kj::heap<Call>(Call{*called, caller_of(grant), trace,
                          new_request(*called, caller_of(grant), trace), MemoryCharge(budget_)});
  Call& call = *owned;
  const auto parse = [&call](const std::optional<Grant>& of, std::string_view text) {
    call.answer = failure_of([&] { fill(call.request, of, call.operation, text); });
    call.only_reads = call.operation.only_reads(call.request);
    call.joins = has_field(call.request.getSchema(), "page") && !call.request.has("page");
  };
  kj::Promise<void> parsed = kj::READY_NOW;
  if (json.size() <= kQuickBytesMax) {
    parse(grant, json);
  } else {
    parsed =
        workers_.run([parse, grant, text = std::string(json)] { parse(grant, text); }, call.caller);
  }
  auto [answered, fulfiller] = kj::newPromiseAndFulfiller<Answer>();
  calls_.add(
      parsed.then([this, &call] { return call.answer ? std::move(*call.answer) : send(call); })
          .catch_([&call](kj::Exception&& cause) { return answer_for(cause, call.only_reads); })
          .then([caller = kj::mv(fulfiller)](Answer answer) mutable {
            caller->fulfill(std::move(answer));
          })
          .attach(kj::mv(owned)));
  return kj::mv(answered);
}

kj::Promise<Answer> Gateway::send(Call& call) {
  Request request = kj::mv(call.request);
  if (call.joins) {
    // A request is gone once it is sent, and the next page needs the same one.
    call.request = new_request(call.operation, call.caller, call.trace);
    for (const auto field : request.getSchema().getFields()) {
      if (request.has(field)) call.request.set(field, request.asReader().get(field));
    }
  }
  return request.send().then([this, &call](Response&& outcome) -> kj::Promise<Answer> {
    call.answer_bytes += outcome.totalSize().wordCount * sizeof(capnp::word);
    // The service has found room for this page. Printing makes a second copy.
    call.answer_charge.force(2 * call.answer_bytes);
    const Response& last = call.pages.emplace_back(kj::mv(outcome));
    call.joins = call.joins && last.has("ok");
    if (!call.joins) return print(call);
    const auto page = member(last, "ok");
    if (!has_field(page.getSchema(), "next") || !page.has("next")) return print(call);
    if (call.answer_bytes > kJoinedBytesMax) {
      return Answer::of(
          Error(ErrorCode::kInvalid,
                R"(the answer is over 128 MiB; ask with "page": "", and follow `next`)"));
    }
    call.request.set("page", page.get("next"));
    return send(call);
  });
}

kj::Promise<Answer> Gateway::print(Call& call) {
  auto work = [&call] {
    auto failure = failure_of([&] {
      std::vector<capnp::DynamicStruct::Reader> pages;
      if (call.joins) {
        for (const Response& each : call.pages) pages.push_back(member(each, "ok"));
      }
      call.answer = call.joins ? Answer{wire::to_json(pages)} : Answer::of(call.pages.back());
    });
    if (failure) call.answer = std::move(failure);
  };
  if (call.answer_bytes > kQuickBytesMax) {
    return workers_.run(kj::mv(work), call.caller).then([&call] {
      return std::move(*call.answer);
    });
  }
  work();
  return std::move(*call.answer);
}

}  // namespace ctxvc::gateway
