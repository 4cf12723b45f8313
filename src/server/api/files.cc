// Files that are dropped on the page. They are held in memory for looking at, and never stored.

#include <random>

#include "base/json_writer.h"
#include "formats/read.h"
#include "profile/memory_store.h"
#include "profile/wall_source.h"
#include "server/api/api.h"

namespace pilotlight::api {
namespace {

// Only who was given the id can read the file.
std::string UnguessableId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

Answer FilesRoute(const Call& call) {
  const std::string title = call.Text("name").empty() ? "the opened file" : call.Text("name");
  Result<Imported> imported = ImportProfile(call.request.body, {.limits = ReadLimits::ForServer()});
  if (!imported) return Fail(imported.error().While(fmt::format("cannot open {}", title)));
  const Batch& batch = imported->batch;
  const std::size_t bytes = batch.dictionary.MemoryBytes() + batch.samples.size() * sizeof(Sample);
  const auto store = std::make_shared<MemoryStore>();
  RETURN_IF_ERROR(store->Adopt(std::move(imported->batch)));

  const std::string id = UnguessableId();
  call.context.files.Keep(id, std::make_shared<Origin>(title, WithWallTime(store)), bytes);
  JsonWriter json;
  json.BeginObject().Field("file", id).Key("warnings").WriteArray(imported->report.Warnings());
  return net::Response::Json(json.EndObject().Take());
}

}  // namespace pilotlight::api
