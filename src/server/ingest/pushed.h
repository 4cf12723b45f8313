#pragma once

#include <map>
#include <string>

#include "formats/read.h"

// What every push goes through, whatever its protocol.
namespace pilotlight {

using LabelMap = std::map<std::string, std::string>;

// `labels` describe the whole push and, as in Pyroscope, replace a sample's own. Those that begin
// with "__" are the protocol's, and are dropped.
ReadOptions PushOptions(const ReadLimits& limits, const LabelMap& labels);

// Adds the labels that captured samples have, where the push has them under other names:
// `version`, `revision`, `host`.
void AddOwnLabels(Batch& batch);

// Removes a type with its samples.
void DropType(Batch& batch, std::uint32_t type);

// Adds `part` to `whole`, so that both are stored or neither.
Result<> AppendBatch(Batch& whole, Batch part, const ReadLimits& limits);

// What a sender should know about its profile, on one line. It is logged too, now and then, since
// SDKs do not read the answer.
std::string TellWarnings(const ReadReport& report, std::string_view sender);

}  // namespace pilotlight
