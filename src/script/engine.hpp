#pragma once

#include <JavaScriptCore/JavaScript.h>

#include <list>
#include <span>
#include <string>
#include <string_view>

#include <brood/base/function.hpp>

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
  JSObjectRef make_array();
  JSValueRef make_function(HostFunction function);
  JSValueRef make_text(std::string_view text);
  JSValueRef make_number(double number) { return JSValueMakeNumber(context_, number); }
  JSValueRef make_from_json(std::string_view json);
  JSValueRef undefined() { return JSValueMakeUndefined(context_); }
  /// A `Uint8Array` with a copy of the bytes.
  JSValueRef make_bytes(std::string_view bytes);

  JSValueRef get(JSValueRef object, std::string_view name);
  JSValueRef get(JSValueRef array, unsigned index);
  void set(JSObjectRef object, std::string_view name, JSValueRef value);
  void set(JSObjectRef array, unsigned index, JSValueRef value);

  std::string text_of(JSValueRef value);
  double number_of(JSValueRef value) { return JSValueToNumber(context_, value, nullptr); }
  bool truth_of(JSValueRef value) { return JSValueToBoolean(context_, value); }
  /// Of an `ArrayBuffer`; good until JavaScript next runs.
  std::string_view bytes_of(JSValueRef buffer);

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
  JSContextGroupRef group_;
  JSGlobalContextRef context_;
};

}  // namespace brood::detail
