#include "core/blocking_call.hpp"

#include "base/scope_exit.hpp"
#include "core/loop.hpp"

namespace brood::detail {
namespace {

struct BlockingRequest {
  uv_work_t uv{};
  Function<void()> work;
  std::exception_ptr error;
  Condition finished;
  /// Set while libuv holds the request.
  std::shared_ptr<BlockingRequest> self;

  static BlockingRequest& of(uv_work_t* request) { return *static_cast<BlockingRequest*>(request->data); }

  static void perform(uv_work_t* request) {
    try {
      of(request).work();
    } catch (...) {
      of(request).error = std::current_exception();
    }
  }

  static void complete(uv_work_t* request, int /*status*/) {
    const auto self = std::move(of(request).self);
    Loop::current().dispatch([&] { self->finished.notify_all(); });
  }
};

}  // namespace

Task<> run_blocking(Function<void()> work) {
  const auto request = std::make_shared<BlockingRequest>();
  request->work = std::move(work);
  request->uv.data = request.get();
  uv_queue_work(Loop::current().uv(), &request->uv, BlockingRequest::perform, BlockingRequest::complete);
  request->self = request;
  const ScopeExit withdraw([&] {
    if (request->self) uv_cancel(reinterpret_cast<uv_req_t*>(&request->uv));
  });
  co_await request->finished;
  if (request->error) std::rethrow_exception(request->error);
}

}  // namespace brood::detail
