#pragma once

#include <set>

#include "app/logs/app_log.hpp"

namespace brood::app {

/// "http://localhost:3000".
std::string url_of(const detail::Listening& listening);

/// Tells the operator what the workers do, each thing once.
class Announcer {
 public:
  Announcer(AppLog& log, std::string name, unsigned workers) : log_(&log), name_(std::move(name)), workers_(workers) {}

  void watch(detail::WorkerLink& worker);
  void on_came_up();

 private:
  struct Audience {
    std::set<int> slots;
    Timer announcement;
    bool announced = false;
  };

  void on_listening(int slot, const std::string& url);
  void announce(const std::string& url);
  void on_message(const Value& message);

  AppLog* log_;
  std::string name_;
  unsigned workers_;
  std::map<std::string, Audience> addresses_;
  bool warned_of_messages_ = false;
};

}  // namespace brood::app
