#include "remote/scraper.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "formats/read.h"
#include "profile/labels.h"
#include "profile/translator.h"
#include "remote/deltas.h"

namespace pilotlight {
namespace {

struct Kind {
  std::string_view name;
  bool is_cpu = false;           // The target samples for as long as it is asked to.
  std::string_view type_prefix;  // Go's block and mutex profiles name their types alike.
};

constexpr auto kKinds = std::to_array<Kind>(
    {{"profile", true}, {"heap"}, {"goroutine"}, {"mutex"}, {"block", false, "block_"}});

// Go names the executable in the first mapping.
std::string_view ExecutableOf(const Dictionary& dictionary) {
  for (std::uint32_t id = 1; id < dictionary.binary_count(); ++id) {
    const std::string_view name = BaseName(dictionary[dictionary[BinaryId(id)].path]);
    if (!name.empty() && !name.starts_with('[') && !name.contains(".so")) return name;
  }
  return "";
}

// Without the stacks that no sample uses any more, which after taking deltas are most.
Batch Compacted(const Batch& batch, std::string_view service) {
  Batch compact{.range = batch.range, .types = batch.types, .samples = batch.samples};
  Translator translate(batch.dictionary, compact.dictionary);
  for (Sample& sample : compact.samples) {
    sample.stack = translate(sample.stack);
    sample.labels =
        compact.dictionary.AddLabels({{labels::kService, service}}, translate(sample.labels));
  }
  return compact;
}

// What the threads of one target share.
struct Target {
  net::Client client;
  ScrapeOptions options;
  Sink& sink;
  std::mutex mutex;
  std::string service;  // Once known it stays, whichever profile told it.
  std::set<std::string_view> failing;

  std::string ServiceOf(const Dictionary& dictionary) {
    const std::scoped_lock lock(mutex);
    if (service.empty()) service = ExecutableOf(dictionary);
    return service.empty() ? client.url().endpoint.ToString() : service;
  }

  // A target that goes away fails for every kind, and is told of once.
  void LogChange(const Kind& kind, const Result<>& scraped) {
    const std::scoped_lock lock(mutex);
    if (scraped) {
      if (failing.erase(kind.name) > 0 && failing.empty())
        LogInfo("scraping {} again", client.url().ToString());
    } else if (failing.insert(kind.name).second && failing.size() == 1) {
      LogWarning("cannot scrape {}: {}", kind.name, scraped.error().message);
    }
  }
};

Result<> ScrapeOnce(Target& target, const Kind& kind, Deltas& deltas, const std::stop_token& stop) {
  net::Request request{.path = fmt::format("/{}", kind.name), .cancel = stop};
  if (kind.is_cpu) request.query.Add("seconds", std::to_string(target.options.interval.count()));
  const Time start = Now();
  ASSIGN_OR_RETURN(const net::Response response, target.client.Send(request));
  if (response.status != 200) {
    return Fail("{} answered with status {}: {}", target.client.url().ToString(), response.status,
                Trim(std::string_view(response.body).substr(0, 200)));
  }
  ReadOptions options{.format = InputFormat::kPprof,
                      .limits = ReadLimits::ForServer(),
                      .time = start,
                      .time_is = ReadOptions::TimeIs::kStart,
                      .span = target.options.interval,
                      .labels = target.options.labels,
                      .own_labels = {{std::string(labels::kSource), "push"},
                                     {"instance", target.client.url().endpoint.ToString()}},
                      .ticks_as_cpu = true};
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(response.body, options));
  Batch& batch = imported.batch;
  for (ProfileType& type : batch.types) type.name.insert(0, kind.type_prefix);
  if (!kind.is_cpu) deltas.Apply(batch, start);
  if (batch.samples.empty()) return {};
  return target.sink.Write(Compacted(batch, target.ServiceOf(batch.dictionary)));
}

void ScrapeUntilStopped(const std::stop_token& stop, const std::shared_ptr<Target>& target,
                        const Kind& kind) {
  Deltas deltas;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (true) {
    const auto next = std::chrono::steady_clock::now() + target->options.interval;
    const Result<> scraped = ScrapeOnce(*target, kind, deltas, stop);
    if (stop.stop_requested()) return;
    target->LogChange(kind, scraped);
    never.wait_until(lock, stop, next, [] { return false; });
  }
}

}  // namespace

Result<ScrapeTarget> ScrapeTarget::Parse(std::string_view text) {
  ScrapeTarget target;
  if (!net::Url::LooksLikeUrl(text) && text.contains('=')) target.service = TakeUntil(text, '=');
  ASSIGN_OR_RETURN(target.url, net::Url::Parse(text));
  std::string& path = target.url.path;
  const std::string_view last = BaseName(path) == "allocs" ? "heap" : BaseName(path);
  if (std::ranges::count(kKinds, last, &Kind::name) != 0) {
    target.profile = last;
    path.resize(path.rfind('/'));
  } else if (path.empty()) {
    path = "/debug/pprof";
  }
  if (target.url.query.Has("seconds")) {
    return Fail(ErrorCode::kUsage, "leave 'seconds' out of the URL, and use --scrape-interval");
  }
  return target;
}

Result<std::unique_ptr<Scraper>> Scraper::Start(const ScrapeTarget& target,
                                                const ScrapeOptions& options, Sink& sink) {
  ASSIGN_OR_RETURN(net::Client client,
                   net::Client::Create(target.url, {.ca_file = options.ca_file,
                                                    .timeout = options.interval + 30s,
                                                    .max_response_bytes = 64 << 20}));
  const auto shared = std::make_shared<Target>(std::move(client), options, sink);
  auto& labels = shared->options.labels;
  shared->service = target.service.empty() ? labels[std::string(labels::kService)] : target.service;
  // By this, queries know the same program where it is captured too.
  if (utsname system{}; target.url.endpoint.IsLoopback() && uname(&system) == 0) {
    labels.try_emplace(std::string(labels::kHost), system.nodename);
  }

  auto scraper = std::make_unique<Scraper>();
  for (const Kind& kind : kKinds) {
    if (!target.profile.empty() && target.profile != kind.name) continue;
    scraper->threads_.emplace_back(ScrapeUntilStopped, shared, kind);
  }
  return scraper;
}

}  // namespace pilotlight
