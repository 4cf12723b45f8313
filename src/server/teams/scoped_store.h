#pragma once

// A store as a team or a tenant sees it. Routes are given only these, so none can forget a limit.

#include <memory>

#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// Has only the samples that `scope` selects. `source` must outlive it.
std::unique_ptr<Source> ScopeSource(Source& source, Selector scope);

// Gives samples the labels that `scope` has one value for, if they lack them, and refuses a batch
// with any sample that is then outside it. `sink` must outlive it.
std::unique_ptr<Sink> ScopeSink(Sink& sink, Selector scope);
// Whether such a sink has refused, and not the store behind it.
bool IsOutOfScope(const Error& error);

}  // namespace pilotlight
