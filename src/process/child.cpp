#include "process/child.hpp"

#include <brood/core/join.hpp>
#include <brood/core/stop.hpp>

#include "base/scope_exit.hpp"
#include "core/loop.hpp"
#include "ipc/channel_state.hpp"
#include "process/launch_plan.hpp"

namespace brood::detail {
namespace {

Task<> feed(Stream stdin_pipe, std::string_view input) {
  const ScopeExit drop_the_rest([&] { stdin_pipe.destroy(); });  // Whoever still holds it may never read.
  try {
    stdin_pipe.write(input);
    co_await stdin_pipe.drained();
  } catch (const Error& error) {
    if (error.code() != std::errc::broken_pipe) throw;  // A child need not read all of its input.
  }
}

}  // namespace

std::shared_ptr<Child> Child::start(std::string_view program, const Args& args, const ProcessOptions& options,
                                    StdioDefaults defaults) {
  Loop::current();
  if (options.signal && (*options.signal).stop_requested()) {
    throw Error(std::errc::operation_canceled, "spawn", program, "its stop token was triggered");
  }
  ChildStdio ends(options, defaults);
  auto child = std::make_shared<Child>(plan_launch(program, args, options, ends), ends, options);
  ends.close_handed_over();
  if (options.input) child->helpers_.add(feed(std::move(child->streams[0]), *options.input));
  if (options.signal) child->helpers_.add(child->end_when_stopped(*options.signal));
  background(report(child));
  return child;
}

Child::Child(const LaunchPlan& plan, ChildStdio& ends, const ProcessOptions& options)
    : process(plan),
      streams(std::move(ends.streams)),
      channel(ends.channel_socket ? Channel(socket_stream(std::move(ends.channel_socket)), options.serialization)
                                  : Channel()),
      events{.spawn = {},
             .error = (channel ? channel.events() : unused_events).error,
             .message = (channel ? channel.events() : unused_events).message,
             .disconnect = (channel ? channel.events() : unused_events).disconnect,
             .exit = {},
             .close = {}},
      outputs_(std::move(ends.outputs)),
      kill_grace_(options.kill_grace),
      kill_signal_(options.kill_signal),
      kill_tree_(options.kill_tree),
      detached_(options.detached) {
  process.set_left_alone(detached_);
  if (options.timeout > Duration::zero()) {
    deadline_ =
        set_timeout([this] { end(process.has_survivors() ? Ending::timed_out : Ending::asked); }, options.timeout);
    deadline_.unref();
  }
}

Task<> Child::report(std::shared_ptr<Child> self) {
  next_tick([self] { self->events.spawn.emit(); });
  const ExitStatus status = co_await self->process.exited();
  if (self->channel) co_await ChannelState::finish(self->channel.state());
  if (self->kill_tree_) self->end_tree_once();
  self->exit_reported_ = true;
  self->changed_.notify_all();
  self->events.exit.emit(status);

  // Node, too, lets unread output flow once the child is gone, or `close` would never come.
  const auto relief = self->events.close.has_listeners() ? self->relieve_outputs() : Task<>();
  for (const auto& output : self->outputs_) co_await output->ended();
  self->deadline_.cancel();
  self->helpers_.cancel();
  self->events.close.emit(status);
}

Task<> Child::relieve_outputs() {
  std::vector<Task<>> reliefs;
  reliefs.reserve(outputs_.size());
  for (const auto& output : outputs_) reliefs.push_back(output->relieve());
  co_await all(std::move(reliefs));
}

Task<ExitStatus> Child::wait(std::shared_ptr<Child> self) {
  const auto relief = self->exit_reported_ ? Task<>() : self->relieve_outputs();
  const auto relief_of_channel = self->channel.connected() ? self->channel.state()->relieve() : Timer();
  while (!self->exit_reported_ || self->ending_tree_) co_await self->changed_;
  co_return *self->process.status();
}

Task<ExitStatus> Child::stop(std::shared_ptr<Child> self) {
  self->end(Ending::asked);
  return wait(std::move(self));
}

void Child::end(Ending reason) {
  if (ending_ == Ending::none) ending_ = reason;
  end_tree_once();
}

void Child::end_tree_once() {
  if (!std::exchange(ending_tree_, true)) Loop::current().clean_up(end_tree(shared_from_this()));
}

Task<> Child::end_tree(std::shared_ptr<Child> self) {
  co_await self->process.end(self->kill_signal_, self->kill_grace_);
  // Whoever still holds a pipe has escaped, and must not keep its reader waiting.
  if (self->ending_ != Ending::none) {
    for (const auto& output : self->outputs_) output->end_when_empty();
  }
  self->ending_tree_ = false;
  self->changed_.notify_all();
}

Task<> Child::end_when_stopped(std::stop_token token) {
  co_await stopped(std::move(token), {.referenced = false});
  const auto self = shared_from_this();
  end(Ending::aborted);
  events.error.emit(Error(std::errc::operation_canceled, "run", "a child", "its stop token was triggered"));
}

void Child::drop() noexcept {
  events.spawn.clear();
  events.exit.clear();
  events.close.clear();
  events.error.clear();
  events.message.clear();
  events.disconnect.clear();
  if (Loop::find() == nullptr) return;
  const bool runs_on = detached_ || !referenced_;
  if (runs_on) {
    set_referenced(false);
  } else if (!process.status() ||
             (!std::ranges::all_of(outputs_, &ChildOutput::has_ended) && process.has_survivors())) {
    end(Ending::asked);
  }
  channel.disconnect();
  streams.clear();
}

void Child::set_referenced(bool referenced) noexcept {
  referenced_ = referenced;
  process.set_left_alone(detached_ || !referenced);
  process.set_referenced(referenced);
}

}  // namespace brood::detail
