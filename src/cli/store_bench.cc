// The steps of bench/store.py. Each prints its figures as lines of a name and a number.

#include <fcntl.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <map>
#include <mutex>
#include <thread>

#include "analysis/call_tree.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/reading/open_source.h"
#include "formats/compression.h"
#include "formats/pprof/pprof.h"
#include "profile/profile_builder.h"
#include "store/sqlite/recording.h"
#include "store/sqlite/store.h"
#include "store/testing/simulated_service.h"

namespace pilotlight::store {
namespace {

// Half past noon, so that neither end of a query lies on an hour or a day.
constexpr Time kNow = Time(std::chrono::days(20'520)) + 12h + 30min + 20s;
constexpr int kDraws = 1000;
constexpr Duration kWindow = 10s;

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }
int BuildAt(Time time) { return time.time_since_epoch() / 24h; }

Result<std::unique_ptr<Store>> Open(const std::string& directory) {
  return OpenStore(directory, {.clock = [] { return kNow; }, .background = false});
}

struct Pprof {
  std::string gzipped;
  std::size_t plain_size = 0;
};

// Also writes it to `path`, unless that is empty.
Result<Pprof> PprofOf(const Batch& window, const std::string& path) {
  ProfileBuilder builder(*KnownType("cpu"), {}, {}, /*with_stacks=*/true);
  builder.Add(window);
  ASSIGN_OR_RETURN(const std::string plain, EncodePprof(std::move(builder).Finish()));
  Pprof file{Gzip(plain), plain.size()};
  if (path.empty()) return file;
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT));
  RETURN_IF_ERROR(WriteAll(fd.get(), file.gzipped));
  return file;
}

// Writes one series' windows as pprof files, and takes them into a store as a server would.
Result<> Windows(const std::string& directory, int hours) {
  ASSIGN_OR_RETURN(const auto store, Open(directory + "/store"));
  std::map<std::string, double> figures;
  std::optional<SimulatedService> service;
  const Time first = FloorTime(kNow, 24h) - (hours + 1) / 2 * 1h;
  for (Time time = first; time < first + hours * 1h; time += kWindow) {
    if (!service || BuildAt(time) != BuildAt(time - kWindow)) service.emplace(1, BuildAt(time));
    const std::string path =
        hours == 1 ? fmt::format("{}/{}.window", directory, ToNanos(time)) : "";
    ASSIGN_OR_RETURN(const Pprof file,
                     PprofOf(service->Window({time, time + kWindow}, kDraws, {}), path));
    const double start = CpuSeconds();
    ASSIGN_OR_RETURN(
        const Imported imported,
        ImportProfile(file.gzipped, {.labels = {{"service_name", "api"}, {"host", "web-1"}},
                                     .ticks_as_cpu = true}));
    RETURN_IF_ERROR(store->Write(imported.batch));
    if (FloorTime(time + kWindow, 1h) > time) RETURN_IF_ERROR(store->Compact());
    figures["cpu_seconds"] += CpuSeconds() - start;
    figures["plain_bytes"] += static_cast<double>(file.plain_size);
    figures["gzip_bytes"] += static_cast<double>(file.gzipped.size());
    figures["samples"] += kDraws;
  }
  figures["disk_bytes"] = static_cast<double>(store->Stats().disk_bytes);
  for (const auto& [name, value] : figures) fmt::print("{} {}\n", name, value);
  return {};
}

// The same for an hour of fresh draws from the real profile `real.pb.gz` in the directory.
Result<> RealWindows(const std::string& directory, int seed) {
  ASSIGN_OR_RETURN(const auto store, Open(directory + "/store"));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(directory + "/real.pb.gz"));
  ASSIGN_OR_RETURN(Imported real, ImportProfile(bytes));
  SimulatedService service(std::move(real.batch), seed);
  const Time first = FloorTime(kNow, 1h) - 1h;
  for (Time time = first; time < first + 1h; time += kWindow) {
    const Batch window = SimulatedService::Trimmed(
        service.Window({time, time + kWindow}, kDraws, {{"service_name", "api"}}));
    RETURN_IF_ERROR(store->Write(window));
    RETURN_IF_ERROR(PprofOf(window, fmt::format("{}/{}.window", directory, ToNanos(time))));
  }
  return store->Compact();
}

// Ten minutes of each service, in which all of its stacks turn up.
Result<> Services(const std::string& directory, int count) {
  ASSIGN_OR_RETURN(const auto store, Open(directory));
  for (int number = 0; number < count; ++number) {
    const std::string name = fmt::format("service-{}", number);
    RETURN_IF_ERROR(store->Write(SimulatedService(number, 1).Window(
        {kNow - 10min, kNow}, 60 * kDraws, {{"service_name", name}})));
  }
  return store->Compact();
}

// A week of small services, each of which gets a new pod every ten minutes.
Result<> Churn(const std::string& directory, int services) {
  ASSIGN_OR_RETURN(const auto store, Open(directory));
  SimulatedService service(1, 1, 50);
  for (Time time = kNow - 7 * 24h; time < kNow; time += 10min) {
    Batch all{.range = {time, time + 10min}, .types = {*KnownType("cpu")}};
    Translator translate(service.dictionary(), all.dictionary);
    for (int number = 0; number < services; ++number) {
      const std::string name = fmt::format("service-{}", number);
      const std::string pod = fmt::format("{}-{:x}", name, MixHash(number, ToNanos(time)));
      const LabelSetId labels =
          all.dictionary.AddLabels({{"service_name", name}, {"pod", pod}, {"source", "push"}});
      for (const Sample& sample : service.Window(all.range, 100, {}).samples) {
        all.samples.push_back(
            {time, sample.span, 0, translate(sample.stack), labels, sample.value});
      }
    }
    RETURN_IF_ERROR(store->Write(all));
    if (FloorTime(time + 10min, 6h) > time) RETURN_IF_ERROR(store->Compact());
  }
  return store->Compact();
}

// Fills in `from` to `to` for each host. Rollups do not show how long the windows were, so longer
// ones with as many more draws stand in wherever the queries read only rollups.
Result<> Fill(Store& store, TimeRange range, Duration window, int hosts) {
  SimulatedService service(1, BuildAt(range.from));
  for (Time time = range.from; time < range.to; time += window) {
    for (int host = 0; host < hosts; ++host) {
      const std::string name = fmt::format("web-{}", host);
      Batch& batch = service.Window({time, time + window}, window / kWindow * kDraws,
                                    {{"service_name", "api"}, {"host", name}});
      for (Sample& sample : batch.samples) sample.span = std::min<Duration>(window, 1min);
      RETURN_IF_ERROR(store.Write(batch));
    }
  }
  return {};
}

Result<> EarlierDays(const std::string& directory, int hosts) {
  ASSIGN_OR_RETURN(const auto store, Open(directory));
  const Time today = FloorTime(kNow, 24h);
  const Time first = FloorTime(kNow - 30 * 24h, 1min);
  const Time first_hour = FloorTime(first, 1h) + 1h;
  RETURN_IF_ERROR(Fill(*store, {first, first_hour}, 1min, hosts));
  RETURN_IF_ERROR(Fill(*store, {first_hour, today - 29 * 24h}, 1h, hosts));
  for (Time day = today - 29 * 24h; day < today; day += 24h) {
    RETURN_IF_ERROR(store->Compact());
    RETURN_IF_ERROR(Fill(*store, {day, day + 24h}, 24h, hosts));
  }
  for (Time hour = today; hour < kNow - 2h + 30min; hour += 1h) {
    RETURN_IF_ERROR(store->Compact());
    RETURN_IF_ERROR(Fill(*store, {hour, hour + 1h}, 1h, hosts));
  }
  return store->Compact();
}

// The hour before this one is rolled up, and this one is still in a head, as on a live store.
Result<> LastHour(const std::string& directory, int hosts) {
  ASSIGN_OR_RETURN(const auto store, Open(directory));
  RETURN_IF_ERROR(Fill(*store, {kNow - 1h - 20s, FloorTime(kNow, 1h)}, kWindow, hosts));
  return store->Compact();
}

Result<> ThisHour(const std::string& directory, int hosts) {
  ASSIGN_OR_RETURN(const auto store, Open(directory));
  return Fill(*store, {FloorTime(kNow, 1h), kNow}, kWindow, hosts);
}

// Zero is all time.
Result<> FlameGraph(const std::string& directory, int last_hours) {
  const double start = CpuSeconds();
  ASSIGN_OR_RETURN(const auto source, OpenSource(directory));
  const Query query{.range =
                        last_hours == 0 ? TimeRange{} : TimeRange{kNow - last_hours * 1h, kNow}};
  ASSIGN_OR_RETURN(const Profile profile, source->Merge(query, {.by_function = true}));
  const double merged = CpuSeconds();
  const CallTree tree = BuildTree(profile, {.max_nodes = 8192});
  fmt::print("cpu_seconds {}\nmerge_seconds {}\nsamples {}\nstacks {}\n", CpuSeconds() - start,
             merged - start, tree.total.count, profile.rows.size());
  return {};
}

// Eight busy CPUs and 64 threads at 99 Hz, with the jitter and weights of a real capture.
Result<> Captured(const std::string& path, int minutes) {
  constexpr Duration kEighth = 1'262'626ns;
  ASSIGN_OR_RETURN(const auto recording, CreateRecording(path));
  SimulatedService service(1, 1);
  std::vector<LabelSetId> threads;
  for (int tid = 4000; tid < 4064; ++tid) {
    threads.push_back(service.dictionary().AddLabels(
        {{"service_name", "api"}, {"pid", "4000"}, {"tid", std::to_string(tid)}, {"thread", "w"}}));
  }
  std::vector<Time> ticks(8, kNow);
  double cpu_seconds = 0;
  std::size_t samples = 0;
  for (Time time = kNow; time < kNow + minutes * 1min; time += 5s) {
    Batch& batch = service.Window({time, time + 5s}, 0, {});
    for (Time& tick : ticks) {
      for (Duration gap; tick < batch.range.to; tick += gap) {
        gap = kEighth * (4 + service.Below(9));
        batch.samples.push_back({tick, 0ns, 0, service.DrawStack(), threads[service.Below(64)],
                                 Value::Sampled(gap.count())});
      }
    }
    const Batch sent = SimulatedService::Trimmed(batch);
    const double start = CpuSeconds();
    RETURN_IF_ERROR(recording->Write(sent));
    cpu_seconds += CpuSeconds() - start;
    samples += sent.samples.size();
  }
  fmt::print("samples {}\ncpu_seconds {}\n", samples, cpu_seconds);
  return recording->Finish();
}

// Each agent has its own connection, and sends a window every ten seconds, twice.
Result<> Agents(const std::string& url, int count) {
  constexpr int kServices = 50;
  std::vector<SimulatedService> services;
  services.reserve(kServices);
  for (int service = 0; service < kServices; ++service) services.emplace_back(service, 1);
  std::mutex mutex;
  std::atomic<int> failures = 0;
  const auto run = [&](int agent, Time time) -> Result<> {
    ASSIGN_OR_RETURN(const auto sink, OpenSink(url));
    const std::string host = fmt::format("host-{}", agent);
    const std::string name = fmt::format("service-{}", agent % kServices);
    for (int round = 0; round < 2; ++round, time += kWindow) {
      std::this_thread::sleep_until(time);
      std::unique_lock lock(mutex);
      Batch batch = SimulatedService::Trimmed(services[agent % kServices].Window(
          {time - kWindow, time}, kDraws, {{"service_name", name}, {"host", host}}));
      lock.unlock();
      batch.id = Hash128::Of(fmt::format("{} {}", host, ToNanos(time)));
      RETURN_IF_ERROR(sink->Write(batch));
    }
    return {};
  };
  std::vector<std::jthread> agents(count);
  for (int agent = 0; agent < count; ++agent) {
    agents[agent] = std::jthread([&, agent, time = Now() + kWindow * agent / count] {
      if (!run(agent, time)) ++failures;
    });
  }
  agents.clear();
  return failures == 0 ? Result<>() : Fail("{} agents failed", failures.load());
}

}  // namespace
}  // namespace pilotlight::store

int main(int count, char** arguments) {
  using namespace pilotlight::store;
  const std::map<std::string_view, decltype(&Windows)> steps{
      {"windows", Windows},    {"earlier-days", EarlierDays}, {"last-hour", LastHour},
      {"this-hour", ThisHour}, {"flame-graph", FlameGraph},   {"captured", Captured},
      {"agents", Agents},      {"real-windows", RealWindows}, {"services", Services},
      {"churn", Churn}};
  if (count != 4 || !steps.contains(arguments[1])) {
    pilotlight::LogError("usage: store_bench STEP PLACE NUMBER");
    return 2;
  }
  const auto result = steps.at(arguments[1])(arguments[2], std::atoi(arguments[3]));
  if (!result) pilotlight::LogError("{}", result.error().message);
  return result ? 0 : 1;
}
