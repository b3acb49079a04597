#include "addon.hpp"

#include <brood/base/cores.hpp>
#include <brood/base/error.hpp>

namespace brood::addon {

int error_number_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& own) {
    return -static_cast<int>(own.code());
  } catch (...) {
    return -EIO;
  }
}

}  // namespace brood::addon

namespace {

Napi::Object define_exports(Napi::Env env, Napi::Object exports) {
  brood::addon::export_child(exports);
  brood::addon::export_store_reader(exports);
  brood::addon::export_queue(exports);
  exports["availableParallelism"] = Napi::Function::New(env, [](const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), brood::available_parallelism());
  });
  return exports;
}

}  // namespace

NODE_API_MODULE(brood, define_exports)
