#include "store/host/host_client.hpp"

#include <brood/io/net.hpp>

namespace brood::detail {
namespace {

/// A busy disk can take many seconds over one sync.
constexpr Duration patience_with_host = std::chrono::seconds(60);

}  // namespace

HostClient::HostClient(StoreConfig config, bool reads_itself)
    : config_(std::move(config)), reads_itself_(reads_itself), connection_(*this, "the store", patience_with_host) {
  connection_.lost.on([this] {
    opening_database_.cancel();
    database_.reset();
    on_subscriptions_lost();
  });
}

Task<Packet> HostClient::execute(Packet request) {
  if (request.is_read() && database_ && !by_call_.has_write_after(connection_.oldest_unanswered() - 1, request)) {
    if (auto answer = database_->answer(request)) co_return std::move(*answer);
  }
  if (request.op == Op::unsubscribe && !connection_.is_open()) co_return Packet();
  if (request.is_read() && reads_itself_ && !opening_database_) opening_database_ = open_database();
  while (true) {
    try {
      auto answer = co_await send(request);
      throw_if_error(answer);
      co_return answer;
    } catch (const Error& error) {
      if (error.code() != std::errc::interrupted) throw;
    }
  }
}

Task<Packet> HostClient::send(Packet& request) {
  request.id = static_cast<std::uint32_t>(connection_.next_serial());
  write_packet(request, connection_.requests());
  if (request.is_write()) by_call_.note(request, connection_.next_serial());
  return connection_.answer<Packet>();
}

Task<> HostClient::open_database() {
  try {
    Packet request{.op = Op::locate};
    const auto place = co_await send(request);
    throw_if_error(place);
    database_.emplace(place);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the host then reads for it, or says why not.
  }
}

std::string HostClient::find_host() {
  if (!config_.socket.empty()) return config_.socket;
  try {
    if (!host_) host_ = StoreHost::find(config_, false);
    if (!host_) return HostClaim(config_).announced_socket();
    host_->start();
    return host_->socket_path();
  } catch (const std::exception& error) {
    throw Error(std::errc::not_connected, "open", "the store", error.what());
  }
}

Task<Stream> HostClient::open() {
  const auto path = find_host();
  Stream stream;
  try {
    stream = co_await brood::connect({.path = path});
  } catch (const Error& error) {
    const bool is_between_hosts =
        error.code() == std::errc::connection_refused || error.code() == std::errc::no_such_file_or_directory;
    if (config_.socket.empty() && is_between_hosts) throw;
    throw Error(std::errc::not_connected, "reach", "the store's host", error.what());
  }
  ByteBuffer hello;
  write_packet({.op = Op::hello, .number = store_protocol_version}, hello);
  stream.write(hello.view());
  frames_.clear();
  while (const auto count = co_await stream.read_into(frames_.room())) {
    frames_.commit(count);
    const auto frame = frames_.next();
    if (!frame) continue;
    const auto answer = read_packet(*frame);
    throw_if_error(answer);
    if (answer.op == Op::bye) break;
    co_return stream;
  }
  throw Error(std::errc::connection_reset, "greet", "the store's host");
}

Task<> HostClient::read_answers(Stream& stream) {
  while (true) {
    while (const auto frame = frames_.next()) {
      auto packet = read_packet(*frame);
      if (packet.op == Op::bye) throw Error(std::errc::interrupted, "use", "the store", "its host has left");
      const auto id = packet.id;
      packet.op == Op::message || packet.op == Op::gap ? deliver(packet) : connection_.settle(id, std::move(packet));
    }
    const auto count = co_await stream.read_into(frames_.room());
    if (count == 0) co_return;
    frames_.commit(count);
    connection_.note_progress();
  }
}

}  // namespace brood::detail
