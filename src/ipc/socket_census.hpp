#pragma once

#include <map>
#include <memory>
#include <string>

#include <brood/base/function.hpp>

namespace brood::detail {

/// Counts the open connections that a Node server has sent here. Its `getConnections` asks for the count, and
/// its `close` does not finish until it hears that there are none.
class SocketCensus {
 public:
  SocketCensus() = default;
  SocketCensus(const SocketCensus&) = delete;
  SocketCensus& operator=(const SocketCensus&) = delete;
  /// Connections may outlive it, and then notify nobody.
  ~SocketCensus() {
    for (const auto& [key, counted] : servers_) {
      if (const auto server = counted.lock()) server->on_last_close = {};
    }
  }

  /// The connection counts as open for as long as the token lives.
  std::shared_ptr<void> admit(const std::string& key) {
    std::erase_if(servers_, [](const auto& server) { return server.second.expired(); });
    auto server = servers_[key].lock();
    if (!server) servers_[key] = server = std::make_shared<Server>();
    return server;
  }

  [[nodiscard]] long count(const std::string& key) const {
    const auto server = servers_.find(key);
    return server != servers_.end() ? server->second.use_count() : 0;
  }

  void when_all_closed(const std::string& key, Function<void()> notify) {
    std::static_pointer_cast<Server>(admit(key))->on_last_close = std::move(notify);
  }

 private:
  struct Server {
    ~Server() {
      if (on_last_close) on_last_close();
    }
    Function<void()> on_last_close;
  };

  std::map<std::string, std::weak_ptr<Server>> servers_;
};

}  // namespace brood::detail
