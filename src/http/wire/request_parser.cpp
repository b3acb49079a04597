#include "http/wire/request_parser.hpp"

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

bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept {
  return left.size() == right.size() && beast::iequals({left.data(), left.size()}, {right.data(), right.size()});
}

std::string_view reason_phrase(int status) noexcept {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  return known == beast::http::status::unknown ? "" : standard(obsolete_reason(known));
}

RequestHead::Span RequestHead::keep(std::string_view piece) {
  const Span span{text_.size(), piece.size()};
  text_.append(piece);
  return span;
}

class RequestParser::Syntax final : public beast::http::basic_parser<true> {
 public:
  explicit Syntax(RequestParser& owner) : head_(&owner.head_) {
    header_limit(static_cast<std::uint32_t>(std::min<std::size_t>(owner.max_header_size_, UINT32_MAX)));
    body_limit(owner.max_body_size_);
  }

  std::string* body = nullptr;
  bool has_last_chunk_begun = false;
  int hosts = 0;
  int transfer_encodings = 0;
  bool has_other_coding = false;
  bool has_length = false;
  bool has_other_expectation = false;

 private:
  void on_request_impl(beast::http::verb /*known*/, beast::string_view method, beast::string_view target, int version,
                       error_code& /*error*/) override {
    head_->method_ = head_->keep(standard(method));
    head_->target_ = head_->keep(standard(target));
    head_->is_http10 = version == 10;
  }

  void on_field_impl(field name, beast::string_view text, beast::string_view value, error_code& /*error*/) override {
    if (is_header_done()) return;  // A trailer must not pose as a header.
    const auto kept_name = head_->keep(standard(text));
    head_->fields_.emplace_back(kept_name, head_->keep(standard(value)));
    if (name == field::host) ++hosts;
    if (name == field::content_length) has_length = true;
    if (name == field::expect)
      (beast::iequals(value, "100-continue") ? head_->expects_continue : has_other_expectation) = true;
    if (name == field::transfer_encoding) {
      ++transfer_encodings;
      has_other_coding = !beast::iequals(value, "chunked");
    }
  }

  std::size_t on_body_impl(beast::string_view bytes, error_code& /*error*/) override {
    body->append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, beast::string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, beast::string_view /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/, error_code& /*error*/) override {
  }
  void on_finish_impl(error_code& /*error*/) override {}

  RequestHead* head_;
};

RequestParser::RequestParser(std::size_t max_header_size, std::size_t max_body_size)
    : max_header_size_(max_header_size),
      max_body_size_(max_body_size),
      syntax_(std::make_unique<std::optional<Syntax>>(std::in_place, *this)) {}

RequestParser::~RequestParser() = default;

bool RequestParser::is_done() const noexcept { return (*syntax_)->is_done(); }

void RequestParser::next_request() {
  syntax_->emplace(*this);
  head_.text_.clear();
  head_.fields_.clear();
  head_.expects_continue = has_head_ = false;
  head_size_ = 0;
}

std::size_t RequestParser::read_head(std::string_view bytes) {
  // Some clients end a body with a spare line break.
  std::size_t blank = 0;
  while (!(*syntax_)->got_some() && bytes.substr(blank).starts_with("\r\n")) blank += 2;
  bytes.remove_prefix(blank);
  if (bytes.empty() || (bytes == "\r" && !(*syntax_)->got_some())) return blank;

  error_code error;
  const auto used = (*syntax_)->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  reject_unless_incomplete(error);
  const bool complete = (*syntax_)->is_header_done();
  if (head_size_ + (complete ? used : bytes.size()) > max_header_size_)
    reject_unless_incomplete(beast::http::error::header_limit);
  // Beast would wait for a proper line ending, and so would the client for its answer.
  if (!complete && bytes.substr(used).ends_with("\n\n")) reject_unless_incomplete(beast::http::error::bad_line_ending);
  head_size_ += used;
  if (complete) finish_head();
  return blank + used;
}

void RequestParser::finish_head() {
  auto& syntax = **syntax_;
  if (syntax.hosts > 1 || (syntax.hosts == 0 && !head_.is_http10))
    throw Rejection{400, "a request needs exactly one Host"};
  if (syntax.transfer_encodings > 0) {
    if (syntax.has_length || head_.is_http10 || syntax.transfer_encodings > 1 || !syntax.chunked())
      throw Rejection{400, "the length of the request's body is ambiguous"};
    if (syntax.has_other_coding) throw Rejection{501, "only the chunked transfer coding is supported"};
  }
  if (syntax.has_other_expectation) throw Rejection{417, "only 100-continue can be expected"};
  if (head_.method() == "CONNECT") throw Rejection{501, "this server is not a proxy"};

  const auto raw_path = path_of_target(head_.target());
  if (!raw_path) throw Rejection{400, "the request's target is not a path"};
  if (const auto offset = raw_path->data() - head_.text_.data(); raw_path->find('%') == std::string_view::npos) {
    head_.path_ =
        raw_path->empty() ? head_.keep("/") : RequestHead::Span{static_cast<std::size_t>(offset), raw_path->size()};
  } else {
    const auto decoded = decode_path(*raw_path);
    if (!decoded) throw Rejection{400, "the request's path has a bad escape"};
    head_.path_ = head_.keep(*decoded);
  }

  head_.keep_alive = syntax.keep_alive();
  head_.is_upgrade = syntax.upgrade() && !head_.is_http10;
  head_.has_body = !syntax.is_done();
  head_.expects_continue = head_.expects_continue && head_.has_body && !head_.is_http10;
  has_head_ = true;
  syntax.eager(true);
}

std::size_t RequestParser::read_body(std::string_view bytes, std::string& body) {
  auto& syntax = **syntax_;
  if (bytes.empty() || syntax.is_done()) return 0;
  // Beast asserts that a last chunk which it has begun on comes again with at least the five bytes of a whole one.
  if (syntax.has_last_chunk_begun && bytes.size() < 5) return 0;
  syntax.body = &body;
  error_code error;
  const auto used = syntax.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  reject_unless_incomplete(error);
  syntax.has_last_chunk_begun = bytes.substr(used).starts_with('0');
  // What is left over is a chunk's header or the trailers, which Beast would let grow for ever.
  if (!syntax.is_done() && bytes.size() - used > max_header_size_)
    reject_unless_incomplete(beast::http::error::header_limit);
  return used;
}

}  // namespace brood::detail
