#include "process/encoding.hpp"

#include "base/wtf8.hpp"

namespace brood::detail {
namespace {

/// Writes the bytes as digits of `bits` bits each, highest first.
std::string to_digits(std::string_view bytes, std::string_view digits, int bits) {
  const unsigned mask = (1U << bits) - 1;
  std::string text;
  unsigned pending = 0;
  int pending_bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8) | static_cast<unsigned char>(byte);
    for (pending_bits += 8; pending_bits >= bits; pending_bits -= bits)
      text += digits[(pending >> (pending_bits - bits)) & mask];
  }
  if (pending_bits > 0) text += digits[(pending << (bits - pending_bits)) & mask];
  return text;
}

}  // namespace

std::string encode_output(std::string bytes, Encoding encoding) {
  switch (encoding) {
    case Encoding::utf8: return to_valid_utf8(std::move(bytes));
    case Encoding::latin1: return from_latin1(bytes);
    case Encoding::utf16le: return from_utf16(bytes);
    case Encoding::hex: return to_digits(bytes, "0123456789abcdef", 4);
    case Encoding::base64:
      return to_digits(bytes, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 6)
          .append((3 - bytes.size() % 3) % 3, '=');
    default: return bytes;
  }
}

}  // namespace brood::detail
