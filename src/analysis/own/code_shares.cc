#include "analysis/own/code_shares.h"

#include <algorithm>

namespace pilotlight {

CodeShares& CodeShares::operator+=(const CodeShares& other) {
  total += other.total;
  own += other.own;
  collection += other.collection;
  loading += other.loading;
  for (std::size_t at = 0; at < by_language.size(); ++at) by_language[at] += other.by_language[at];
  return *this;
}

Language CodeShares::MainLanguage() const {
  return static_cast<Language>(std::ranges::max_element(by_language) - by_language.begin());
}

bool CodeShares::IsBuried() const {
  Int128 scripted = 0;
  for (const Language language : {Language::kPython, Language::kJava, Language::kJavaScript,
                                  Language::kRuby, Language::kPhp}) {
    scripted += by_language[Index(language)];
  }
  // Where the scripts' frames could not be read, nothing would be left.
  return total.sum > 0 && 2 * scripted > total.sum && 20 * own.sum > total.sum;
}

CodeMeter::CodeMeter(const Dictionary& dictionary, const OwnCode& own)
    : reader_(dictionary), finder_(dictionary, own), stacks_(dictionary.stack_count()) {}

void CodeMeter::Add(const Profile::Row& row, CodeShares& shares) {
  Judgement& stack = stacks_[Index(row.stack)];
  if (!stack.is_made) {
    const std::span<const Call> calls = reader_.Read(row.stack);
    stack = {true, finder_.HasOwnCode(calls), finder_.ActivityOf(calls), finder_.LanguageOf(calls)};
  }
  shares.total += row.value;
  if (stack.has_own_code) shares.own += row.value;
  if (stack.activity == Activity::kCollection) shares.collection += row.value;
  if (stack.activity == Activity::kLoading) shares.loading += row.value;
  shares.by_language[Index(stack.language)] += row.value.sum;
}

CodeShares MeasureCode(const Profile& profile, const OwnCode& own) {
  CodeMeter meter(profile.dictionary, own);
  CodeShares shares;
  for (const Profile::Row& row : profile.rows) meter.Add(row, shares);
  return shares;
}

}  // namespace pilotlight
