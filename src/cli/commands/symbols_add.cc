#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/credentials.h"
#include "cli/reading/added_symbols.h"
#include "cli/reading/open_source.h"
#include "cli/reading/run_report.h"
#include "reports/frames/report.h"
#include "symbols/added_files.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

// Somebody is waiting, and has chosen the files.
WorkerOptions InteractiveWorker() {
  return {.cache_dir = DefaultCacheDir(),
          .cpu_limit = 10min,
          .memory_limit = std::uint64_t{16} << 30,
          .niceness = 0};
}

// The names that `file` has for the frames, but for those that would say less than the stored ones.
Result<Names> NameStoredFrames(SymbolWorker& worker, const BinaryFile& file,
                               const StoredFrames& frames) {
  std::vector<ElfAddress> addresses;
  addresses.reserve(frames.addresses.size());
  for (const StoredFrames::Address& stored : frames.addresses)
    addresses.push_back({stored.address});
  Names names{.file_id = frames.build_id};
  ASSIGN_OR_RETURN(names.addresses, worker.Symbolize(file, addresses));
  std::erase_if(names.addresses, [&](const NamedAddress& named) {
    const auto stored = std::ranges::lower_bound(frames.addresses, named.address, {},
                                                 &StoredFrames::Address::address);
    return named.lines.empty() ||
           (named.lines.front().file.empty() && stored->has_lines && !stored->lacks_name);
  });
  return names;
}

class SymbolsAddCommand final : public Command {
 public:
  About about() const override {
    return {Group::kManage, "symbols add",
            "Name the frames of stripped binaries, also after the fact",
            "pilotlight symbols add build/server.debug --into profile.pilot"};
  }

  void Declare(Flags& flags) override {
    flags.Add("FILE", "", "An unstripped binary, or its debug file", files_).required = true;
    flags.Add("--into", "SOURCE", "A recording, a store directory or a server's URL", into_);
    DeclareClientFlags(flags);
  }

  Result<int> Run() override {
    FramesReport frames;
    RETURN_IF_ERROR(RunReport(frames, {}, into_));
    binaries_ = std::move(frames.result());
    ASSIGN_OR_RETURN(sink_, OpenSink(into_));
    ASSIGN_OR_RETURN(worker_, SymbolWorker::Start(InteractiveWorker()));
    int status = kExitOk;
    for (const std::string& path : files_) {
      ShowProgress(fmt::format("reading {}", path));
      if (const Result<> added = Add(path); !added) {
        LogError("{}", added.error().message);
        status = kExitFailure;
      }
    }
    return status;
  }

 private:
  Result<> Add(const std::string& path) {
    ASSIGN_OR_RETURN(const UniqueFd found, OpenFile(path, O_PATH));
    const Result<UniqueFd> fd = ReopenRegularFile(found.get());
    if (!fd) return Fail(fd.error().While(path).Advise(kWhatToGive));
    const BinaryFile file{.fd = fd->get(), .path = path};
    const Result<Image> image = worker_->LoadImage(file);
    if (!image) return Fail(image.error().Advise(kWhatToGive));

    if (!image->has_code && !image->has_build_id) {
      return Fail(
          ErrorCode::kBadData,
          "{} has neither a build id nor code to know its binary by; give the unstripped binary",
          path);
    }

    const auto stored = std::ranges::find(binaries_, image->file_id, &StoredFrames::build_id);
    if (stored == binaries_.end()) {
      if (!IsStore() || image->detail == Image::Detail::kExports)
        return Fail(NoFramesError(path, *image));
      RETURN_IF_ERROR(Keep(file, *image));
      LogInfo("{}: {} has no frames of build {} yet; add the file again once it has", path, into_,
              image->file_id);
      return {};
    }
    ASSIGN_OR_RETURN(const Names names, NameStoredFrames(*worker_, file, *stored));
    if (!names.addresses.empty()) RETURN_IF_ERROR(sink_->AddNames(names));
    if (const Result<> kept = Keep(file, *image); !kept) {
      LogWarning("{}; `annotate` will not find {}", kept.error().message, path);
    }
    if (names.addresses.empty() && image->detail == Image::Detail::kExports) {
      return Fail(ErrorCode::kBadData, "{} is stripped, and has no names to add; {}", path,
                  kWhatToGive);
    }
    LogInfo("{}: named {} of {} addresses in {}", path, FormatCount(names.addresses.size()),
            FormatCount(stored->addresses.size()), stored->path);
    return {};
  }

  Result<> Keep(const BinaryFile& file, const Image& image) const {
    const std::vector<std::string> directories = AddedSymbolDirectories(into_);
    if (directories.empty()) return Fail("there is nowhere to keep a copy; set HOME");
    return KeepAddedFile(directories.front(), file.fd, image);
  }

  bool IsStore() const {
    struct stat status{};
    return stat(into_.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  }

  Error NoFramesError(const std::string& path, const Image& image) const {
    std::string remedy = "give a file from the very build that ran";
    for (const StoredFrames& frames : binaries_) {
      if (!frames.path.empty() && BaseName(path).starts_with(BaseName(frames.path))) {
        remedy = fmt::format("its {} is build {}: give a file from that one", frames.path,
                             frames.build_id);
      }
    }
    return {ErrorCode::kNotFound, fmt::format("{} has no frames of {}, build {}; {}", into_, path,
                                              image.file_id, remedy)};
  }

  static constexpr std::string_view kWhatToGive = "give the unstripped binary or its debug file";

  std::vector<std::string> files_;
  std::string into_ = "profile.pilot";
  std::vector<StoredFrames> binaries_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<SymbolWorker> worker_;
};

const Registration<SymbolsAddCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
