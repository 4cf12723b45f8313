// The steps of bench/clickhouse.py. PLACE is ClickHouse's URL, or the directory of an embedded
// store.

#include <cstdlib>
#include <map>

#include "base/log.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/sqlite/store.h"
#include "store/testing/simulated_service.h"

namespace pilotlight::store {
namespace {

constexpr Time kToday = Time(std::chrono::days(20'520));
constexpr Time kNow = kToday + 12h + 30min + 20s;
constexpr int kHosts = 4;

Result<std::unique_ptr<Store>> Open(const std::string& place, Duration raw_retention) {
  const auto clock = [] { return kNow; };
  if (place.starts_with("http://")) {
    return OpenClickHouse(
        {.urls = place, .raw_retention = raw_retention, .clock = clock, .background = false});
  }
  return OpenStore(place, {.raw_retention = raw_retention, .clock = clock, .background = false});
}

// Each host has one busy CPU and 16 threads at 99 Hz, with the jitter and weights of a real
// capture. A batch has 24,000 samples, as a commit of a busy server does.
Result<> Capture(Store& store, Time from, Duration length) {
  constexpr Duration kEighth = 1'262'626ns;
  SimulatedService service(1, 1);
  std::size_t samples = 0;
  for (Time time = from; time < from + length; time += 1min) {
    Batch& batch = service.Window({time, time + 1min}, 0, {});
    for (int host = 0; host < kHosts; ++host) {
      std::vector<LabelSetId> threads;
      for (int tid = 4000; tid < 4016; ++tid) {
        threads.push_back(service.dictionary().AddLabels({{"service_name", "api"},
                                                          {"host", fmt::format("web-{}", host)},
                                                          {"exe", "/srv/app"},
                                                          {"source", "capture"},
                                                          {"pid", "4000"},
                                                          {"tid", std::to_string(tid)},
                                                          {"thread", "worker"}}));
      }
      Duration gap{};
      for (Time tick = time; tick < batch.range.to; tick += gap) {
        gap = kEighth * (4 + service.Below(9));
        batch.samples.push_back({tick, 0ns, 0, service.DrawStack(), threads[service.Below(16)],
                                 Value::Sampled(gap.count())});
      }
    }
    RETURN_IF_ERROR(store.Write(batch));
    samples += batch.samples.size();
  }
  fmt::print("{}\n", samples);
  return {};
}

// A day's samples are one window, since the queries of those days read only their rollups.
Result<> EarlierDays(Store& store) {
  for (int day = 1; day <= 30; ++day) {
    SimulatedService service(1, day + 1);
    const Time start = kToday - day * 24h;
    for (int host = 0; host < kHosts; ++host) {
      RETURN_IF_ERROR(store.Write(
          service.Window({start, start + 1min}, 8'640'000,
                         {{"service_name", "api"}, {"host", fmt::format("web-{}", host)}})));
    }
  }
  return store.Compact();
}

template <class Answer>
Result<> Done(const Result<Answer>& answer) {
  return answer ? Result<>() : Fail(answer.error());
}

Result<> Step(std::string_view name, const std::string& place) {
  ASSIGN_OR_RETURN(const auto store, Open(place, name == "expire" ? 1h : 72h));
  const Query hour{.range = {kNow - 1h, kNow}};
  const Query month{.range = {kNow - 30 * 24h, kNow}};
  const std::map<std::string_view, std::function<Result<>()>> steps{
      {"open", [] { return Result<>(); }},
      {"yesterday", [&] { return Capture(*store, kToday - 2h, 1h); }},
      {"last-hour", [&] { return Capture(*store, kNow - 1h, 30min); }},
      {"this-hour", [&] { return Capture(*store, kNow - 30min, 30min); }},
      {"earlier-days", [&] { return EarlierDays(*store); }},
      {"compact", [&] { return store->Compact(); }},
      {"expire", [&] { return store->Compact(); }},
      {"hour", [&] { return Done(store->Merge(hour, {.by_function = true})); }},
      {"month", [&] { return Done(store->Merge(month, {.by_function = true})); }},
      {"history", [&] { return Done(store->Totals(month, {.step = 6h, .spread = true})); }},
      {"labels", [&] { return Done(store->Describe(month, /*with_labels=*/true)); }}};
  return steps.contains(name) ? steps.at(name)() : Fail("there is no step {}", name);
}

}  // namespace
}  // namespace pilotlight::store

int main(int count, char** arguments) {
  using namespace pilotlight;
  const Result<> result = count == 3 ? store::Step(arguments[1], arguments[2])
                                     : Fail("usage: clickhouse_bench STEP PLACE");
  if (!result) LogError("{}", result.error().message);
  return result ? 0 : 1;
}
