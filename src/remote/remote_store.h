#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/client.h"
#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// A batch or names, ready to be sent or spooled.
struct Parcel {
  std::string key;    // Unique, so that the server counts it once however often it arrives.
  std::string bytes;  // Encoded, then compressed.
  bool holds_names = false;

  static Parcel Of(const Batch& batch);
  static Parcel Of(const Names& names);
};

// Another Pilotlight server. A failed Write may have been stored all the same, if only the answer
// was lost; a batch with an id can safely be sent again.
class RemoteStore final : public Sink, public Source {
 public:
  // Connects to nothing yet.
  static Result<std::unique_ptr<RemoteStore>> Open(std::string_view url,
                                                   net::ClientOptions options);
  explicit RemoteStore(net::Client client) : client_(std::move(client)) {}

  // kUsage, kBadData and kTooLarge mean that the server will never take this parcel.
  Result<> Send(const Parcel& parcel, std::stop_token cancel = {});
  const net::Url& url() const { return client_.url(); }

  Result<> Write(const Batch& batch) override { return Send(Parcel::Of(batch)); }
  Result<> AddNames(const Names& names) override { return Send(Parcel::Of(names)); }

  Result<Catalog> Describe(const Query& query, bool with_labels) override;
  Result<Profile> Totals(const Query& query, const Split& split) override;
  Result<Profile> Merge(const Query& query, const Split& split) override;
  Result<Batch> Samples(const Query& query, std::size_t limit) override;

 private:
  net::Client client_;
};

}  // namespace pilotlight
