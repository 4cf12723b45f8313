#include "symbols/worker.h"

#include "symbols/identity.h"
#include "symbols/sandbox/worker_process.h"

namespace pilotlight {
namespace {

using namespace symbols;

class SandboxedWorker final : public SymbolWorker {
 public:
  Result<Image> LoadImage(const BinaryFile& file) override {
    WorkerProcess process(file.fd, {60s, std::uint64_t{2} << 30, 5}, cpu_nanos_);
    ASSIGN_OR_RETURN(
        const UniqueFd built,
        process.Build({PieceId::Kind::kImage}, [](const FileRequest&) { return UniqueFd(); }));
    ASSIGN_OR_RETURN(MappedFile bytes, MappedFile::Map(built.get()));
    ByteReader reader(bytes.bytes());
    ASSIGN_OR_RETURN(Image image, ReadIdentity(reader));
    ASSIGN_OR_RETURN(image.table, UnwindTable::View(reader.rest()));
    image.table_bytes = std::move(bytes);
    return image;
  }

  Result<std::vector<NamedAddress>> Symbolize(const BinaryFile& /*file*/,
                                              std::span<const ElfAddress> addresses) override {
    std::vector<NamedAddress> named;
    for (const ElfAddress address : addresses) named.push_back({address.value});
    return named;
  }

  Usage usage() const override { return {cpu_nanos_}; }

 private:
  std::atomic<std::int64_t> cpu_nanos_ = 0;
};

}  // namespace

Result<std::unique_ptr<SymbolWorker>> SymbolWorker::Start(const WorkerOptions& /*options*/) {
  return std::make_unique<SandboxedWorker>();
}

}  // namespace pilotlight
