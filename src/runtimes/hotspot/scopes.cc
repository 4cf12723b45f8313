#include "runtimes/hotspot/scopes.h"

#include <algorithm>

#include "runtimes/hotspot/compressed.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::size_t kDeepestInlining = 256;
constexpr std::uint32_t kMaxMetadata = 1 << 14;
constexpr std::uint32_t kWindow = 4096;
constexpr std::uint32_t kScopeHeader = 15;  // Three numbers.

}  // namespace

std::vector<Scope> ReadScopes(const Layout& layout, const ProcessMemory& memory, const Blob& blob,
                              std::uint32_t offset) {
  if (offset == 0) return {{blob.method}};
  std::vector<Scope> scopes;  // At first with indices into the metadata, from one, as methods.
  std::optional<StructCopy> window;
  std::uint32_t last_index = 0;
  while (offset != 0) {
    if (offset >= blob.scopes_size || scopes.size() == kDeepestInlining) return {};
    // A caller's scope was written before its callee's, and usually not long before.
    if (!window || blob.scopes + offset < window->address()) {
      const std::uint32_t first = offset - std::min(offset, kWindow);
      window.emplace(memory, blob.scopes + first, offset - first + kScopeHeader);
    }
    CompressedStream stream(window->Slice(blob.scopes + offset - window->address()),
                            layout.excludes_zero_byte());
    const auto caller = stream.Unsigned();
    const auto index = stream.Unsigned();
    const auto bytecode = stream.Unsigned();  // From one. Zero is the method's entry.
    if (!caller || !index || !bytecode) return {};
    if (*caller >= offset || *index == 0 || *index > kMaxMetadata) return {};
    scopes.push_back({*index, std::max(*bytecode, 1U) - 1});
    last_index = std::max(last_index, *index);
    offset = *caller;
  }
  const StructCopy metadata(memory, blob.metadata, 8ULL * last_index);
  for (Scope& scope : scopes) scope.method = metadata.At(8 * (scope.method - 1));
  if (scopes.back().method != blob.method) return {};
  std::ranges::reverse(scopes);
  return scopes;
}

}  // namespace pilotlight::hotspot
