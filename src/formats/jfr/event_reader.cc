#include "formats/jfr/event_reader.h"

#include <algorithm>

namespace pilotlight::jfr {

std::string EventReader::ClassName(const Object& owner, std::string_view field) {
  std::string name = chunk_.Text(chunk_.Follow(owner, field), "name");
  std::ranges::replace(name, '/', '.');
  return name;
}

FrameId EventReader::FrameOf(const Object& frame) {
  const std::array key{frame.Integer("method"), frame.Integer("lineNumber"), frame.Integer("type")};
  const auto [known, added] = frames_.try_emplace(key);
  if (!added) return known->second;

  const Object method = chunk_.Follow(frame, "method");
  if (method.type == nullptr) {
    importer_.Repair("it refers to a method that is not in the file");
    return known->second = importer_.UnknownFrame();
  }
  // async-profiler gives native code its library for a class, or none.
  const std::string how = chunk_.Text(frame, "type");
  const std::string owner = ClassName(method, "type");
  const std::string name = chunk_.Text(method, "name");
  const bool is_java =
      !owner.empty() && how != "C++" && !owner.contains(".so") && !owner.ends_with(".dylib");
  const Line line{.function = importer_.AddText(owner.empty() ? name : owner + "." + name),
                  .line = LineNumber(static_cast<std::int32_t>(key[1])),
                  .inlined = how == "Inlined"};
  const FrameKind kind = how == "Kernel" ? FrameKind::kKernel
                         : is_java       ? FrameKind::kManaged
                                         : FrameKind::kNamed;
  return known->second = importer_.AddFrame({.kind = kind, .lines = {&line, 1}});
}

StackId EventReader::StackOf(const Object& event) {
  const std::uint64_t key = event.Integer("stackTrace");
  const auto [known, added] = stacks_.try_emplace(key);
  if (!added) return known->second;

  const Object trace = chunk_.Follow(event, "stackTrace");
  if (trace.type == nullptr && key != 0) importer_.Repair("its stack is not in the file");
  std::vector<FrameId> frames;
  for (const Object& frame :
       chunk_.Items(trace, "frames", importer_.options().limits.stack_depth + 1)) {
    frames.push_back(FrameOf(frame));
  }
  std::ranges::reverse(frames);
  const Cut cut = trace.Integer("truncated") != 0 ? Cut::kTooDeep : Cut::kWhole;
  return known->second = importer_.AddStack(frames, cut);
}

LabelSetId EventReader::LabelsOf(const Object& event) {
  const auto either = [&](std::string_view one, std::string_view other) {
    return event.FindField(one) != nullptr ? one : other;
  };
  const std::string_view thread_field = either("sampledThread", "eventThread");
  const std::string_view lock_field = either("monitorClass", "parkedClass");
  const std::array key{event.Integer(thread_field), event.Integer(lock_field),
                       event.Integer("contextId"),  event.Integer("spanId"),
                       event.Integer("spanName"),   event.Integer("traceIdHi"),
                       event.Integer("traceIdLo")};
  const auto [known, added] = label_sets_.try_emplace(key);
  if (!added) return known->second;

  const auto [thread_key, lock_key, context, span, span_name, trace_high, trace_low] = key;
  const Object thread = chunk_.Follow(event, thread_field);
  std::string name = chunk_.Text(thread, "javaName");
  if (name.empty()) name = chunk_.Text(thread, "osName");
  const std::uint64_t tid = thread.Integer("osThreadId");
  const std::string lock = ClassName(event, lock_field);
  const std::string span_id = fmt::format("{:016x}", span);
  const std::string trace_id = fmt::format("{:016x}{:016x}", trace_high, trace_low);

  std::vector<LabelText> labels = contexts_.Labels(context, importer_.options().limits.labels + 1);
  if (span != 0) labels.push_back({"span_id", span_id});
  if (span_name != 0) labels.push_back({"span_name", contexts_.String(span_name)});
  if ((trace_high | trace_low) != 0) labels.push_back({"trace_id", trace_id});
  const LabelSetId set =
      importer_.AddOwnLabels(std::array{LabelText{"lock", lock}}, importer_.AddLabels(labels));
  return known->second = importer_.AddThread(name, "", tid == 0 ? "" : std::to_string(tid), set);
}

}  // namespace pilotlight::jfr
