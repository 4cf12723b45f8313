#include "formats/write.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/json/firefox.h"
#include "formats/json/speedscope.h"
#include "formats/llvm/sample_profile.h"
#include "formats/otlp/otlp.h"
#include "formats/pprof/pprof.h"
#include "formats/svg/flame_graph.h"
#include "formats/text/folded.h"

namespace pilotlight {
namespace {

using enum OutputFormat::Detail;

constexpr auto kFormats = std::to_array<OutputFormat>({
    {"pprof", ".pb.gz .pprof .pprof.gz .pb .prof .pgo", "application/octet-stream", kLabels,
     WritePprof},
    {"folded", ".folded .collapsed .txt", "text/plain; charset=utf-8", kStacks, WriteFolded},
    {"speedscope", ".speedscope.json .speedscope", "application/json", kStacks, WriteSpeedscope},
    {"firefox", ".firefox.json .firefox", "application/json", kLabelsAndTime, WriteFirefox},
    {"otlp", ".otlp.pb .otlp", "application/octet-stream", kLabels, WriteOtlp},
    {"svg", ".svg", "image/svg+xml", kStacks, WriteFlameGraph},
    {"llvm", ".afdo", "text/plain; charset=utf-8", kStacks, WriteSampleProfile},
    {"llvm-profgen", ".profgen", "text/plain; charset=utf-8", kStacks, WriteProfgenInput},
});

}  // namespace

OutputFormats::OutputFormats(std::initializer_list<OutputFormat> others) : formats_(others) {
  formats_.insert(formats_.end(), kFormats.begin(), kFormats.end());
}

std::vector<std::string> OutputFormats::Names() const {
  std::vector<std::string> names;
  names.reserve(formats_.size());
  for (const OutputFormat& format : formats_) names.emplace_back(format.name);
  return names;
}

Result<const OutputFormat*> OutputFormats::Named(std::string_view name) const {
  const auto found = std::ranges::find(formats_, name, &OutputFormat::name);
  if (found != formats_.end()) return &*found;
  return Fail(ErrorCode::kUsage, "there is no format '{}'; choose from: {}", name,
              JoinText(Names(), ", "));
}

// The longest ending wins, so "x.otlp.pb" is not pprof.
const OutputFormat* OutputFormats::OfPath(std::string_view path) const {
  const OutputFormat* best = nullptr;
  std::size_t best_size = 0;
  for (const OutputFormat& format : formats_) {
    for (const std::string_view ending : SplitText(format.endings, ' ')) {
      if (!path.ends_with(ending) || ending.size() <= best_size) continue;
      best = &format;
      best_size = ending.size();
    }
  }
  return best;
}

}  // namespace pilotlight
