#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <filesystem>

#include <brood/brood.hpp>

namespace brood {

void PrintTo(const Value& value, std::ostream* out);  // NOLINT(readability-identifier-naming)

}  // namespace brood

namespace brood::test {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

/// Runs the body on a fresh loop, then checks that it left no descriptor open and no child unreaped.
void run_and_check(Task<> (*body)());

/// A test whose body may `co_await`. It uses EXPECT only, since ASSERT expands to a plain `return`.
#define ASYNC_TEST(suite, name)                               \
  Task<> suite##_##name##_body();                             \
  TEST(suite, name) { run_and_check(suite##_##name##_body); } \
  Task<> suite##_##name##_body()

/// The `Error` that a task or a call ends with. Fails the test if there is none.
template <class T>
Task<Error> failure_of(Task<T> task) {
  try {
    (void)co_await task;
  } catch (const Error& error) {
    co_return error;
  }
  ADD_FAILURE() << "the task did not fail";
  co_return Error({}, "", "");
}

Error thrown_by(const Function<void()>& call);

/// Checks a property on random inputs, with a fixed seed.
template <class Property>
void check_property(const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20270102;
  parameters.maxSuccess = 300;
  rc::detail::TestListenerAdapter quiet;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, quiet);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

/// A task that waits for ever, and sets `cancelled` when it is destroyed.
Task<> hang(bool* cancelled = nullptr);
Task<int> later(int value);
Task<int> fail_later(std::string what);

/// A fresh folder, removed with all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] std::string operator/(std::string_view name) const { return path / name; }
  /// Creates the file, and its folders, and returns its path.
  std::string write(std::string_view name, std::string_view contents) const;

  std::filesystem::path path;
};

/// Works in a folder, which is also $BROOD_HOME, for a scope.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::filesystem::path& folder) {
    current_path(folder);
    set_env("BROOD_HOME", folder.native());
  }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() {
    current_path(before_);
    unset_env("BROOD_HOME");
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

/// A script in tests/fixtures, or, for a name without an extension, a program built from there.
std::string fixture(std::string_view name);
/// Whether the process exists and is not a zombie.
bool is_running(pid_t pid);
/// Waits until a process that is not our child has gone.
Task<> until_gone(pid_t pid);

}  // namespace brood::test
