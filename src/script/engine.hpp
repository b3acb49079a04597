#pragma once

#include <JavaScriptCore/JavaScript.h>

#include <list>
#include <span>
#include <string>
#include <string_view>

#include <brood/base/function.hpp>

#include "base/byte_buffer.hpp"

namespace brood::detail {

/// One JavaScriptCore engine. The collector finds values on the C++ stack by itself; any kept longer need `keep`.
class Engine {
 public:
  using Arguments = std::span<const JSValueRef>;
  /// Null returns undefined. An exception becomes a JavaScript `Error`.
  using HostFunction = Function<JSValueRef(Arguments)>;

  /// Running code is ended within some milliseconds of `should_stop` becoming true.
  explicit Engine(Function<bool()> should_stop);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  /// Each call takes the engine's lock, which costs far less while this holds it already.
  class Lock {
   public:
    explicit Lock(const Engine& engine) noexcept;
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    JSContextRef context_;
  };

  /// Has `should_stop` asked at once.
  void stop_soon();

  /// For a host function. The engine also runs them when the outermost call returns, but there each job starts
  /// the clock anew, and an endless chain of them could not be stopped.
  void run_promise_jobs();

  /// A script's result. Its error is thrown as a `Thrown`.
  JSValueRef evaluate(std::string_view source, std::string_view file);
  JSValueRef call(JSValueRef function, std::initializer_list<JSValueRef> args);
  void on_unhandled_rejection(JSValueRef function);

  /// A JavaScript exception on its way through C++.
  struct Thrown {
    JSValueRef value;
  };

  JSValueRef keep(JSValueRef value);
  JSObjectRef make_object();
  JSValueRef make_function(HostFunction function);
  JSValueRef make_text(std::string_view text);
  JSValueRef make_number(double number) { return JSValueMakeNumber(context_, number); }
  JSValueRef undefined() { return JSValueMakeUndefined(context_); }
  /// A `Uint8Array`.
  JSValueRef make_bytes(std::size_t size);

  JSValueRef get(JSValueRef object, std::string_view name);
  void set(JSObjectRef object, std::string_view name, JSValueRef value);

  std::string text_of(JSValueRef value);
  double number_of(JSValueRef value) { return JSValueToNumber(context_, value, nullptr); }
  bool truth_of(JSValueRef value) { return JSValueToBoolean(context_, value); }
  std::size_t size_of(JSValueRef value) { return static_cast<std::size_t>(number_of(value)); }
  bool is_number(JSValueRef value) { return JSValueIsNumber(context_, value); }
  bool is_text(JSValueRef value) { return JSValueIsString(context_, value); }
  /// Copies a string's UTF-16 to the front of `out`, as far as there is room.
  void copy_units(JSValueRef text, std::span<char> out);
  /// Of a `Uint8Array` that starts where its buffer does. They stay in place for as long as it lives.
  std::span<char> bytes_of(JSValueRef array);

 private:
  struct Binding {
    Engine* engine;
    HostFunction function;
  };

  static JSValueRef call_host(JSContextRef /*context*/, JSObjectRef function, JSObjectRef /*self*/, size_t count,
                              const JSValueRef* args, JSValueRef* exception);
  void check_after(double seconds);
  JSObjectRef object_of(JSValueRef value) { return JSValueToObject(context_, value, nullptr); }

  Function<bool()> should_stop_;
  std::list<Binding> bindings_;
  ByteBuffer widened_;
  JSContextGroupRef group_;
  JSGlobalContextRef context_;
};

}  // namespace brood::detail
