#include "server/wire_routes.h"

#include "profile/batch_codec.h"
#include "remote/wire.h"

namespace pilotlight {
namespace {

// Bounds what one reader can make the server hold.
constexpr std::size_t kMaxSamples = 10'000'000;

using Answer = Result<std::string> (*)(Source& source, const wire::Question& question);

Result<std::string> Describe(Source& source, const wire::Question& question) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(question.query, question.with_labels));
  return EncodeCatalog(catalog);
}

Result<std::string> Totals(Source& source, const wire::Question& question) {
  ASSIGN_OR_RETURN(const Profile profile, source.Totals(question.query, question.split));
  return EncodeProfile(profile);
}

Result<std::string> Merge(Source& source, const wire::Question& question) {
  ASSIGN_OR_RETURN(const Profile profile, source.Merge(question.query, question.split));
  return EncodeProfile(profile);
}

Result<std::string> Samples(Source& source, const wire::Question& question) {
  ASSIGN_OR_RETURN(const Batch batch,
                   source.Samples(question.query, std::min(question.limit, kMaxSamples)));
  return EncodeBatch(batch);
}

net::Response WireError(const net::Request&, net::Status status, std::string_view message) {
  return net::Response::Of(wire::kMediaType, std::string(message), status.http);
}

void AddQuestion(Router& router, std::string_view path, Source& source, Answer answer) {
  const auto handler = [&source, answer](const net::Request& request) -> Result<net::Response> {
    ASSIGN_OR_RETURN(const auto question, wire::Question::FromRequest(request));
    ASSIGN_OR_RETURN(std::string bytes, answer(source, question));
    return net::Response::Of(wire::kMediaType, std::move(bytes));
  };
  router.Get(path, Access::kRead, handler).word_error = WireError;
}

void AddDelivery(Router& router, std::string_view path,
                 std::function<Result<>(const net::Request&)> take) {
  const auto handler = [take =
                            std::move(take)](const net::Request& request) -> Result<net::Response> {
    RETURN_IF_ERROR(take(request));
    return net::Response::Of(wire::kMediaType, "");
  };
  router.Post(path, Access::kWrite, handler).word_error = WireError;
}

}  // namespace

void AddWireRoutes(Router& router, Source& source, const std::shared_ptr<Intake>& intake) {
  AddQuestion(router, wire::kDescribePath, source, Describe);
  AddQuestion(router, wire::kTotalsPath, source, Totals);
  AddQuestion(router, wire::kMergePath, source, Merge);
  AddQuestion(router, wire::kSamplesPath, source, Samples);

  AddDelivery(router, wire::kBatchesPath, [intake](const net::Request& request) {
    return intake->Take(request, [](std::string_view body, const ReadLimits& limits) {
      return DecodeBatch(body, limits.memory_bytes);
    });
  });
  AddDelivery(router, wire::kNamesPath,
              [intake](const net::Request& request) { return intake->TakeNames(request); });
}

}  // namespace pilotlight
