#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/jfr/event_reader.h"
#include "formats/jfr/jfr.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

using namespace std::string_view_literals;
using namespace jfr;

constexpr std::string_view kExecutionSample = "jdk.ExecutionSample";
constexpr std::string_view kAllocationSample = "jdk.ObjectAllocationSample";
constexpr std::string_view kWallSample = "profiler.WallClockSample";
constexpr std::string_view kLiveObject = "profiler.LiveObject";
constexpr std::string_view kOldObject = "jdk.OldObjectSample";

// An event with a stack, and the field that weighs it. Without one it counts once.
struct EventType {
  std::string_view event;
  std::string_view type;
  std::string_view unit;
  std::string_view field;
};

constexpr auto kEventTypes = std::to_array<EventType>({
    {kExecutionSample, "samples", "count"},
    {"jdk.NativeMethodSample", "native_samples", "count"},
    {"jdk.CPUTimeSample", "cpu", "nanoseconds", "samplingPeriod"},
    {kWallSample, "wall", "nanoseconds", "samples"},
    // A buffer is taken for every so many bytes, so its size is the sample's weight.
    {"jdk.ObjectAllocationInNewTLAB", "alloc", "bytes", "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", "alloc", "bytes", "allocationSize"},
    {kAllocationSample, "alloc", "bytes", "weight"},
    {"jdk.JavaMonitorEnter", "lock", "nanoseconds", "duration"},
    {"jdk.ThreadPark", "park", "nanoseconds", "duration"},
    {"profiler.Malloc", "malloc", "bytes", "size"},
    {"profiler.NativeLock", "native_lock", "nanoseconds", "duration"},
    {"jdk.MethodTrace", "method_time", "nanoseconds", "duration"},
    // The sampled objects that are still there when a recording ends. They are not scaled up.
    {kLiveObject, "live_bytes", "bytes", "allocationSize"},
    {kOldObject, "old_objects", "count"},
    // Apart from the JDK's, beside which they may be recorded at another rate.
    {"datadog.ExecutionSample", "datadog_cpu_samples", "count"},
    {"datadog.MethodSample", "datadog_wall_samples", "count"},
});

// "20 ms" from the JDK, or a bare number of nanoseconds from async-profiler.
std::optional<Duration> ParseInterval(std::string_view text) {
  const auto number = ParseNumber<std::uint32_t>(TakeWord(text));
  const auto unit = NanosPerUnit(text.empty() ? "ns" : text);
  if (!number || !unit || *number == 0) return std::nullopt;
  return std::min<Duration>(Duration(*number * *unit), 1min);
}

// The JDK gives a stack to its own bookkeeping too.
bool HasStacks(const Class& event) {
  return !event.name.starts_with("jdk.Active") &&
         Object{.type = &event}.FindField("stackTrace") != nullptr;
}

// What one chunk must know of those before it: async-profiler states its settings only once.
struct Settings {
  Duration tick{};
  Duration wall_tick{};
  bool samples_wall_time = false;  // Its execution samples are of sleeping threads too.

  void Read(Chunk& chunk, const Object& event) {
    const std::string name = chunk.Text(event, "name");
    const std::string value = chunk.Text(event, "value");
    const Class* subject = chunk.FindClass(event.Integer("id"));
    const bool of_samples = subject != nullptr && subject->name == kExecutionSample;
    if (name == "event") samples_wall_time = value == "wall";
    if (name == "wall") wall_tick = ParseInterval(value).value_or(wall_tick);
    if (of_samples && (name == "interval" || name == "period")) {
      tick = ParseInterval(value).value_or(tick);
    }
  }
};

class ChunkReader {
 public:
  ChunkReader(Chunk& chunk, const Contexts& contexts, Settings& settings, Importer& importer)
      : chunk_(chunk),
        reader_(chunk, contexts, importer),
        settings_(settings),
        importer_(importer) {}

  // `events_seen` counts through the whole file, for the report.
  Result<> Read(std::uint64_t& events_seen) {
    bool has_buffers = false;
    bool has_execution_samples = false;
    for (const Chunk::Event& event : chunk_.events()) {
      if (event.type == nullptr) continue;
      if (event.type->name == "jdk.ActiveSetting") settings_.Read(chunk_, chunk_.Decode(event));
      has_buffers |= event.type->name == "jdk.ObjectAllocationInNewTLAB";
      has_execution_samples |= event.type->name == kExecutionSample;
    }
    for (const Chunk::Event& event : chunk_.events()) {
      importer_.At("event", ++events_seen);
      if (event.type == nullptr) {
        importer_.Skip("its type is not described in the file");
        continue;
      }
      const auto* kind = std::ranges::find(kEventTypes, event.type->name, &EventType::event);
      if (kind == kEventTypes.end()) {
        if (HasStacks(*event.type)) left_out_.insert(event.type->name);
        continue;
      }
      // The JDK can record the same allocations, and the same CPU time, in two ways at once.
      if (has_buffers && kind->event == kAllocationSample) continue;
      if (has_execution_samples && importer_.options().ticks_as_cpu && kind->type == "cpu")
        continue;
      RETURN_IF_ERROR(ReadEvent(*kind, chunk_.Decode(event)));
    }
    if (importer_.options().is_push && !left_out_.empty()) {
      importer_.Note(fmt::format("left out events that are of no profile type: {}",
                                 JoinText(std::vector(left_out_.begin(), left_out_.end()), ", ")));
    }
    if (chunk_.exhausted()) return Fail(ErrorCode::kBadData, "the JFR constants are corrupt");
    return {};
  }

 private:
  Result<> ReadEvent(const EventType& kind, const Object& event) {
    if (event.type == nullptr) {
      importer_.Skip("it is malformed");
      return {};
    }
    Sample sample{.time = chunk_.TicksToTime(event.Integer("startTime")),
                  .stack = reader_.StackOf(event),
                  .labels = reader_.LabelsOf(event)};
    const auto add = [&](std::string_view type, std::string_view unit, Value value) {
      sample.type = importer_.AddType(type, unit);
      sample.value = value;
      if (type == "samples") importer_.MakeDefault(sample.type);
      return importer_.Add(sample);
    };

    if (kind.event == kLiveObject || kind.event == kOldObject) {
      sample.span = std::min<Duration>(chunk_.length(), 24h);  // The most that a store takes.
      sample.time = chunk_.start().value_or(Time()) + chunk_.length() - sample.span;
    }
    if (kind.event == kLiveObject) RETURN_IF_ERROR(add("live", "count", Value::Ticks(1, 1)));
    if (kind.event == kExecutionSample && importer_.options().ticks_as_cpu) {
      const Value tick = Value::Sampled(settings_.tick.count());
      if (settings_.samples_wall_time) RETURN_IF_ERROR(add("wall", "nanoseconds", tick));
      if (chunk_.Text(event, "state") == "STATE_SLEEPING") return {};
      return add("cpu", "nanoseconds", tick);
    }
    return add(kind.type, kind.unit, Weigh(kind, event));
  }

  Value Weigh(const EventType& kind, const Object& event) const {
    if (kind.field.empty()) return Value::Ticks(1, 1);
    const auto amount =
        std::max<std::int64_t>(static_cast<std::int64_t>(event.Integer(kind.field)), 0);
    if (kind.event == kWallSample) {
      const Duration tick = settings_.wall_tick > 0ns ? settings_.wall_tick : settings_.tick;
      return Value::Ticks(Int128{static_cast<std::uint32_t>(amount)} * tick.count(),
                          static_cast<std::uint32_t>(amount));
    }
    return Value::Sampled(kind.unit == "nanoseconds" ? chunk_.TicksToDuration(amount).count()
                                                     : amount);
  }

  Chunk& chunk_;
  EventReader reader_;
  Settings& settings_;
  Importer& importer_;
  std::set<std::string> left_out_;
};

}  // namespace

bool IsJfr(std::string_view bytes) { return bytes.starts_with("FLR\0"sv); }

Result<> ReadJfr(std::string_view bytes, Importer& importer) {
  if (!IsJfr(bytes)) return Fail(ErrorCode::kBadData, "it is not JFR: it does not begin with FLR");
  Contexts contexts;
  RETURN_IF_ERROR(contexts.Read(importer));
  Settings settings{.tick = importer.options().jfr_tick};
  std::uint64_t events = 0;
  for (std::uint64_t number = 1; !bytes.empty(); ++number) {
    importer.At("chunk", number);
    ASSIGN_OR_RETURN(const auto chunk, Chunk::Take(bytes, importer));
    if (number == 1 && chunk->start()) importer.HasTimeOfDay();
    const Time start = chunk->start().value_or(Time());
    importer.Watched({start, start + chunk->length()});
    RETURN_IF_ERROR(ChunkReader(*chunk, contexts, settings, importer).Read(events));
  }
  return {};
}

}  // namespace pilotlight
