#include "server/api/opened_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

#include "base/file.h"
#include "base/json_writer.h"
#include "formats/read.h"
#include "profile/memory_store.h"
#include "store/sqlite/recording.h"

namespace pilotlight {
namespace {

struct Opened {
  std::shared_ptr<Source> source;
  std::size_t bytes = 0;
  std::vector<std::string> warnings;
};

// SQLite reads only from a path, so a recording lies in a private file while it is open.
class RecordingCopy {
 public:
  RecordingCopy() = default;
  RecordingCopy(const RecordingCopy&) = delete;
  RecordingCopy& operator=(const RecordingCopy&) = delete;
  ~RecordingCopy() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  Result<Source*> Open(std::string_view bytes) {
    const char* folder = std::getenv("TMPDIR");
    std::string path = fmt::format("{}/pilotlight-XXXXXX", folder != nullptr ? folder : "/tmp");
    const UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
    if (!file) return FailErrno(errno, "cannot make a temporary copy");
    path_ = std::move(path);
    RETURN_IF_ERROR(WriteAll(file.get(), bytes));
    if (!IsRecording(path_)) return Fail(ErrorCode::kBadData, "it is a database, but no recording");
    ASSIGN_OR_RETURN(source_, OpenRecording(path_));
    return source_.get();
  }

 private:
  std::string path_;
  std::unique_ptr<Source> source_;
};

Result<Opened> OpenBytes(std::string_view bytes) {
  if (bytes.starts_with("SQLite format 3")) {
    const auto copy = std::make_shared<RecordingCopy>();
    ASSIGN_OR_RETURN(Source* const source, copy->Open(bytes));
    return Opened{{copy, source}, bytes.size()};
  }
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(bytes, {.limits = ReadLimits::ForServer()}));
  Batch& batch = imported.batch;
  const std::size_t held = batch.dictionary.MemoryBytes() + batch.samples.size() * sizeof(Sample);
  const auto store = std::make_shared<MemoryStore>();
  RETURN_IF_ERROR(store->Adopt(std::move(batch)));
  return Opened{store, held, imported.report.Warnings()};
}

// Only who was given the id can read the file.
std::string UnguessableId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

Result<net::Response> OpenedFiles::Open(const net::Request& request) {
  const std::string title(request.query.Get("name").empty() ? "the file"
                                                            : request.query.Get("name"));
  const Result<Opened> opened = OpenBytes(request.body);
  if (!opened) return Fail(opened.error().While(fmt::format("cannot open {}", title)));

  const std::string id = UnguessableId();
  files_.Keep(id, std::make_shared<TitledSource>(title, opened->source), opened->bytes);
  JsonWriter json;
  json.BeginObject().Field("file", id).Key("warnings").WriteArray(opened->warnings);
  return net::Response::Json(json.EndObject().Take());
}

Result<TitledSource> OpenedFiles::Find(const std::string& id) {
  if (const auto file = files_.Find(id)) return *file;
  return Fail(ErrorCode::kNotFound, "that file is no longer open; open it again");
}

}  // namespace pilotlight
