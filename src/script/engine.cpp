#include "script/engine.hpp"

#include <jsc/jsc.h>

#include <algorithm>
#include <array>

#include "base/wtf8.hpp"

// Exported by the library, but declared in no header that it installs.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void JSContextGroupSetExecutionTimeLimit(JSContextGroupRef, double seconds, bool (*should_stop)(JSContextRef, void*),
                                         void* data);
void JSContextGroupClearExecutionTimeLimit(JSContextGroupRef);
void JSGlobalContextSetUnhandledRejectionCallback(JSGlobalContextRef, JSObjectRef function, JSValueRef* exception);
void JSLock(JSContextRef);
void JSUnlock(JSContextRef);
// JSC::VM::drainMicrotasks, whose `this` is the context group. Weak, since it is no part of the C interface.
[[gnu::weak]] void drain_microtasks(JSContextGroupRef) asm("_ZN3JSC2VM15drainMicrotasksEv");
}
// NOLINTEND(readability-identifier-naming)

namespace brood::detail {
namespace {

constexpr double seconds_between_checks = 0.01;

/// Otherwise each check throws away the compiled code that is running. Options are frozen once an engine exists, and
/// the program may make one of its own.
[[gnu::constructor]] void have_code_poll_for_checks() { jsc_options_set_boolean("usePollingTraps", TRUE); }

using Text = std::unique_ptr<OpaqueJSString, decltype([](JSStringRef text) { JSStringRelease(text); })>;

/// The engine is slow to read a C string, but keeps it in half the room and compiles it faster.
Text engine_text(std::string_view text) {
  if (is_ascii(text) && text.find('\0') == std::string_view::npos)
    return Text(JSStringCreateWithUTF8CString(std::string(text).c_str()));
  const auto units = to_utf16(text);
  return Text(JSStringCreateWithCharacters(reinterpret_cast<const JSChar*>(units.data()), units.size()));
}

std::string_view units_of(const Text& text) {
  return {reinterpret_cast<const char*>(JSStringGetCharactersPtr(text.get())), JSStringGetLength(text.get()) * 2};
}

JSValueRef unless_thrown(JSValueRef result, JSValueRef exception) {
  if (exception != nullptr) throw Engine::Thrown{exception};
  return result;
}

}  // namespace

Engine::Engine(Function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      group_(JSContextGroupCreate()),
      context_(JSGlobalContextCreateInGroup(group_, nullptr)) {
  check_after(seconds_between_checks);
}

Engine::~Engine() {
  JSContextGroupClearExecutionTimeLimit(group_);
  JSGlobalContextRelease(context_);
  JSContextGroupRelease(group_);
}

// The only way to interrupt running code is a time limit whose callback decides, and sets the next.
void Engine::check_after(double seconds) {
  const auto check = [](JSContextRef, void* data) {
    auto& engine = *static_cast<Engine*>(data);
    if (engine.should_stop_()) return true;
    engine.check_after(seconds_between_checks);
    return false;
  };
  JSContextGroupSetExecutionTimeLimit(group_, seconds, check, this);
}

Engine::Lock::Lock(const Engine& engine) noexcept : context_(engine.context_) { JSLock(context_); }
Engine::Lock::~Lock() { JSUnlock(context_); }

void Engine::run_promise_jobs() {
  if (drain_microtasks != nullptr) drain_microtasks(group_);
}

void Engine::stop_soon() { check_after(0); }

JSValueRef Engine::evaluate(std::string_view source, std::string_view file) {
  JSValueRef exception = nullptr;
  const auto* result =
      JSEvaluateScript(context_, engine_text(source).get(), nullptr, engine_text(file).get(), 1, &exception);
  return unless_thrown(result, exception);
}

JSValueRef Engine::call(JSValueRef function, std::initializer_list<JSValueRef> args) {
  JSValueRef exception = nullptr;
  const auto* result = JSObjectCallAsFunction(context_, const_cast<JSObjectRef>(function), nullptr, args.size(),
                                              args.begin(), &exception);
  return unless_thrown(result, exception);
}

void Engine::on_unhandled_rejection(JSValueRef function) {
  JSGlobalContextSetUnhandledRejectionCallback(context_, object_of(function), nullptr);
}

JSValueRef Engine::keep(JSValueRef value) {
  JSValueProtect(context_, value);
  return value;
}

JSObjectRef Engine::make_object() { return JSObjectMake(context_, nullptr, nullptr); }

JSValueRef Engine::make_function(HostFunction function) {
  static auto* const callable = [] {
    JSClassDefinition definition = kJSClassDefinitionEmpty;
    definition.callAsFunction = call_host;
    return JSClassCreate(&definition);
  }();
  bindings_.push_back({this, std::move(function)});
  return JSObjectMake(context_, callable, &bindings_.back());
}

JSValueRef Engine::call_host(JSContextRef context, JSObjectRef function, JSObjectRef /*self*/, size_t count,
                             const JSValueRef* args, JSValueRef* exception) {
  const auto& [engine, host_function] = *static_cast<Binding*>(JSObjectGetPrivate(function));
  const Lock lock(*engine);
  std::array<JSValueRef, 4> padded{};
  padded.fill(JSValueMakeUndefined(context));
  std::copy_n(args, std::min(count, padded.size()), padded.begin());
  try {
    if (const auto* result = host_function(padded)) return result;
  } catch (const Thrown& thrown) {
    *exception = thrown.value;
  } catch (const std::exception& error) {
    const auto* message = engine->make_text(error.what());
    *exception = JSObjectMakeError(context, 1, &message, nullptr);
  }
  return JSValueMakeUndefined(context);
}

JSValueRef Engine::make_text(std::string_view text) {
  widened_.clear();
  auto* units = reinterpret_cast<char16_t*>(widened_.room((text.size() + 1) * 2));
  const auto count = static_cast<std::size_t>(put_utf16(text, units) - units);
  const Text copy(JSStringCreateWithCharacters(reinterpret_cast<const JSChar*>(units), count));
  return JSValueMakeString(context_, copy.get());
}

JSValueRef Engine::make_bytes(std::size_t size) {
  JSValueRef exception = nullptr;
  const auto* array = JSObjectMakeTypedArray(context_, kJSTypedArrayTypeUint8Array, size, &exception);
  return unless_thrown(array, exception);
}

JSValueRef Engine::get(JSValueRef object, std::string_view name) {
  return JSObjectGetProperty(context_, object_of(object), engine_text(name).get(), nullptr);
}

void Engine::set(JSObjectRef object, std::string_view name, JSValueRef value) {
  JSObjectSetProperty(context_, object, engine_text(name).get(), value, kJSPropertyAttributeNone, nullptr);
}

std::string Engine::text_of(JSValueRef value) {
  JSValueRef exception = nullptr;
  const Text text(JSValueToStringCopy(context_, value, &exception));
  unless_thrown(value, exception);
  return from_utf16(units_of(text));
}

void Engine::copy_units(JSValueRef text, std::span<char> out) {
  const Text copy(JSValueToStringCopy(context_, text, nullptr));
  if (!copy) throw std::bad_alloc();
  units_of(copy).copy(out.data(), out.size());
}

std::span<char> Engine::bytes_of(JSValueRef array) {
  auto* object = const_cast<JSObjectRef>(array);
  return {static_cast<char*>(JSObjectGetTypedArrayBytesPtr(context_, object, nullptr)),
          JSObjectGetTypedArrayByteLength(context_, object, nullptr)};
}

}  // namespace brood::detail
