#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/importer.h"
#include "symbols/worker.h"
#include "unwind/address_space.h"
#include "unwind/walker.h"

namespace pilotlight::perf {

// A file that the recorded processes mapped.
struct CodeFile {
  std::string path;
  std::string build_id;  // As recorded; empty if it was not.
  bool looked_for = false;
  std::string found_at;
  std::optional<Image> image;  // Unset if this machine does not have the file.
};

using Space = AddressSpace<CodeFile*>;

// The code that a recording ran, as far as this machine still has it. Stacks are first collected
// by address, and are named all at once, since each question to the worker starts a process.
class Code {
 public:
  Code(Importer& importer, bool same_architecture)
      : importer_(importer), same_architecture_(same_architecture) {}

  // Null for anonymous code.
  CodeFile* FindFile(std::string_view path, std::string_view build_id);
  // Where the recorded kernel's code began, and its build id if that is known.
  void SetKernel(std::uint64_t address, std::string_view build_id);

  RuleAnswer RuleAt(const Space& space, RuntimeAddress address);

  // These ids are of a dictionary of its own, and mean something only to Named.
  FrameId KernelFrame(std::uint64_t address);
  FrameId UserFrame(const Space& space, int pid, RuntimeAddress address);
  Result<StackId> AddStack(Stack stack);

  // Call once, after the last AddStack. Gives the importer's stack for each of those ids.
  std::vector<StackId> Named();

 private:
  const Image* Load(CodeFile& file);
  void NameNativeFrames(CodeFile& file, std::span<const FrameId> frames);
  void NameKernelFrames(std::span<const FrameId> frames);
  void NameJitFrames(std::uint64_t pid, std::span<const FrameId> frames);

  Importer& importer_;
  bool same_architecture_;
  std::map<std::pair<std::string, std::string>, CodeFile> files_;  // By path and build id.
  std::uint64_t kernel_start_ = 0;
  std::string kernel_build_id_;

  Dictionary unnamed_;
  std::size_t charged_bytes_ = 0;
  std::map<BinaryId, CodeFile*> file_of_binary_;
  std::vector<FrameId> named_;  // The importer's frames, by those of `unnamed_`.
};

}  // namespace pilotlight::perf
