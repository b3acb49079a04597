#include "http/wire/request_parser.hpp"
#include "http/wire/url.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

/// Each request as "METHOD path body", then the status of any rejection.
Words parse_in_steps(std::string_view bytes, std::size_t step) {
  detail::RequestParser parser(200, 50);
  Words seen;
  std::string pending;
  std::string body;
  try {
    for (std::size_t start = 0; start < bytes.size(); start += step) {
      pending += bytes.substr(start, step);
      while (!pending.empty()) {
        if (!parser.has_head()) pending.erase(0, parser.read_head(pending));
        if (parser.has_head()) pending.erase(0, parser.read_body(pending, body));
        if (!parser.has_head() || !parser.is_done()) break;
        seen.push_back(std::string(parser.head().method()) + " " + std::string(parser.head().path()) + " " +
                       std::exchange(body, {}));
        parser.next_request();
      }
    }
  } catch (const detail::Rejection& rejection) {
    seen.push_back(std::to_string(rejection.status));
  }
  return seen;
}

const std::map<std::string, std::string>& good_requests() {
  static const std::map<std::string, std::string> requests{
      {"GET /a%20b+c?x=1 HTTP/1.1\r\nHost: h\r\n\r\n", "GET /a b+c "},
      {"\r\nGET http://h:80/proxied HTTP/1.1\r\nhOsT:h\r\nEmpty:\r\n\r\n", "GET /proxied "},
      {"GET HTTP://h?q HTTP/1.0\r\n\r\n", "GET / "},
      {"OPTIONS * HTTP/1.1\r\nHost: h\r\n\r\n", "OPTIONS * "},
      {"PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 5\r\n\r\nGET /", "PUT / GET /"},
      {"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: "
       "Chunked\r\n\r\n2;x=y\r\nab\r\nA\r\n0\r\n\r\n45678\r\n0\r\nHost: t\r\n\r\n",
       "POST / ab0\r\n\r\n45678"},
      {"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "POST / "}};
  return requests;
}

TEST(HttpParser, ReadsTheSameRequestsHoweverTheyAreCut) {
  check_property([] {
    std::string bytes;
    Words expected;
    for (const auto& [request, summary] :
         *rc::gen::scale(0.1, rc::gen::container<std::vector<std::pair<std::string, std::string>>>(
                                  rc::gen::elementOf(good_requests())))) {
      bytes += request;
      expected.push_back(summary);
    }
    RC_ASSERT(parse_in_steps(bytes, *rc::gen::inRange<std::size_t>(1, 100)) == expected);
  });
}

TEST(HttpParser, TakesALastChunkThatComesAByteAtATime) {
  detail::RequestParser parser(200, 50);
  parser.read_head("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n");
  std::string body;
  for (const auto* part : {"0", "0\r", "0\r\n", "0\r\n\r"}) EXPECT_EQ(parser.read_body(part, body), 0U);
  EXPECT_EQ(parser.read_body("0\r\n\r\n", body), 5U);
}

TEST(HttpParser, RefusesWhatIsMalformedAmbiguousOrTooLarge) {
  const std::string post = "POST / HTTP/1.1\r\nHost: h\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::map<std::string, std::string> statuses{
      {"GET / HTTP/1.1\r\n\r\n", "400"},
      {"GET / HTTP/1.1\nHost: h\n\n", "400"},
      {"GET / HTTP/2.0\r\nHost: h\r\n\r\n", "400"},
      {"GET  / HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"GET nowhere HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"GET /%zz HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"GET /%00 HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {"CONNECT h:443 HTTP/1.1\r\nHost: h\r\n\r\n", "501"},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "400"},
      {post + "Host: again\r\n\r\n", "400"},
      {post + "Name : value\r\n\r\n", "400"},
      {post + "A: b\nContent-Length: 1\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "400"},
      {post + "Content-Length: 0\r\nContent-Length: 2\r\n\r\nab", "400"},
      {post + "Content-Length: +1\r\n\r\na", "400"},
      {post + "Content-Length: 1 1\r\n\r\na", "400"},
      {post + "Content-Length:\r\n\r\n", "400"},
      {post + "Content-Length: 99999999999999999999999\r\n\r\n", "400"},
      {post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "400"},
      {post + "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n", "400"},
      {post + "Transfer-Encoding: chunked, identity\r\n\r\n", "400"},
      {post + "Transfer-Encoding: xchunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "501"},
      {post + "Expect: much\r\n\r\n", "417"},
      {post + "Content-Length: 51\r\n\r\n", "413"},
      {post + "Long: " + std::string(200, 'x'), "431"},
      {chunked + "zz\r\n", "400"},
      {chunked + "1\r\nab\r\n0\r\n\r\n", "400"},
      {chunked + "1;a\nb\r\nc\r\n0\r\n\r\n", "400"},
      {chunked + "FFFFFFFFFFFFFFFFF1\r\na\r\n0\r\n\r\n", "400"},
      {chunked + "33\r\n", "413"},
      {chunked + "1;" + std::string(300, 'x'), "431"}};
  for (const auto& [request, status] : statuses) {
    for (const std::size_t step : {1U, 1000U})
      EXPECT_THAT(parse_in_steps(request, step), ElementsAre(status)) << request << step;
  }
}

TEST(HttpUrl, AnyQuerySurvivesBeingEscaped) {
  check_property([](const std::vector<std::pair<std::string, std::string>>& parameters) {
    const auto escaped = [](const std::string& text) {
      std::string result;
      for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        result += letter == ' ' ? std::string("+")
                                : std::string{'%', "0123456789abcdef"[byte / 16], "0123456789ABCDEF"[byte % 16]};
      }
      return result;
    };
    std::string target = "/?";
    for (const auto& [name, value] : parameters) target += escaped(name) + "=" + escaped(value) + "&";
    RC_ASSERT(detail::parse_query(target) == parameters);
  });
  using testing::Pair;
  EXPECT_THAT(detail::parse_query("/?flag&&a=%4&b=c=d?"),
              ElementsAre(Pair("flag", ""), Pair("a", "%4"), Pair("b", "c=d?")));
}

}  // namespace
}  // namespace brood::test
