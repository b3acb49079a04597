#pragma once

#include <uv.h>

#include <memory>
#include <string_view>

namespace brood::detail {

/// Throws the `Error` for a negative libuv status.
void check_uv(int status, std::string_view operation, std::string_view subject = {});

/// Owns a libuv handle, whose memory must outlive its owner until the close callback.
class UvHandleBase {
 public:
  UvHandleBase(const UvHandleBase&) = delete;
  UvHandleBase& operator=(const UvHandleBase&) = delete;

  /// Also called by a loop that ends before the handle's owner does.
  void close() noexcept;
  [[nodiscard]] bool is_open() const noexcept { return handle_ != nullptr; }
  void set_referenced(bool referenced) noexcept;

 protected:
  explicit UvHandleBase(void* owner) noexcept : owner_(owner) {}
  ~UvHandleBase() { close(); }

  struct Free {
    void operator()(void* memory) const noexcept { ::operator delete(memory); }
  };

  void adopt(void* handle) noexcept;
  [[nodiscard]] uv_handle_t* open_handle() const;

  void* owner_;

 private:
  uv_handle_t* handle_ = nullptr;
};

template <class Uv>
class UvHandle : public UvHandleBase {
 public:
  template <class... Args>
  UvHandle(void* owner, uv_loop_t* loop, int (*init)(uv_loop_t*, Uv*, Args...), std::type_identity_t<Args>... args)
      : UvHandleBase(owner) {
    std::unique_ptr<void, Free> memory(::operator new(sizeof(Uv)));
    check_uv(init(loop, static_cast<Uv*>(memory.get()), args...), "watch", "a source of events");
    adopt(memory.release());
  }

  [[nodiscard]] Uv* get() const { return reinterpret_cast<Uv*>(open_handle()); }

  template <class Owner>
  static Owner& owner_of(Uv* handle) noexcept {
    return *static_cast<Owner*>(static_cast<UvHandle*>(static_cast<UvHandleBase*>(handle->data))->owner_);
  }
};

}  // namespace brood::detail
