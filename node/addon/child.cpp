#include <uv.h>

#include "addon.hpp"
#include "blocking_run.hpp"
#include "io/pairs.hpp"

namespace brood::addon {
namespace {

/// A child, for ../process/launcher.cjs. It is either watched on Node's loop or waited for.
class Child : public Napi::ObjectWrap<Child> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "Child",
        {InstanceMethod<&Child::launch>("launch"), InstanceMethod<&Child::take_pipe>("takePipe"),
         InstanceMethod<&Child::watch>("watch"), InstanceMethod<&Child::wait>("wait"),
         InstanceMethod<&Child::kill>("kill"), InstanceMethod<&Child::set_referenced>("setReferenced"),
         InstanceMethod<&Child::dismiss_survivors>("dismissSurvivors"), InstanceMethod<&Child::close>("close")});
  }

  using ObjectWrap::ObjectWrap;

 private:
  /// It outlives its child until Node's loop has let go of it.
  struct Watch {
    uv_poll_t poll{};
    Child* child = nullptr;
    Napi::FunctionReference on_exit;
    napi_async_cleanup_hook_handle cleanup = nullptr;
    std::optional<Napi::AsyncContext> context;
  };

  /// (options, stdio): the pid, or an error's number below zero.
  Napi::Value launch(const Napi::CallbackInfo& call) {
    try {
      child_.emplace(call[0].As<Napi::Object>(), call[1].As<Napi::Array>());
      return Napi::Number::New(call.Env(), child_->process->pid());
    } catch (const Error&) {
      return Napi::Number::New(call.Env(), error_number_of(std::current_exception()));
    }
  }

  /// (number): our end of that pipe, for the caller to close.
  Napi::Value take_pipe(const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), child_.value().pipes.at(call[0].ToNumber().Uint32Value()).release());
  }

  /// (onExit), which gets the exit code and the signal's number.
  void watch(const Napi::CallbackInfo& call) {
    auto watch = std::make_unique<Watch>();
    uv_loop_t* loop = nullptr;
    napi_get_uv_event_loop(call.Env(), &loop);
    watch->child = this;
    watch->on_exit = Napi::Persistent(call[0].As<Napi::Function>());
    watch->context.emplace(call.Env(), "PROCESSWRAP");
    if (const int status = uv_poll_init(loop, &watch->poll, child_.value().process->pidfd()); status != 0) {
      child_->process->kill_now();
      throw Error(static_cast<std::errc>(-status), "watch", "a child");
    }
    watch_ = watch.release();
    watch_->poll.data = watch_;
    uv_poll_start(&watch_->poll, UV_READABLE,
                  [](uv_poll_t* poll, int, int) { static_cast<Watch*>(poll->data)->child->on_readable(); });
    napi_add_async_cleanup_hook(
        call.Env(),
        [](napi_async_cleanup_hook_handle, void* data) {
          if (auto* const child = static_cast<Watch*>(data)->child) child->on_thread_end();
        },
        watch_, &watch_->cleanup);
    Ref();
  }

  void on_readable() {
    auto& process = *child_->process;
    if (!process.try_reap()) return;
    const Napi::HandleScope scope(Env());
    const auto self = Value();
    const auto on_exit = watch_->on_exit.Value();
    const auto context = std::exchange(watch_->context, std::nullopt);
    stop_watching();
    process.close_pidfd();
    const auto [code, signal] = exit_of(process);
    try {
      on_exit.MakeCallback(self, {code, signal}, *context);
    } catch (const Napi::Error& error) {
      napi_fatal_exception(Env(), error.Value());
    }
  }

  /// As with Node's own, the child runs on.
  void on_thread_end() {
    stop_watching();
    child_.reset();
  }

  void stop_watching() {
    watch_->child = nullptr;
    watch_->on_exit.Reset();
    watch_->context.reset();
    uv_close(reinterpret_cast<uv_handle_t*>(&std::exchange(watch_, nullptr)->poll), [](uv_handle_t* handle) {
      const std::unique_ptr<Watch> closed(static_cast<Watch*>(handle->data));
      napi_remove_async_cleanup_hook(closed->cleanup);
    });
    Unref();
  }

  std::pair<Napi::Value, Napi::Value> exit_of(const detail::ProcessHandle& process) const {
    return {Napi::Number::New(Env(), process.status()->code.value_or(0)),
            Napi::Number::New(Env(), process.status()->signal.value_or(0))};
  }

  /// (inputs, timeout, maxBuffer, killSignal), where `inputs` has a Buffer for each pipe that the child reads.
  Napi::Value wait(const Napi::CallbackInfo& call) {
    const auto env = call.Env();
    const auto inputs = call[0].As<Napi::Array>();
    BlockingRun run;
    run.pipes.resize(child_.value().pipes.size());
    for (std::uint32_t number = 0; number < run.pipes.size(); ++number) {
      if (!inputs.Get(number).IsBuffer()) continue;
      const auto input = inputs.Get(number).As<Napi::Buffer<char>>();
      run.pipes[number] = {
          .is_input = true, .unwritten = {input.Data(), input.Length()}, .output = {}, .ended_input = {}};
    }
    if (const auto timeout = std::min(call[1].ToNumber().Int64Value(), std::int64_t{1} << 40); timeout > 0)
      run.deadline = BlockingRun::Clock::now() + std::chrono::milliseconds(timeout);
    run.max_buffer = call[2].ToNumber();
    run.kill_signal = call[3].ToNumber();

    auto result = Napi::Object::New(env);
    result["error"] = run.run(*child_);
    const auto [code, signal] = exit_of(*child_->process);
    child_.reset();
    auto outputs = Napi::Array::New(env);
    for (const auto& pipe : run.pipes)
      outputs[outputs.Length()] = Napi::Buffer<char>::Copy(env, pipe.output.data(), pipe.output.size());
    result["outputs"] = outputs;
    result["code"] = code;
    result["signal"] = signal;
    return result;
  }

  /// (signal): 0, or an error's number below zero.
  Napi::Value kill(const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), child_ ? child_->kill(call[0].ToNumber()) : -ESRCH);
  }

  void set_referenced(const Napi::CallbackInfo& call) {
    if (watch_ != nullptr) (call[0].ToBoolean() ? uv_ref : uv_unref)(reinterpret_cast<uv_handle_t*>(&watch_->poll));
  }

  Napi::Value dismiss_survivors(const Napi::CallbackInfo& call) {
    return Napi::Boolean::New(call.Env(), child_ && child_->dismiss_survivors());
  }

  void close(const Napi::CallbackInfo& /*call*/) {
    if (watch_ == nullptr) child_.reset();
  }

  std::optional<LaunchedChild> child_;
  Watch* watch_ = nullptr;
};

/// For a process handle that libuv has just refused to launch, and that has just been closed. libuv 1.52 takes it off
/// the loop's list at the refusal, and again when the close ends, which would unlink whatever has been added in
/// between.
void mend_refused_process(const Napi::CallbackInfo& call) {
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(call.Env(), &loop);
  if (loop->closing_handles == nullptr || loop->closing_handles->type != UV_PROCESS) return;
  struct Links {
    Links* next;
    Links* previous;
  };
  auto* const links = reinterpret_cast<Links*>(&loop->closing_handles->handle_queue);
  if (links->next->previous != links) *links = {links, links};
}

}  // namespace

void export_child(Napi::Object exports) {
  exports["Child"] = Child::define(exports.Env());
  exports["mendRefusedProcess"] = Napi::Function::New(exports.Env(), mend_refused_process);
  exports["endedPipe"] = Napi::Function::New(exports.Env(), [](const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), detail::open_socket_pair().first.release());
  });
  exports["killGrace"] = std::chrono::duration<double, std::milli>(ProcessOptions().kill_grace).count();
}

}  // namespace brood::addon
