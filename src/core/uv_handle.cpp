#include "core/uv_handle.hpp"

#include <utility>

#include <brood/base/error.hpp>

namespace brood::detail {

void check_uv(int status, std::string_view operation, std::string_view subject) {
  if (status < 0) throw Error(static_cast<std::errc>(-status), operation, subject);
}

void UvHandleBase::adopt(void* handle) noexcept {
  handle_ = static_cast<uv_handle_t*>(handle);
  handle_->data = this;
}

void UvHandleBase::close() noexcept {
  if (handle_ != nullptr) uv_close(std::exchange(handle_, nullptr), [](uv_handle_t* handle) { Free()(handle); });
}

void UvHandleBase::set_referenced(bool referenced) noexcept {
  if (handle_ != nullptr) (referenced ? uv_ref : uv_unref)(handle_);
}

uv_handle_t* UvHandleBase::open_handle() const {
  if (handle_ == nullptr) throw Error(std::errc::bad_file_descriptor, "use", "a handle", "its loop has ended");
  return handle_;
}

}  // namespace brood::detail
