#include <brood/process/options.hpp>

namespace brood {
namespace {

template <class T>
Borrowed<T> borrowed_from(const std::optional<T>& owned) {
  return owned ? Borrowed<T>(*owned) : Borrowed<T>();
}

}  // namespace

OwnedProcessOptions::OwnedProcessOptions() noexcept = default;

OwnedProcessOptions::operator ProcessOptions() const {
  return {cwd,
          borrowed_from(env),
          argv0,
          shell,
          uid,
          gid,
          timeout,
          kill_signal,
          kill_grace,
          max_buffer,
          encoding,
          borrowed_from(signal),
          input,
          detached,
          kill_tree,
          die_with_parent,
          silent,
          exec_path,
          borrowed_from(exec_argv),
          serialization,
          stdio,
          terminal_size};
}

}  // namespace brood
