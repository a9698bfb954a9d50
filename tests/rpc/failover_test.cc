#include <capnp/rpc-twoparty.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>

#include "rpc/client/client.h"
#include "rpc/wire/socket.h"
#include "tests/support/files.h"

namespace ctxvc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using Code = wire::Failure::Code;

// Listens as a daemon does, notes the calls, and fails them on demand.
class StandIn {
 public:
  StandIn(kj::AsyncIoContext& io, const std::string& path)
      : listener_(io.lowLevelProvider->wrapListenSocketFd(wire::listen_at(path))),
        server_(kj::heap<Service>(*this)),
        listening_(server_.listen(*listener_).eagerlyEvaluate(nullptr)) {}
  ~StandIn() noexcept {}  // NOLINT(modernize-use-equals-default): KJ's members may throw.

  std::optional<Code> failure;
  bool hangs_up = false;
  std::vector<std::string> calls;  // A commit's request id, or else the method's name.

 private:
  class Service final : public wire::Store::Server {
   public:
    explicit Service(StandIn& owner) : owner_(owner) {}

    kj::Promise<void> commit(CommitContext call) override {
      return answer(call, wire::copy(call.getParams().getOptions().getRequestId()));
    }
    kj::Promise<void> ping(PingContext call) override { return answer(call, "ping"); }
    kj::Promise<void> tag(TagContext call) override { return answer(call, "tag"); }

   private:
    template <typename Call>
    kj::Promise<void> answer(Call call, const std::string& note) {
      owner_.calls.push_back(note);
      if (owner_.hangs_up) return KJ_EXCEPTION(DISCONNECTED, "gone");
      if (owner_.failure) {
        call.getResults().initFailure().setCode(*owner_.failure);
      } else {
        call.getResults().initOk();
      }
      return kj::READY_NOW;
    }

    StandIn& owner_;
  };

  kj::Own<kj::ConnectionReceiver> listener_;
  capnp::TwoPartyServer server_;
  kj::Promise<void> listening_;
};

class FailoverTest : public ::testing::Test {
 protected:
  ~FailoverTest() noexcept override {}  // NOLINT(modernize-use-equals-default): as above.

  template <typename Request>
  std::optional<Error> error_of(Request request) {
    try {
      client.send(kj::mv(request));
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  }
  std::optional<Error> ping() { return error_of(client.store().pingRequest()); }
  std::optional<Error> commit() { return error_of(client.store().commitRequest()); }
  std::optional<Error> tag() {
    auto request = client.store().tagRequest();
    request.setName("v1");
    return error_of(kj::mv(request));
  }

  testing::ScratchFolder folder;
  kj::AsyncIoContext io = kj::setupAsyncIo();
  StandIn first{io, folder / "a,b"};
  StandIn second{io, folder / "c"};
  Client client{io, fmt::format("unix:{0}/absent,unix:{0}/a,b, unix:{0}/c", folder.path())};
};

TEST(Addresses, ACommaSeparatesOnlyBeforeAnAddress) {
  EXPECT_THAT(socket_paths("unix:/a,b/c,"), ElementsAre("/a,b/c,"));
  EXPECT_THAT(socket_paths("unix:a,b,unix:c,  unix:d"), ElementsAre("a,b", "c", "d"));
  for (const char* list : {"", ",unix:a", "unix:a,unix:", "unix:a,https://b"}) {
    EXPECT_THROW(socket_paths(list), Error) << list;
  }
}

TEST_F(FailoverTest, StaysWithTheDaemonThatWorks) {
  EXPECT_FALSE(ping());
  EXPECT_EQ(client.address(), "unix:" + folder / "a,b");
  first.failure = Code::UNAVAILABLE;
  EXPECT_FALSE(tag());
  first.failure.reset();
  EXPECT_FALSE(ping());
  EXPECT_THAT(first.calls, ElementsAre("ping", "tag"));
  EXPECT_THAT(second.calls, ElementsAre("tag", "ping"));
}

TEST_F(FailoverTest, ARefusalIsFinal) {
  first.failure = Code::INVALID;
  EXPECT_EQ(commit().value().code(), ErrorCode::kInvalid);
  EXPECT_THAT(second.calls, IsEmpty());
}

TEST_F(FailoverTest, AWriteInDoubtIsRepeatedUnderOneRequestId) {
  first.hangs_up = true;
  EXPECT_FALSE(commit());
  ASSERT_THAT(first.calls, ElementsAre(Not(IsEmpty())));
  EXPECT_FALSE(commit());
  EXPECT_THAT(second.calls, ElementsAre(first.calls[0], Not(first.calls[0])));
}

TEST_F(FailoverTest, TheCallersRequestIdIsKept) {
  first.failure = Code::OUTCOME_UNKNOWN;
  auto request = client.store().commitRequest();
  request.initOptions().setRequestId("turn-7");
  EXPECT_FALSE(error_of(kj::mv(request)));
  EXPECT_THAT(second.calls, ElementsAre("turn-7"));
}

TEST_F(FailoverTest, AWriteInDoubtThatTakesNoRequestIdIsNotRepeated) {
  first.hangs_up = true;
  EXPECT_EQ(tag().value().code(), ErrorCode::kOutcomeUnknown);
  EXPECT_THAT(second.calls, IsEmpty());
  EXPECT_EQ(client.address(), "unix:" + folder / "c");
}

TEST_F(FailoverTest, DoubtOutlastsALaterUnavailable) {
  first.hangs_up = true;
  second.failure = Code::UNAVAILABLE;
  const Error error = commit().value();
  EXPECT_EQ(error.code(), ErrorCode::kOutcomeUnknown);
  EXPECT_THAT(error.what(), HasSubstr(first.calls.at(0)));
  EXPECT_EQ(ping().value().code(), ErrorCode::kUnavailable);
  EXPECT_THAT(second.calls, SizeIs(2));
}

}  // namespace
}  // namespace ctxvc
