#pragma once

// Lets tests read bytes, and look at what came of them.

#include <string>
#include <string_view>

#include "base/file.h"
#include "base/testing/support.h"
#include "formats/read.h"
#include "profile/testing/folded.h"

namespace pilotlight {

inline std::string SampleFile(std::string_view name) {
  return Must(ReadFile(fmt::format("src/formats/testing/samples/{}", name)));
}

inline std::string Replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

inline Imported Import(std::string_view bytes, const ReadOptions& options = {}) {
  return Must(ImportProfile(bytes, options));
}

// The samples of one type, by default the first.
inline std::vector<Sample> SamplesOf(const Imported& imported, std::string_view type = "") {
  std::vector<Sample> samples;
  for (const Sample& sample : imported.batch.samples) {
    if (type.empty() ? sample.type == 0 : imported.batch.types[sample.type].name == type) {
      samples.push_back(sample);
    }
  }
  return samples;
}

inline FoldedSums Sums(const Imported& imported, std::string_view type = "") {
  FoldedSums sums;
  for (const Sample& sample : SamplesOf(imported, type)) {
    sums[FoldedStack(imported.batch.dictionary, sample.stack)] +=
        static_cast<std::int64_t>(sample.value.sum);
  }
  return sums;
}

inline Value Total(const Imported& imported, std::string_view type = "") {
  Value total;
  for (const Sample& sample : SamplesOf(imported, type)) total += sample.value;
  return total;
}

// "a=1 b=2"
inline std::string LabelsText(const Dictionary& dictionary, LabelSetId labels) {
  std::vector<std::string> pairs;
  for (const Label label : dictionary[labels]) {
    pairs.push_back(fmt::format("{}={}", dictionary[label.name], dictionary[label.value]));
  }
  return JoinText(pairs, " ");
}

inline std::string FirstLabels(const Imported& imported, std::string_view type = "") {
  return LabelsText(imported.batch.dictionary, SamplesOf(imported, type).at(0).labels);
}

// The kinds of a stack's frames, root first: "n" for a name alone, "x" native, "k" and "m".
inline std::string Kinds(const Imported& imported, const Sample& sample) {
  const Dictionary& dictionary = imported.batch.dictionary;
  std::string kinds;
  for (const FrameId frame : dictionary[sample.stack].frames)
    kinds += "nxkm"[Index(dictionary[frame].kind)];
  return kinds;
}

inline std::string Warnings(const Imported& imported) {
  return JoinText(imported.report.Warnings(), "\n");
}

}  // namespace pilotlight
