#pragma once

// What the unit tests of every folder share.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "base/result.h"

namespace pilotlight {

// The value of a Result that must have succeeded. Otherwise the test fails with its message.
template <class T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// Passes if `result` failed with a message that contains `part`.
template <class T>
testing::AssertionResult FailsWith(const Result<T>& result, std::string_view part) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.error().message.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it failed with: " << result.error().message;
}

// A new directory, removed with its contents at the end of the scope.
class TempDir {
 public:
  TempDir() : path_(testing::TempDir() + "pilotlight-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_;
};

}  // namespace pilotlight
