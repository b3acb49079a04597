#include "support.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "base/scope_exit.hpp"
#include "core/fd_watcher.hpp"
#include "value/codec.hpp"

namespace brood {

void PrintTo(const Value& value, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  detail::ByteBuffer bytes;
  detail::write_v8(value, bytes);
  *out << Value::name_of(value.type()) << ' ' << testing::PrintToString(std::string(bytes.view().substr(0, 400)));
}

}  // namespace brood

namespace brood::test {
namespace {

long open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

}  // namespace

void run_and_check(Task<> (*body)()) {
  run([] {});  // libuv opens a pipe of its own the first time.
  const auto before = open_descriptors();
  run(body);
  EXPECT_EQ(open_descriptors(), before) << "descriptors were left open";
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left running or unreaped";
}

Error thrown_by(const Function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "the call did not throw";
  return {{}, "", ""};
}

Task<> hang(bool* cancelled) {
  const detail::ScopeExit note([cancelled] {
    if (cancelled != nullptr) *cancelled = true;
  });
  co_await sleep(1h);
}

Task<int> later(int value) {
  co_await immediate();
  co_return value;
}

Task<int> fail_later(std::string what) {
  co_await immediate();
  throw Error(std::errc::io_error, what, "");
}

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "brood-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw last_error("create", pattern);
  path = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string TempFolder::write(std::string_view name, std::string_view contents) const {
  std::filesystem::create_directories((path / name).parent_path());
  write_file_sync(*this / name, contents);
  return *this / name;
}

std::string fixture(std::string_view name) {
  return (name.find('.') == std::string_view::npos ? TESTS_BINARY_DIR "/" : TESTS_SOURCE_DIR "/fixtures/") +
         std::string(name);
}

bool is_running(pid_t pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  return !status.empty() && status.find(") Z") == std::string::npos && status.find(") X") == std::string::npos;
}

Task<> until_gone(pid_t pid) {
  const Fd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!pidfd) co_return;
  detail::FdWatcher watcher(pidfd.get());
  co_await watcher.readable();
}

}  // namespace brood::test
