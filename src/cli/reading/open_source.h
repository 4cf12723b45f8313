#pragma once

// Turns what the user typed for SOURCE or --into into a Source or a Sink.

#include <memory>
#include <string>

#include "base/result.h"
#include "formats/read.h"
#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// A recording, a store directory, or a file in any importable format, which is known by its
// content. "-" is standard input. A server is no Source: it runs reports itself (run_report.h).
Result<std::shared_ptr<Source>> OpenSource(const std::string& location);

// A recording that exists, a store directory, which is created if need be, or a server's URL.
Result<std::shared_ptr<Sink>> OpenSink(const std::string& location);

// Reads a file of another tool, or standard input for "-", and logs what the user must know of it.
// Its samples get the label `source`, and a `service_name` from the file's name if they have none.
Result<Imported> ImportFile(const std::string& path, ReadOptions options);

}  // namespace pilotlight
