#include <algorithm>

#include "base/text.h"
#include "formats/jfr/event_places.h"
#include "formats/jfr/jfr.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

using namespace std::string_view_literals;
using namespace jfr;

constexpr std::string_view kExecutionSample = "jdk.ExecutionSample";
constexpr std::string_view kAllocationSample = "jdk.ObjectAllocationSample";
constexpr std::string_view kWallSample = "profiler.WallClockSample";

// An event with a stack, and the field that weighs it. Without one it counts once.
struct Meaning {
  std::string_view event;
  std::string_view type;
  std::string_view unit;
  std::string_view field;
};

constexpr auto kMeanings = std::to_array<Meaning>({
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
        places_(chunk, contexts, importer),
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
      const auto* meaning = std::ranges::find(kMeanings, event.type->name, &Meaning::event);
      if (meaning == kMeanings.end()) continue;
      // The JDK can record the same allocations, and the same CPU time, in two ways at once.
      if (has_buffers && meaning->event == kAllocationSample) continue;
      if (has_execution_samples && importer_.options().ticks_as_cpu && meaning->type == "cpu")
        continue;
      RETURN_IF_ERROR(ReadEvent(*meaning, chunk_.Decode(event)));
    }
    if (chunk_.exhausted()) return Fail(ErrorCode::kBadData, "the JFR constants are corrupt");
    return {};
  }

 private:
  Result<> ReadEvent(const Meaning& meaning, const Object& event) {
    if (event.type == nullptr) {
      importer_.Skip("it is malformed");
      return {};
    }
    Sample sample{.time = chunk_.TicksToTime(event.Integer("startTime")),
                  .stack = places_.StackOf(event),
                  .labels = places_.LabelsOf(event)};
    const auto add = [&](std::string_view type, std::string_view unit, Value value) {
      sample.type = importer_.AddType(type, unit);
      sample.value = value;
      if (type == "samples") importer_.MakeDefault(sample.type);
      return importer_.Add(sample);
    };

    if (meaning.event == kExecutionSample && importer_.options().ticks_as_cpu) {
      const Value tick = Value::Sampled(settings_.tick.count());
      if (settings_.samples_wall_time) RETURN_IF_ERROR(add("wall", "nanoseconds", tick));
      if (chunk_.Text(event, "state") == "STATE_SLEEPING") return {};
      return add("cpu", "nanoseconds", tick);
    }
    return add(meaning.type, meaning.unit, Weigh(meaning, event));
  }

  Value Weigh(const Meaning& meaning, const Object& event) const {
    if (meaning.field.empty()) return Value::Ticks(1, 1);
    const auto amount =
        std::max<std::int64_t>(static_cast<std::int64_t>(event.Integer(meaning.field)), 0);
    if (meaning.event == kWallSample) {
      const Duration tick = settings_.wall_tick > 0ns ? settings_.wall_tick : settings_.tick;
      return Value::Ticks(Int128{static_cast<std::uint32_t>(amount)} * tick.count(),
                          static_cast<std::uint32_t>(amount));
    }
    return Value::Sampled(meaning.unit == "nanoseconds" ? chunk_.TicksToDuration(amount).count()
                                                        : amount);
  }

  Chunk& chunk_;
  EventPlaces places_;
  Settings& settings_;
  Importer& importer_;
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
