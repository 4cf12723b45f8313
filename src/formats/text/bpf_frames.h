#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "formats/importer.h"
#include "formats/text_cache.h"

namespace pilotlight {

// What the tools say before and after their results.
bool IsBpfToolChatter(std::string_view line);

// Reads frames such as "vfs_read+149", "0x7f3a12", "7f3a12 main+12 (/usr/bin/app)",
// "#3 0x7f3a12 main+0xc (/usr/bin/app+0x3a12)" and "3 [<7f3a12>] main+0xc [app]".
class BpfFrames {
 public:
  explicit BpfFrames(Importer& importer) : importer_(importer) {}

  // The tools do not mark the kernel's frames, but its stacks end in one of a few entry points.
  static bool IsKernelEntry(std::string_view line);

  static bool IsSwitch(std::string_view line);
  static bool IsNumbered(std::string_view line);

  // The lines are innermost first, and the frames root first.
  std::vector<FrameId> Read(std::span<const std::string_view> kernel,
                            std::span<const std::string_view> user);
  // Where nothing but an entry point divides the two.
  std::vector<FrameId> Read(std::span<const std::string_view> lines);

 private:
  FrameId AddFrame(std::string_view line, bool in_kernel);

  Importer& importer_;
  std::array<TextCache<FrameId>, 2> known_;  // User space, and the kernel.
};

}  // namespace pilotlight
