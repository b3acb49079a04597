#include "addon.hpp"
#include "store/lmdb/record_reader.hpp"

namespace brood::addon {
namespace {

/// The embedded store's database, for ../store/direct_reads.cjs.
class StoreReader : public Napi::ObjectWrap<StoreReader> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "StoreReader",
                       {InstanceMethod<&StoreReader::get>("get"), InstanceMethod<&StoreReader::close>("close")});
  }

  /// (folder, maxSize), from the host's answer to `locate`.
  explicit StoreReader(const Napi::CallbackInfo& call)
      : ObjectWrap(call),
        reader_(detail::Packet{.number = call[1].ToNumber().DoubleValue(), .key = call[0].ToString().Utf8Value()}) {}

 private:
  /// (key, room): undefined for no such key, null if the host must be asked, and text as a string. Any other value is
  /// copied to `room`, which gives its size, or if it is too large to a new Buffer, which is slow to make.
  Napi::Value get(const Napi::CallbackInfo& call) {
    const auto env = call.Env();
    const detail::Packet request{.op = detail::Op::get, .key = call[0].As<Napi::String>().Utf8Value()};
    if (request.key.size() > detail::longest_key || request.key.find('\0') != std::string::npos) return env.Null();
    if (!reader_ || *reader_->journal().announced_writes(request.key) != 0) return env.Null();
    const auto answer = reader_->answer(request);
    if (!answer) return env.Null();
    if (!answer->value) return env.Undefined();
    const auto& bytes = *answer->value;
    if (!bytes.starts_with('\xFF')) return Napi::String::New(env, bytes);
    const auto room = call[1].As<Napi::Buffer<char>>();
    if (bytes.size() > room.Length()) return Napi::Buffer<char>::Copy(env, bytes.data(), bytes.size());
    return Napi::Number::New(env, static_cast<double>(bytes.copy(room.Data(), bytes.size())));
  }

  void close(const Napi::CallbackInfo& /*call*/) { reader_.reset(); }

  std::optional<detail::RecordReader> reader_;
};

}  // namespace

void export_store_reader(Napi::Object exports) { exports["StoreReader"] = StoreReader::define(exports.Env()); }

}  // namespace brood::addon
