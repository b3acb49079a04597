#include "http/wire/message_parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "http/wire/url.hpp"

namespace brood::detail {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::http::field;

std::string_view standard(beast::string_view text) noexcept { return {text.data(), text.size()}; }

void reject_unless_incomplete(const error_code& error) {
  if (!error || error == beast::http::error::need_more) return;
  if (error == beast::http::error::header_limit) throw Rejection{431, "the request's headers are too large"};
  if (error == beast::http::error::body_limit) throw Rejection{413, "the request's body is too large"};
  throw Rejection{400, "the request is malformed"};
}

}  // namespace

std::string_view reason_phrase(int status) noexcept {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  return known == beast::http::status::unknown ? "" : standard(obsolete_reason(known));
}

template <bool IsRequest>
class MessageParser<IsRequest>::Syntax final : public beast::http::basic_parser<IsRequest> {
 public:
  explicit Syntax(MessageParser& owner) : head_(&owner.head_), tally_(&owner.tally_) {
    this->header_limit(static_cast<std::uint32_t>(std::min<std::size_t>(owner.max_head_size_, UINT32_MAX)));
    this->body_limit(owner.max_body_size_);
  }

  std::string* body = nullptr;
  bool has_last_chunk_begun = false;

 private:
  void on_request_impl(beast::http::verb /*known*/, beast::string_view method, beast::string_view target, int version,
                       error_code& /*error*/) override {
    head_->method_ = head_->keep(standard(method));
    head_->target_ = head_->keep(standard(target));
    head_->is_http10 = version == 10;
  }

  void on_response_impl(int status, beast::string_view reason, int version, error_code& error) override {
    if (status < 100) error = beast::http::error::bad_status;
    head_->status = status;
    head_->reason_ = head_->keep(standard(reason));
    head_->is_http10 = version == 10;
  }

  void on_field_impl(field name, beast::string_view text, beast::string_view value, error_code& /*error*/) override {
    if (this->is_header_done()) return;  // A trailer must not pose as a header.
    const auto kept_name = head_->keep(standard(text));
    head_->fields_.emplace_back(kept_name, head_->keep(standard(value)));
    if (name == field::host) {
      ++tally_->hosts;
      tally_->has_bad_host |= !is_authority(standard(value));
    }
    if (name == field::content_length) tally_->has_length = true;
    if (name == field::expect)
      (beast::iequals(value, "100-continue") ? head_->expects_continue : tally_->has_other_expectation) = true;
    if (name == field::transfer_encoding) {
      ++tally_->transfer_encodings;
      tally_->has_other_coding = !beast::iequals(value, "chunked");
    }
  }

  std::size_t on_body_impl(beast::string_view bytes, error_code& /*error*/) override {
    if (body != nullptr) body->append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, beast::string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/, error_code& /*error*/) override {
  }
  void on_finish_impl(error_code& /*error*/) override {}

  MessageHead* head_;
  Tally* tally_;
};

template <bool IsRequest>
MessageParser<IsRequest>::MessageParser(std::size_t max_head_size, std::uint64_t max_body_size)
    : max_head_size_(max_head_size),
      max_body_size_(max_body_size),
      syntax_(std::make_unique<std::optional<Syntax>>(std::in_place, *this)) {}

template <bool IsRequest>
MessageParser<IsRequest>::~MessageParser() = default;

template <bool IsRequest>
bool MessageParser<IsRequest>::is_done() const noexcept {
  return has_head_ && (*syntax_)->is_done();
}

template <bool IsRequest>
void MessageParser<IsRequest>::next_message(bool answers_head) {
  syntax_->emplace(*this).skip(answers_head);
  head_.text_.clear();
  head_.fields_.clear();
  head_.method_ = head_.target_ = head_.path_ = head_.reason_ = {};
  head_.expects_continue = has_head_ = false;
  head_size_ = 0;
  tally_ = {};
}

template <bool IsRequest>
std::size_t MessageParser<IsRequest>::read_head(std::string_view bytes) {
  auto& syntax = **syntax_;
  // Some clients end a body with a spare line break.
  std::size_t blank = 0;
  while (IsRequest && !syntax.got_some() && bytes.substr(blank).starts_with("\r\n")) blank += 2;
  bytes.remove_prefix(blank);
  if (bytes.empty() || (bytes == "\r" && !syntax.got_some())) return blank;

  error_code error;
  const auto used = syntax.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  const bool complete = syntax.is_header_done();
  if (head_size_ + (complete ? used : bytes.size()) > max_head_size_ &&
      (!error || error == beast::http::error::need_more))
    error = beast::http::error::header_limit;
  if (error == beast::http::error::header_limit && head_size_ == 0 &&
      bytes.substr(0, max_head_size_).find('\n') == std::string_view::npos)
    throw Rejection{414, "the request's target is too long"};
  reject_unless_incomplete(error);
  // Beast would wait for a proper line ending or a version, and so would the client for its answer.
  if (!complete &&
      (bytes.substr(used).ends_with("\n\n") || bytes.substr(used).find("\r\n\r\n") != std::string_view::npos))
    reject_unless_incomplete(beast::http::error::bad_line_ending);
  head_size_ += used;
  if (complete) finish_head();
  return blank + used;
}

template <bool IsRequest>
void MessageParser<IsRequest>::finish_head() {
  auto& syntax = **syntax_;
  if (tally_.transfer_encodings > 0 &&
      (tally_.has_length || head_.is_http10 || tally_.transfer_encodings > 1 || (IsRequest && !syntax.chunked()))) {
    throw Rejection{400, "the length of the request's body is ambiguous"};
  }
  head_.keep_alive = syntax.keep_alive();
  head_.is_upgrade = syntax.upgrade() && !head_.is_http10;
  head_.has_body = !syntax.is_done();
  head_.expects_continue = head_.expects_continue && head_.has_body && !head_.is_http10;
  has_head_ = true;
  syntax.eager(true);
}

template <bool IsRequest>
std::size_t MessageParser<IsRequest>::read_body(std::string_view bytes, std::string* body) {
  auto& syntax = **syntax_;
  if (bytes.empty() || syntax.is_done()) return 0;
  // Beast asserts that a last chunk which it has begun on comes again with at least the five bytes of a whole one.
  if (syntax.has_last_chunk_begun && bytes.size() < 5) return 0;
  syntax.body = body;
  error_code error;
  const auto used = syntax.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  reject_unless_incomplete(error);
  syntax.has_last_chunk_begun = bytes.substr(used).starts_with('0');
  // What is left over is a chunk's header or the trailers, which Beast would let grow for ever.
  if (!syntax.is_done() && bytes.size() - used > max_head_size_)
    reject_unless_incomplete(beast::http::error::header_limit);
  return used;
}

template class MessageParser<true>;
template class MessageParser<false>;

}  // namespace brood::detail
