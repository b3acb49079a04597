// One of each shape that gcc12-coroutines.query must find. Never built.
#include <coroutine>
#include <string>

struct Task : std::suspend_never {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};

struct Options {
  std::string name;
};

Task start(const Options& options);
Task call(auto callable) { return {}; }

Task owning_aggregate() { co_await start({"name"}); }

Task owning_lambda(std::string name) {
  co_await call([name] {});
}

Task conditional(bool first) { co_await (first ? owning_aggregate() : owning_lambda("name")); }

Task rethrow(Task task) { throw(co_await task, 1); }
