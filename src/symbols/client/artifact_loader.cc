#include "symbols/client/artifact_loader.h"

#include "base/log.h"

#include <algorithm>

namespace pilotlight::symbols {
namespace {

Limits LimitsFor(const WorkerOptions& options, ArtifactLoader::Purpose purpose) {
  const bool for_table = purpose == ArtifactLoader::Purpose::kTable;
  const std::uint64_t min_memory = for_table ? options.min_table_memory : 0;
  return {options.cpu_limit, std::max(options.memory_limit, min_memory), options.niceness};
}

}  // namespace

ArtifactLoader::ArtifactLoader(WorkerContext& context, const BinaryFile& binary, Purpose purpose)
    : context_(context),
      binary_(binary),
      fingerprint_(FingerprintOf(binary.fd)),
      finder_(binary, context.options.added_dirs, purpose == Purpose::kNames),
      worker_(binary.fd, LimitsFor(context.options, purpose), context.memory, context.cpu_nanos) {}

Result<UniqueFd> ArtifactLoader::Build(ArtifactId id) {
  constexpr int kMaxAttempts = 3;
  RETURN_IF_ERROR(context_.retries.Check({fingerprint_, id}));
  for (int attempt = 1;; ++attempt) {
    Result<UniqueFd> built =
        worker_.Build(id, [&](const FileRequest& request) { return finder_.Answer(request); });
    if (built) return built;
    const Error error = built.error().While(path());
    if (!IsTransient(error)) return Fail(error);
    if (error.system_error != EINTR || attempt == kMaxAttempts) {
      const Duration delay = context_.retries.AddFailure({fingerprint_, id}, error);
      LogWarning("{}; trying again after {}", error.message, FormatDuration(delay));
      return Fail(error);
    }
    LogWarning("{}; trying again", error.message);
  }
}

Result<Artifact> ArtifactLoader::Get(ArtifactId id) {
  if (fingerprint_ == 0) return Fail("{}: not a readable file", path());
  ArtifactCache& cache = context_.cache;
  if (auto cached = cache.Load(fingerprint_, id); cached && IsCurrent(*cached))
    return *std::move(cached);

  ASSIGN_OR_RETURN(const UniqueFd built, Build(id));
  Artifact artifact{.dependencies = finder_.dependencies()};
  ASSIGN_OR_RETURN(artifact.file, MappedFile::Map(built.get()));
  artifact.bytes = artifact.file.bytes();
  // The copy on disk is the better one to keep: the kernel can drop its pages.
  if (cache.Save(fingerprint_, id, artifact))
    return cache.Load(fingerprint_, id).value_or(std::move(artifact));
  return artifact;
}

}  // namespace pilotlight::symbols
