#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/elf/elf_file.h"
#include "symbols/file_request.h"

namespace pilotlight::symbols {

// A binary and the files that its debug information was moved to, each found on first use and
// checked to belong to it. Those that do not exist are null.
class BinaryParts {
 public:
  BinaryParts(std::unique_ptr<ElfFile> file, FileOpener open)
      : file_(std::move(file)), open_(std::move(open)) {}

  const ElfFile& file() const { return *file_; }
  // In hex: the build id, else a hash of the code, which stripping does not change.
  const std::string& FileId();

  // By build id or .gnu_debuglink. Not looked for if the binary has DWARF of its own.
  const ElfFile* DebugFile();
  // The binary or its debug file.
  const ElfFile* FileWithDwarf();
  // What dwz moved out of FileWithDwarf() to share it between binaries.
  const ElfFile* SupplementaryFile();
  // The compressed symbol table in .gnu_debugdata.
  const ElfFile* MiniDebugInfo();

  UniqueFd Open(const FileRequest& request) const { return open_(request); }

 private:
  using Part = std::unique_ptr<ElfFile>;

  Part OpenElf(FileRequest::Kind kind, std::string name) const;
  Part FindDebugFile();
  Part FindByDebugLink() const;
  Part FindSupplementaryFile();

  Part file_;
  FileOpener open_;
  std::string file_id_;
  std::optional<Part> debug_file_;
  std::optional<Part> supplementary_file_;
  std::optional<Part> mini_debug_info_;
};

}  // namespace pilotlight::symbols
