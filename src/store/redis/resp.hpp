#pragma once

#include <array>

#include <brood/io/stream.hpp>
#include <brood/value/value.hpp>

// Redis's protocol, and what its errors mean.

struct redisReader;

namespace brood::detail::resp {

void append_word(std::string& out, std::string_view word);
inline void append_word(std::string& out, std::int64_t number) { append_word(out, std::to_string(number)); }

/// Each word is text or a whole number.
template <class... Words>
std::string command(const Words&... words) {
  auto bytes = '*' + std::to_string(sizeof...(words)) + "\r\n";
  (append_word(bytes, words), ...);
  return bytes;
}

/// Replies become strings, numbers, arrays, null and `ErrorValue`s.
class ReplyReader {
 public:
  /// The stream must outlive this.
  ReplyReader(Stream& stream, std::string peer);

  /// Reads some bytes. The end of the stream is an error.
  Task<> fill();
  std::optional<Value> take();
  Task<Value> next();

 private:
  Stream* stream_;
  std::string peer_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  /// Small, because hiredis moves all that is left of a piece after every kilobyte.
  std::array<char, 16384> piece_{};
};

/// Whether the server has not run the command because it is not the primary, or not ready to be.
bool is_not_primary(const Value& reply);
/// Its cause is Redis's own words, and its code says whether it `may_pass`.
Error error_in(const Value& reply, std::string_view peer);
Error cluster_refusal(std::string_view peer);

}  // namespace brood::detail::resp
