#include "targets.hpp"

#include <sys/mman.h>

#include <brood/brood.hpp>

#include "app/config/date_format.hpp"
#include "app/config/env_file.hpp"
#include "app/config/package.hpp"
#include "app/config/shell_words.hpp"
#include "app/config/yaml.hpp"
#include "app/control/control_request.hpp"
#include "app/control/prometheus.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/wtf8.hpp"
#include "batch/command_template.hpp"
#include "batch/job_log.hpp"
#include "front/relay.hpp"
#include "http/wire/byte_range.hpp"
#include "http/wire/request_parser.hpp"
#include "http/wire/url.hpp"
#include "io/blocking_io.hpp"
#include "ipc/framing.hpp"
#include "ipc/ring.hpp"
#include "store/packet.hpp"
#include "store/redis_url.hpp"
#include "store/stored_value.hpp"
#include "web/websocket_codec.hpp"

namespace brood::test {
namespace {

using namespace std::string_view_literals;

void insist(bool holds) {
  if (!holds) std::abort();
}

/// Nothing if it refuses.
template <class Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::size_t take_byte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  return static_cast<unsigned char>(std::exchange(bytes, bytes.substr(1)).front());
}

void fuzz_json(std::string_view bytes) {
  const auto value = unless_refused([&] { return from_json(bytes); });
  if (value) insist(to_json(from_json(to_json(*value))) == to_json(*value));
}

void fuzz_v8(std::string_view bytes) {
  const auto value = unless_refused([&] { return detail::read_v8(bytes); });
  if (!value) return;
  detail::ByteBuffer once;
  detail::ByteBuffer twice;
  detail::write_v8(*value, once);
  detail::write_v8(detail::read_v8(once.view()), twice);
  insist(once.size() == twice.size());
}

void fuzz_framing(std::string_view bytes) {
  const auto choice = take_byte(bytes);
  const auto frames_in_steps_of = [&](std::size_t step) {
    detail::FrameReader reader(choice % 2 == 0 ? detail::Framing::json : detail::Framing::advanced);
    std::vector<std::string> frames;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      reader.commit(bytes.copy(reader.room().data(), step, at));
      while (const auto frame = reader.next()) frames.emplace_back(*frame);
    }
    return frames;
  };
  insist(unless_refused([&] { return frames_in_steps_of(1 + choice / 2); }) ==
         unless_refused([&] { return frames_in_steps_of(65536); }));
}

/// The bytes are moves: writes, reads, and a peer scribbling on the counts. Until that, what is read must be right.
void fuzz_shared_memory(std::string_view bytes) {
  static detail::Ring ring;
  static const auto pattern = [] {
    std::string text(2 * detail::Ring::capacity, '\0');
    for (std::size_t at = 0; at < text.size(); ++at) text[at] = static_cast<char>(at % 251);
    return text;
  }();
  ring.written = ring.read = 0;
  detail::RingWriter writer(ring);
  detail::RingReader reader(ring);
  std::size_t written = 0;
  std::size_t read = 0;
  unless_refused([&] {
    for (bool is_sound = true; !bytes.empty();) {
      const auto move = take_byte(bytes);
      const auto amount = take_byte(bytes) << (move / 4 % 11);
      if (move % 4 < 2) written += writer.write(std::string_view(pattern).substr(written % 251, amount));
      if (move % 4 == 2) {
        std::string piece(amount, '\0');
        piece.resize(reader.read(piece));
        insist(!is_sound ||
               std::string_view(pattern).substr(std::exchange(read, read + piece.size()) % 251).starts_with(piece));
      }
      if (move % 4 == 3) {
        (move > 127 ? ring.written : ring.read) += amount * (take_byte(bytes) - 128);
        is_sound = false;
      }
    }
    return true;
  });
}

void fuzz_csv(std::string_view bytes) {
  const auto choice = take_byte(bytes);
  const auto dialect = bytes.size();
  const Fd file(memfd_create("table", MFD_CLOEXEC));
  detail::write_all(file.get(), bytes, "a table");
  const auto path = "/proc/self/fd/" + std::to_string(file.get());
  const auto search = [&](std::size_t chunk_size) {
    const auto format = (choice & 4U) != 0 ? csv::SearchOptions::Format::json : csv::SearchOptions::Format::csv;
    const csv::SearchOptions options{.column = (choice & 8U) != 0 ? "2" : "",
                                     .has_header = (choice & 1U) != 0,
                                     .invert = (choice & 2U) != 0,
                                     .format = format,
                                     .threads = 1,
                                     .chunk_size = chunk_size,
                                     .quote = dialect % 4 == 1 ? std::optional('\0') : std::nullopt,
                                     .escape = dialect % 4 == 2 ? '\\' : '\0'};
    std::string output;
    csv::Search(path, {{"1"}, (choice & 16U) != 0 ? path : ""}, options).run_sync([&](std::string_view text) {
      output += text;
    });
    return output;
  };
  insist(unless_refused([&] { return search(4 + choice / 32 * 13); }) == unless_refused([&] { return search(4096); }));
}

Task<> hear_as_control_socket(Stream stream) {
  Channel channel(std::move(stream));
  while (const auto message = co_await channel.receive()) {
    unless_refused([&] { return message->value.as<app::ControlRequest>(); });
    if (const auto status = unless_refused([&] { return message->value["result"].as<app::AppStatus>(); }))
      insist(!to_table(*status, true).empty() && !to_prometheus(*status).empty());
  }
}

/// Through a real channel, so with Node's internal messages too.
void fuzz_control_socket(std::string_view bytes) {
  unless_refused([&] {
    run([&]() -> Task<> {
      auto ends = make_socket_pair();
      ends.first.write(bytes);
      ends.first.destroy();
      return hear_as_control_socket(std::move(ends.second));
    });
    return true;
  });
}

/// The requests are before a NUL, and the responses after. Bytes must pass unchanged, apart from empty lines before a
/// request.
void fuzz_relay(std::string_view bytes) {
  const std::size_t step = 1 + take_byte(bytes);
  auto requests = bytes.substr(0, bytes.find('\0'));
  const auto responses = bytes.substr(std::min(requests.size() + 1, bytes.size()));
  const auto without_breaks = [](std::string_view text) { return detail::replace_all(text, "\r\n", ""); };
  const auto expected = without_breaks(requests);
  detail::front::Relay relay;
  std::string sent;
  std::string answered;
  for (std::size_t at = 0; at < responses.size() || !requests.empty();) {
    relay.receive(requests.substr(0, step));
    const bool was_all = requests.size() <= step;
    requests.remove_prefix(std::min(step, requests.size()));
    if (relay.has_request()) sent += relay.take_unsent();
    if (was_all && !relay.has_request()) break;
    if (!relay.has_request() || at >= responses.size()) continue;
    (void)relay.request().cookie("a");
    answered += relay.relay(responses.substr(at, step), false);
    at += step;
    if (relay.is_finished() && !relay.keeps_alive()) break;
    if (relay.is_finished()) relay.next_request();
  }
  insist(responses.starts_with(answered));
  if (sent.ends_with('\r')) sent.pop_back();
  insist(expected.starts_with(without_breaks(sent)));
}

/// A head that has been written again must be read as the same request, with the address last in its list.
void fuzz_forwarded_head(std::string_view bytes) {
  detail::MessageParser<true> original(1000);
  detail::MessageParser<true> rewritten(4000);
  try {
    original.read_head(bytes);
  } catch (const detail::Rejection&) {
    return;
  }
  if (!original.has_head()) return;
  const auto text = original.head().with_added("X-Forwarded-For", "::1");
  insist(rewritten.read_head(text) == text.size() && rewritten.is_done() == original.is_done());
  insist(rewritten.head().target() == original.head().target());
  insist(rewritten.head().find("x-forwarded-for").value_or("").ends_with("::1"));
}

void fuzz_job_log(std::string_view bytes) {
  const Value command = Object{{"format", "brood each"}, {"version", 1}, {"command", Array{"true"}}, {"shell", false}};
  const bool numbered = take_byte(bytes) % 2 == 0;
  unless_refused([&] { return detail::DoneInputs(bytes, command, numbered, "a log").take({"a"}, 1); });
}

/// Whatever the script, the text that the shell parses does not depend on the input.
void fuzz_shell_script(std::string_view bytes) {
  const auto command = unless_refused(
      [&] { return detail::CommandTemplate({std::string(bytes)}, detail::CommandTemplate::Form::script, {true, 2}); });
  if (command)
    insist(command->fill({detail::Input{"a/b.c", ""}}).at(2) == command->fill({detail::Input{"'\"`$(\n", "{}"}}).at(2));
}

void fuzz_http(std::string_view bytes) {
  detail::RequestParser parser(1000, 1000);
  const auto step = 1 + take_byte(bytes);
  std::string pending;
  std::string body;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      pending += bytes.substr(at, step);
      if (!parser.has_head()) pending.erase(0, parser.read_head(pending));
      if (parser.has_head()) pending.erase(0, parser.read_body(pending, body));
      if (!parser.has_head() || !parser.is_done()) continue;
      insist(std::exchange(body, {}).size() <= 1000 && parser.head().path().find('\0') == std::string_view::npos);
      detail::parse_query(parser.head().target());
      parser.next_request();
    }
  } catch (const detail::Rejection& rejection) {
    insist(rejection.status >= 400);
  }
}

void fuzz_store_packet(std::string_view bytes) {
  const auto packet = unless_refused([&] { return detail::read_packet(bytes); });
  if (!packet) return;
  unless_refused([&] { return detail::check_request(*packet), detail::from_stored(packet->value); });
  unless_refused([&] { return detail::throw_if_error(*packet), true; });
}

// Whole or a byte at a time, it finds the same messages, and none past the limit or with broken text.
void fuzz_websocket(std::string_view bytes) {
  constexpr std::size_t limit = 200;
  const bool is_client = bytes.size() % 2 == 1;
  detail::WebSocketCodec whole(is_client, limit);
  detail::WebSocketCodec piecemeal(is_client, limit);
  whole.feed(bytes);
  for (const char& byte : bytes) piecemeal.feed({&byte, 1});
  if (!std::ranges::equal(whole.messages, piecemeal.messages, {}, &WebSocketMessage::data, &WebSocketMessage::data))
    std::abort();
  for (const auto& message : whole.messages) {
    if (message.data.size() > limit || (!message.is_binary && !detail::is_utf8(message.data))) std::abort();
  }
}

void fuzz_target_and_range(std::string_view bytes) {
  for (const std::uint64_t size : {0U, 1U, 100U}) {
    if (const auto range = detail::parse_range(bytes, size); range && (range->start > range->end || range->end > size))
      std::abort();
  }
  (void)detail::is_authority(bytes);
  const auto path = bytes.starts_with('/') ? detail::decode_path(bytes) : std::nullopt;
  if (path && std::cmp_not_equal(std::ranges::count(*path, '/'), detail::segments_of(bytes).size())) std::abort();
}

void fuzz_settings(std::string_view bytes) {
  unless_refused([&] { return app::parse_env_file(bytes, "a file"); });
  unless_refused([&] { return app::split_shell_words(bytes, Env().set("A", "b c")); });
  unless_refused([&] { return app::split_shell_steps(bytes); });
  unless_refused([&] { return app::parse_yaml(std::string(bytes), "a file"); });
  app::split_pm2_words(bytes);
  app::parse_npmrc(bytes, Env().set("A", "b"));
  app::format_date(bytes);
  unless_refused([&] { return detail::parse_duration(bytes); });
  unless_refused([&] { return detail::parse_size(bytes); });
  unless_refused([&] { return detail::RedisUrl::parse(bytes); });
  detail::without_password(std::string(bytes));
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static const std::vector<FuzzTarget> targets{
      {"json", fuzz_json, {R"({"a":[1.5e300,true,null,"\ud800\n"],"a":{}})"}},
      {"v8",
       fuzz_v8,
       {"\xFF\x0Fo\"\1aA\2I\2^\1$\0\2\"\1b;TF:\2{\2"sv, "\xFF\x0FrTm\"\1xc'_,\1."sv,
        "\xFF\x0F"
        "B\4abcdVB\0\4\0"sv}},
      {"framing", fuzz_framing, {"\2{}\n1\n"sv, "\3\0\0\0\3\xFF\x0FT\0\0\0\0"sv}},
      {"shared-memory", fuzz_shared_memory, {"\x28\xFF\x2A\x80\x28\xFF\x2A\xFF\x03\x01\x02"}},
      {"csv",
       fuzz_csv,
       {"\x03id,name\r\n1,\"a\n\"\"b\"\n2,c", "\x15Title\n\na;b\n1;2\n",
        "\x01\xFF\xFE"
        "a\0\n\0001\0"sv}},
      {"control-socket",
       fuzz_control_socket,
       {"{\"command\":\"logs\",\"lines\":5,\"follow\":true}\n{\"cmd\":\"NODE_HANDLE\",\"msg\":1}\n{\"cmd\":\"NODE_"
        "SOCKET_NOTIFY_CLOSE\",\"key\":\"k\"}\n",
        R"({"result":{"name":"a","pid":1,"state":"","uptime":1e5,"memory":1,"reloads":0,"failed_reloads":0,"dropped_lines":1,"workers":[)"
        R"({"slot":0,"state":"","uptime":9e9,"restarts":0,"cpu":1,"cpu_time":1,"memory":1,"addresses":[]}]}})"
        "\n"}},
      {"relay",
       fuzz_relay,
       {"\x07PUT / HTTP/1.1\r\nCookie: a=b\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\nHEAD / "
        "HTTP/1.1\r\n\r\n\0"
        "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nA: b\r\n\r\n"
        "HTTP/1.1 101 OK\r\nContent-Length: 1\r\n\r\n"sv}},
      {"forwarded-head",
       fuzz_forwarded_head,
       {"PUT / HTTP/1.1\r\nX-Forwarded-For: a,\r\n b\r\nContent-Length: 1\r\n\r\n"}},
      {"job-log",
       fuzz_job_log,
       {R"(0{"format":"brood each","version":1,"command":["true"],"shell":false})"
        "\n"
        R"({"number":1,"input":"a","ok":true})"
        "\n"}},
      {"shell-script", fuzz_shell_script, {"echo '{}' \"$(cat {.})\" $(({#} + 1)) # it's\ncat <<E\nE", "a\0 {}"sv}},
      {"http",
       fuzz_http,
       {"\x09POST /a%20b?q=%zz HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\na\r\n0\r\n\r\n"}},
      {"websocket",
       fuzz_websocket,
       {"\x01\x81\0\0\0\0\xC3\x89\x80\0\0\0\0\x80\x81\0\0\0\0\xA9\x88\x82\0\0\0\0\x03\xE8"sv,
        "\x82\x7E\0\x7E"
        "abc\x81\0"sv}},
      {"target-and-range",
       fuzz_target_and_range,
       {"bytes=1-99999999999999999999", "bytes=-5", "/a%2Fb/%252F/", "[::1]:80"}},
      {"store-packet",
       fuzz_store_packet,
       {"\4\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\xFF\xFF\xFF\xFFk7"sv}},
      {"settings",
       fuzz_settings,
       {"export A='b\nc' # d\nB=\"e\\n\"", "node \"${A:-b}\" $A", "1.5ms", "a: &b [1, {<<: *b}]", "(a; b) && c",
        "[at] YY", "redis://u:p%41@[::1]:1/2", "rediss+sentinel://a,b:1/m/2?ca=/c"}},
  };
  return targets;
}

}  // namespace brood::test
