#pragma once

#include <array>
#include <vector>

#include "analysis/routines.h"
#include "profile/profile.h"

namespace pilotlight {

// Whose code some samples were in.
struct CodeShares {
  Value total;
  Value own;         // Stacks with own code.
  Value collection;  // Of garbage.
  Value loading;
  std::array<Int128, kLanguageNames.size()> by_language{};

  CodeShares& operator+=(const CodeShares& other);
  Language MainLanguage() const;
  // Whether a picture is better without all other frames: in these languages, a framework and an
  // interpreter are most of every stack.
  bool IsBuried() const;
};

// Judges each stack of a dictionary once.
class CodeMeter {
 public:
  CodeMeter(const Dictionary& dictionary, const OwnCode& own);

  void Add(const Profile::Row& row, CodeShares& shares);

 private:
  struct Judgement {
    bool is_made = false;
    bool has_own_code = false;
    Activity activity = Activity::kNone;
    Language language = Language::kNative;
  };

  StackReader reader_;
  CallerFinder finder_;
  std::vector<Judgement> stacks_;
};

CodeShares MeasureCode(const Profile& profile, const OwnCode& own);

}  // namespace pilotlight
