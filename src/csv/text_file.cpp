#include "csv/text_file.hpp"

#include <iconv.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <brood/base/error.hpp>

#include "base/text.hpp"

namespace brood::detail {
namespace {

/// Reads from another reader, through a library that turns some input into some output.
class Decoder : public Reader {
 public:
  Decoder(Reader& source, std::string format) : Reader(source.name()), source_(&source), format_(std::move(format)) {}

 protected:
  struct Step {
    std::size_t taken;
    std::size_t given;
    /// Whether the input may end here.
    bool is_whole;
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(std::errc::bad_message, "cannot read", name(), "its " + format_ + " " + std::string(cause));
  }

 private:
  virtual Step decode(std::string_view input, std::span<char> output) = 0;
  /// At the end of the input: gives what it has held back.
  virtual std::size_t flush(std::span<char> /*output*/) { return 0; }

  std::size_t fill(std::span<char> buffer) final {
    for (std::size_t wanted = 1;;) {
      const auto input = source_->peek(wanted);
      if (input.empty() && is_whole_) return flush(buffer);
      const auto step = decode(input, buffer);
      source_->skip(step.taken);
      is_whole_ = step.is_whole;
      if (step.given > 0) return step.given;
      if (step.taken == 0 && input.size() < wanted) fail("is cut off");
      wanted = step.taken > 0 ? 1 : input.size() + 1;
    }
  }

  Reader* source_;
  std::string format_;
  bool is_whole_ = false;
};

class GzipDecoder final : public Decoder {
 public:
  explicit GzipDecoder(Reader& source) : Decoder(source, "gzip data") {
    constexpr int with_gzip_header = MAX_WBITS + 16;
    if (inflateInit2(&stream_, with_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

 private:
  Step decode(std::string_view input, std::span<char> output) override {
    // A tape or a block device pads the last member with zeros.
    if (is_between_members_ && input.starts_with('\0'))
      return {std::min(input.find_first_not_of('\0'), input.size()), 0, true};
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) fail("is damaged");
    const Step step{input.size() - stream_.avail_in, output.size() - stream_.avail_out, status == Z_STREAM_END};
    is_between_members_ = step.is_whole;
    if (step.is_whole) inflateReset(&stream_);  // Another member may follow.
    return step;
  }

  z_stream stream_{};
  bool is_between_members_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  explicit ZstdDecoder(Reader& source) : Decoder(source, "zstd data") {
    if (!context_) throw std::bad_alloc();
    // As `zstd --long=31` needs. Only as much of the window as the data fills is ever touched.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  Step decode(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const auto status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) fail(std::string("cannot be decoded: ") + ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(Reader& source, const std::string& encoding)
      : Decoder(source, encoding + " text"), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw Error(std::errc::invalid_argument, "cannot read", name(),
                  "there is no encoding " + encoding + "; `iconv --list` has their names");
  }
  ~TextDecoder() override { iconv_close(converter_); }

 private:
  Step decode(std::string_view input, std::span<char> output) override {
    auto* in = const_cast<char*>(input.data());
    auto* out = output.data();
    auto in_left = input.size();
    auto out_left = output.size();
    const bool is_damaged = iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
    offset_ += input.size() - in_left;
    if (is_damaged) fail("is damaged at byte " + std::to_string(offset_) + ", or is in another encoding");
    return {input.size() - in_left, output.size() - out_left, true};
  }

  std::size_t flush(std::span<char> output) override {
    auto* out = output.data();
    auto out_left = output.size();
    iconv(converter_, nullptr, nullptr, &out, &out_left);
    return output.size() - out_left;
  }

  iconv_t converter_;
  std::uint64_t offset_ = 0;
};

}  // namespace

TextFile::TextFile(const std::string& path, std::string_view encoding) : file_(path) {
  const auto begins_with = [this](std::string_view magic) { return text().peek(magic.size()).starts_with(magic); };
  if (begins_with("\x1F\x8B")) {
    decoders_.push_back(std::make_unique<GzipDecoder>(text()));
  } else if (begins_with("\x28\xB5\x2F\xFD") || begins_with("\x50\x2A\x4D\x18")) {
    decoders_.push_back(std::make_unique<ZstdDecoder>(text()));
  }
  if (encoding.empty() && (begins_with("\xFF\xFE") || begins_with("\xFE\xFF"))) encoding = "UTF-16";
  if (!encoding.empty() && !begins_with(byte_order_mark))
    decoders_.push_back(std::make_unique<TextDecoder>(text(), std::string(encoding)));
  if (begins_with(byte_order_mark)) text().skip(byte_order_mark.size());
  if (text().peek(4).substr(0, 8).find('\0') != std::string_view::npos) {
    throw Error(std::errc::bad_message, "cannot read", file_.name(),
                "it is neither UTF-8 nor UTF-16 with a byte-order mark; save it as CSV, or give --encoding");
  }
}

}  // namespace brood::detail
