#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "profile/source.h"
#include "server/proto/message.h"
#include "server/pyroscope/type_id.h"

// The methods of querier.v1.QuerierService. Each returns its response in protobuf.
namespace pilotlight::pyroscope {

struct QuerierCall {
  Source& source;
  proto::Message request;
  std::stop_token cancel;
};

// In querier_labels.cc.
Result<std::string> ProfileTypes(const QuerierCall& call);
Result<std::string> LabelNames(const QuerierCall& call);
Result<std::string> LabelValues(const QuerierCall& call);
Result<std::string> Series(const QuerierCall& call);
Result<std::string> GetProfileStats(const QuerierCall& call);

// In querier_stacks.cc. The first also answers SelectMergeSpanProfile.
Result<std::string> SelectMergeStacktraces(const QuerierCall& call);
Result<std::string> SelectMergeProfile(const QuerierCall& call);
Result<std::string> Diff(const QuerierCall& call);

// In querier_time.cc.
Result<std::string> SelectSeries(const QuerierCall& call);
Result<std::string> SelectHeatmap(const QuerierCall& call);

using LabelSet = std::map<std::string, std::string>;

// Those of `names` that a row of this id has, the id's own labels included.
LabelSet PickLabels(const TypeId& id, const Dictionary& dictionary, LabelSetId labels,
                    std::span<const std::string> names);
// Into the message's field `labels`.
void WriteLabels(proto::Builder& message, const LabelSet& labels);

}  // namespace pilotlight::pyroscope
