#include <mutex>

#include <brood/core/loop_thread.hpp>

#include "addon.hpp"
#include "base/scope_exit.hpp"
#include "queue/consumer.hpp"
#include "queue/submitter.hpp"

// The library's own queue, run on a thread with a loop of its own. ../queue.cjs sends it numbered requests, and
// hears events: `done` or `failed` once for each request, and `job` for each attempt that a consumer is to make.

namespace brood::addon {
namespace {

using Strings = std::vector<std::string>;

/// One serves the whole process, and is never joined.
LoopRef& queue_thread() {
  static auto* const thread = new LoopThread;
  return *thread;
}

/// The way to JavaScript, for as long as its thread lasts.
class EventSink {
 public:
  void send(const char* event, std::int64_t id, Strings strings) {
    const std::scoped_lock lock(mutex);
    if (!listener) return;
    listener->NonBlockingCall([event, id, strings = std::move(strings)](Napi::Env env, Napi::Function function) {
      auto buffers = Napi::Array::New(env);
      for (const auto& bytes : strings)
        buffers[buffers.Length()] = Napi::Buffer<char>::Copy(env, bytes.data(), bytes.size());
      function.Call({Napi::String::New(env, event), Napi::Number::New(env, static_cast<double>(id)), buffers});
    });
  }

  std::mutex mutex;
  std::optional<Napi::ThreadSafeFunction> listener;
};

/// It belongs to the queue's thread.
class QueueSession {
 public:
  QueueSession(std::shared_ptr<EventSink> sink, const std::string& name, const StoreOptions& options)
      : sink_(std::move(sink)), submitter_(std::make_shared<detail::Submitter>(name, options)) {}

  void perform(std::int64_t id, const std::string& verb, Strings args) {
    if (verb == "submit") requests_.add(answer(id, submit(std::move(args.at(0)))));
    if (verb == "failed") requests_.add(answer(id, failed()));
    if (verb == "discard") requests_.add(answer(id, discard(args.at(0))));
    if (verb == "consume") requests_.add(answer(id, consume(id, std::move(args))));
    if (verb == "stop" && consumers_.contains(id)) consumers_[id].request_stop();
    if (verb == "outcome" && attempts_.contains(id)) attempts_[id]->finish(std::move(args));
  }

 private:
  struct Attempt {
    void finish(Strings args) {
      outcome = {std::move(args.at(0)), args.size() > 1 ? std::optional(args[1]) : std::nullopt};
      finished.notify_all();
    }

    std::optional<detail::Outcome> outcome;
    Condition finished;
  };

  Task<> answer(std::int64_t id, Task<Strings> request) {
    try {
      sink_->send("done", id, co_await request);
    } catch (...) {
      sink_->send("failed", id, {detail::Outcome::of(std::current_exception()).stored});
    }
  }

  Task<Strings> submit(std::string job) {
    Strings outcome;
    outcome.push_back(co_await detail::Submitter::submit(submitter_, std::move(job)));
    co_return outcome;
  }

  /// Four strings for each job.
  Task<Strings> failed() {
    const auto entries = co_await submitter_->broker->failed();
    Strings fields;
    for (const auto& entry : entries)
      fields.insert(fields.end(), {entry.id, entry.job, entry.error, std::to_string(entry.attempts)});
    co_return fields;
  }

  /// One string for each job that was deleted.
  Task<Strings> discard(std::string id) {
    const bool was_there = co_await submitter_->broker->discard(id);
    co_return Strings(was_there ? 1 : 0);
  }

  Task<Strings> consume(std::int64_t id, Strings args) {
    const ConsumeOptions options{.concurrency = static_cast<unsigned>(std::stoul(args.at(0))),
                                 .attempts = std::stoi(args.at(1)),
                                 .dead_after = std::chrono::milliseconds(std::stol(args.at(2)))};
    const auto runner = [this, id](std::string job) { return attempt(id, std::move(job)); };
    detail::Consumer consumer(submitter_->config, submitter_->name, runner, options);
    const detail::ScopeExit forget([&] { consumers_.erase(id); });
    const auto running = consumer.run(consumers_[id].get_token());
    co_await running;
    co_return Strings();
  }

  Task<detail::Outcome> attempt(std::int64_t consumer, std::string job) {
    Attempt own;
    const auto id = ++last_attempt_;
    attempts_[id] = &own;
    const detail::ScopeExit forget([&] { attempts_.erase(id); });
    sink_->send("job", consumer, {std::to_string(id), std::move(job)});
    while (!own.outcome) co_await own.finished;
    co_return std::move(*own.outcome);
  }

  std::shared_ptr<EventSink> sink_;
  std::shared_ptr<detail::Submitter> submitter_;
  std::map<std::int64_t, std::stop_source> consumers_;
  std::map<std::int64_t, Attempt*> attempts_;
  std::int64_t last_attempt_ = 0;
  TaskGroup requests_;
};

class QueueLink : public Napi::ObjectWrap<QueueLink> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "QueueLink",
                       {InstanceMethod<&QueueLink::request>("request"), InstanceMethod<&QueueLink::close>("close"),
                        InstanceMethod<&QueueLink::set_referenced>("setReferenced")});
  }

  /// (name, url, app, timeout, onEvent)
  explicit QueueLink(const Napi::CallbackInfo& call) : ObjectWrap(call) {
    const std::string name = call[0].ToString();
    const std::string url = call[1].ToString();
    const std::string app = call[2].ToString();
    const StoreOptions options{
        .url = url, .app = app, .timeout = std::chrono::milliseconds(call[3].ToNumber().Int64Value())};
    queue_thread().submit([&] { session_->emplace(sink_, name, options); }).get();
    const auto on_thread_end = [sink = sink_, session = session_](Napi::Env) {
      const std::scoped_lock lock(sink->mutex);
      sink->listener.reset();
      queue_thread().post([session] { session->reset(); });
    };
    const std::scoped_lock lock(sink_->mutex);
    sink_->listener =
        Napi::ThreadSafeFunction::New(call.Env(), call[4].As<Napi::Function>(), "Queue", 0, 1, on_thread_end);
    sink_->listener->Unref(call.Env());
  }

 private:
  /// (id, verb, ...Buffers)
  void request(const Napi::CallbackInfo& call) {
    Strings args;
    for (std::size_t index = 2; index < call.Length(); ++index) {
      const auto bytes = call[index].As<Napi::Buffer<char>>();
      args.emplace_back(bytes.Data(), bytes.Length());
    }
    queue_thread().post([session = session_, id = call[0].ToNumber().Int64Value(),
                         verb = call[1].ToString().Utf8Value(), args = std::move(args)]() mutable {
      if (*session) (*session)->perform(id, verb, std::move(args));
    });
  }

  void set_referenced(const Napi::CallbackInfo& call) {
    if (const auto& listener = sink_->listener) call[0].ToBoolean() ? listener->Ref(Env()) : listener->Unref(Env());
  }

  void close(const Napi::CallbackInfo& /*call*/) {
    const std::scoped_lock lock(sink_->mutex);
    if (sink_->listener) std::exchange(sink_->listener, std::nullopt)->Release();
  }

  std::shared_ptr<EventSink> sink_ = std::make_shared<EventSink>();
  std::shared_ptr<std::optional<QueueSession>> session_ = std::make_shared<std::optional<QueueSession>>();
};

}  // namespace

void export_queue(Napi::Object exports) { exports["QueueLink"] = QueueLink::define(exports.Env()); }

}  // namespace brood::addon
