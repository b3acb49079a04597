#include <unistd.h>

#include <filesystem>
#include <map>

#include <brood/core/timer.hpp>
#include <brood/io/file.hpp>
#include <brood/script/script_worker.hpp>
#include <brood/value/convert.hpp>
#include <brood/value/json.hpp>

#include "base/wtf8.hpp"
#include "core/loop.hpp"
#include "script/builtins.hpp"
#include "script/engine.hpp"
#include "script/message_bridge.hpp"
#include "thread/this_thread.hpp"

namespace brood {
namespace detail {
namespace {

/// Joins an engine to its worker's loop. js/runtime.js builds Node's interface on the functions defined here,
/// which js/host.d.ts describes.
class ScriptHost {
 public:
  void start(Port<Value> parent, const std::string& script, const Value& worker_data, bool eval) {
    parent_ = std::move(parent);
    define_module_functions();
    define_port_functions();
    define_timer_functions();
    define_process_functions();
    guarded([&] {
      const auto* runtime = engine_.call(load_builtin("runtime"), {host_});
      for (const char* name : {"start", "deliver", "fire", "runTicks"})
        entries_[name] = engine_.keep(engine_.get(runtime, name));
      engine_.on_unhandled_rejection(engine_.get(runtime, "onUnhandledRejection"));
      const auto* data = worker_data.is<Undefined>() ? engine_.undefined() : bridge_.to_engine(worker_data);
      const Value settings = Object{{"script", script},
                                    {"eval", eval},
                                    {"threadId", thread_id()},
                                    {"cwd", std::filesystem::current_path().string()}};
      engine_.call(entries_["start"], {engine_.make_text(to_json(settings)), data});
    });
  }

 private:
  using Arguments = Engine::Arguments;

  /// Once the script has ended, whatever of it still runs has no effect.
  template <class F>
  void define(std::string_view name, F function) {
    const auto call = [this, function](Arguments args) -> JSValueRef {
      if (ended_) return nullptr;
      if constexpr (std::is_void_v<decltype(function(args))>) {
        function(args);
        return nullptr;
      } else {
        return function(args);
      }
    };
    engine_.set(host_, name, engine_.make_function(call));
  }

  void end(const std::exception_ptr& how) {
    ended_ = true;
    Loop::current().fail(how);
    engine_.stop_soon();
  }

  /// The runtime reports the script's own errors, so what is thrown here is the engine being stopped.
  template <class F>
  void guarded(const F& enter) {
    try {
      if (!must_stop()) enter();
    } catch (const Engine::Thrown& thrown) {
      if (!must_stop()) throw ForeignError("a script", {.message = engine_.text_of(thrown.value)});
    }
  }

  [[nodiscard]] bool must_stop() const { return ended_ || terminated_.stop_requested(); }

  JSValueRef compile(std::string_view source, std::string_view file) {
    // All on the first line, so that line numbers hold.
    return engine_.evaluate(
        std::string("(function (exports, require, module, __filename, __dirname) {").append(source).append("\n})"),
        file);
  }

  JSValueRef load_builtin(const std::string& name) {
    static const std::map<std::string_view, std::string_view> sources{
        {"decode", builtins::decode},   {"encode", builtins::encode},   {"format", builtins::format},
        {"inspect", builtins::inspect}, {"modules", builtins::modules}, {"process", builtins::process},
        {"runtime", builtins::runtime}, {"timers", builtins::timers}};
    auto* module = engine_.make_object();
    engine_.call(compile(sources.at(name), "brood:" + name), {module, engine_.get(host_, "require"), module});
    return engine_.get(module, "exports");
  }

  void define_module_functions() {
    define("require", [this](Arguments args) {
      return load_builtin(engine_.text_of(args[0]).substr(std::string_view("./").size()));
    });
    define("compile", [this](Arguments args) { return compile(engine_.text_of(args[0]), engine_.text_of(args[1])); });
    define("readFile", [this](Arguments args) { return engine_.make_text(read_file_sync(engine_.text_of(args[0]))); });
    define("findFile", [this](Arguments args) -> JSValueRef {
      std::error_code missing;
      const auto path = std::filesystem::canonical(engine_.text_of(args[0]), missing);
      return std::filesystem::is_regular_file(path, missing) ? engine_.make_text(path.string()) : nullptr;
    });
  }

  Task<> deliver_messages() {
    while (!must_stop()) {
      const bool open = co_await parent_.arrival();
      if (!open) break;
      guarded([&] { engine_.call(entries_["deliver"], {}); });
    }
  }

  void post(Value message) {
    try {
      parent_.post(std::move(message));
    } catch (const Error& error) {
      if (error.code() != std::errc::broken_pipe) throw;  // Node drops what is posted to a closed port.
    }
  }

  void define_port_functions() {
    define("receive", [this](Arguments) -> JSValueRef {
      const auto message = listening_ && !must_stop() ? parent_.try_receive() : std::nullopt;
      return message ? bridge_.to_engine(*message) : nullptr;
    });
    define("post", [this](Arguments args) { post(bridge_.from_engine(args[0], args[1])); });
    define("readText", [this](Arguments args) { return bridge_.read_text(args[0], args[1]); });
    define("writeText", [this](Arguments args) { bridge_.write_text(args[0], args[1], args[2]); });
    define("listen", [this](Arguments args) {
      listening_ = engine_.truth_of(args[0]);
      listening_ ? delivery_.add(deliver_messages()) : delivery_.cancel();
    });
    define("refPort", [this](Arguments args) { engine_.truth_of(args[0]) ? parent_.ref() : parent_.unref(); });
    define("closePort", [this](Arguments) { parent_.close(); });
  }

  void define_timer_functions() {
    const auto fire = [this](double id) {
      return [this, id] { guarded([&] { engine_.call(entries_["fire"], {engine_.make_number(id)}); }); };
    };
    define("startTimer", [this, fire](Arguments args) {
      const double id = engine_.number_of(args[0]);
      const auto delay = std::chrono::milliseconds(static_cast<long>(engine_.number_of(args[1])));
      timers_[id] = (engine_.truth_of(args[2]) ? set_interval : set_timeout)(fire(id), delay);
    });
    define("stopTimer", [this](Arguments args) { timers_.erase(engine_.number_of(args[0])); });
    define("refTimer", [this](Arguments args) {
      const auto timer = timers_.find(engine_.number_of(args[0]));
      if (timer != timers_.end()) engine_.truth_of(args[1]) ? timer->second.ref() : timer->second.unref();
    });
    define("setImmediate", [this, fire](Arguments args) { set_immediate(fire(engine_.number_of(args[0]))); });
    define("runPromiseJobs", [this](Arguments) { engine_.run_promise_jobs(); });
    define("scheduleTicks",
           [this](Arguments) { next_tick([this] { guarded([&] { engine_.call(entries_["runTicks"], {}); }); }); });
    define("now", [this, start = Clock::now()](Arguments) {
      return engine_.make_number(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    });
  }

  void define_process_functions() {
    define("print", [this](Arguments args) {
      auto* stream = engine_.number_of(args[0]) == STDERR_FILENO ? stderr : stdout;
      const auto text = to_valid_utf8(engine_.text_of(args[1]));
      (void)std::fwrite(text.data(), 1, text.size(), stream);
      (void)std::fflush(stream);
    });
    define("environment", [this](Arguments) { return engine_.make_text(to_json(Env::current().entries())); });
    define("getEnv", [this](Arguments args) -> JSValueRef {
      const auto value = get_env(engine_.text_of(args[0]));
      return value ? engine_.make_text(*value) : nullptr;
    });
    define("setEnv", [this](Arguments args) { set_env(engine_.text_of(args[0]), engine_.text_of(args[1])); });
    define("unsetEnv", [this](Arguments args) { unset_env(engine_.text_of(args[0])); });
    define("setExitCode", [this](Arguments args) { exit_code_ = static_cast<int>(engine_.number_of(args[0])); });
    define("exit", [this](Arguments) { end(std::make_exception_ptr(WorkerExit{exit_code_})); });
    define("fail", [this](Arguments args) {
      end(std::make_exception_ptr(ForeignError("a script", error_details_from(from_json(engine_.text_of(args[0]))))));
    });
  }

  std::stop_token terminated_ = worker_stop_token();
  bool ended_ = false;
  bool listening_ = false;
  int& exit_code_ = exit_code_when_idle();
  Engine engine_{[this] { return must_stop(); }};
  MessageBridge bridge_{engine_};
  JSObjectRef host_ = const_cast<JSObjectRef>(engine_.keep(engine_.make_object()));
  std::map<std::string_view, JSValueRef> entries_;
  Port<Value> parent_;
  std::map<double, Timer> timers_;
  TaskGroup delivery_;
};

void run_script(Port<Value> parent, const std::string& script, const Value& worker_data, bool eval) {
  Loop::current().local<ScriptHost>().start(std::move(parent), script, worker_data, eval);
}

}  // namespace
}  // namespace detail

Worker<Value> script_worker(std::string script, Value worker_data, const ScriptOptions& options) {
  return {{.env = options.env, .share_env = options.share_env},
          detail::run_script,
          std::move(script),
          std::move(worker_data),
          options.eval};
}

}  // namespace brood
