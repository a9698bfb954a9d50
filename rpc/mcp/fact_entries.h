#pragma once

#include <kj/vector.h>

#include "rpc/mcp/call.h"
#include "rpc/mcp/listing.h"
#include "schemas/ctxvc.capnp.h"

// Facts as the tools list them, with personal data masked.
namespace ctxvc::mcp {

inline constexpr std::string_view kMasked = "[masked]";

enum class Privacy { kUnknown, kPlain, kPersonal };

kj::Promise<Privacy> privacy_of(Call& call, std::string_view context, std::string_view key,
                                std::string_view rev);
// Whether to mask a fact. A key that is marked personal on main is masked in every revision, even
// those from before it was marked.
kj::Promise<bool> is_personal(Call& call, std::string_view key, bool marked, bool from_main);

void put_fact_value(Object& entry, std::string_view name, wire::Fact::Reader fact, bool personal);
// Adds the fact's source, trust and expiry.
Object& put_origin(Object& entry, wire::Fact::Reader fact);

// Collects a listing's entries as promises. Each entry depends on whether its fact is personal
// data, which takes a call to find out.
class Drafts {
 public:
  explicit Drafts(Listing listing) : listing_(std::move(listing)) {}

  const std::string& after() const { return listing_.cursor().after; }

  // Returns false, and records that there is more, once there are as many entries as a reply can
  // hold.
  bool has_room() {
    has_more_ = positions_.size() == kEntriesMax;
    return !has_more_;
  }
  void add(std::string position, kj::Promise<Object> entry) {
    positions_.push_back(std::move(position));
    entries_.add(kj::mv(entry));
  }

  // `finish` turns the filled listing into the reply.
  kj::Promise<Report> then(kj::Function<Report(const Listing&)> finish) && {
    auto joined = kj::joinPromises(entries_.releaseAsArray());
    return joined.then([self = std::move(*this),
                        finish = kj::mv(finish)](const kj::Array<Object>& entries) mutable {
      for (size_t i = 0; i < entries.size(); ++i) self.listing_.add(self.positions_[i], entries[i]);
      if (self.has_more_) self.listing_.stop();
      return finish(self.listing_);
    });
  }

 private:
  Listing listing_;
  std::vector<std::string> positions_;
  kj::Vector<kj::Promise<Object>> entries_;
  bool has_more_ = false;
};

}  // namespace ctxvc::mcp
