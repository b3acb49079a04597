// Posts a message to a script written for Node's worker_threads, and prints its first reply.
// script_worker FILE MESSAGE
#include <iostream>

#include <brood/brood.hpp>
#include <brood/script/script_worker.hpp>

using namespace brood;

Task<> ask(std::string file, std::string text) {
  const auto worker = script_worker(file);
  worker.post(text);
  const auto reply = co_await worker.receive();
  if (!reply) throw Error(std::errc::no_message, "run", file, "it ended without a reply");
  if (reply->is<Undefined>())
    std::cout << "undefined\n";
  else
    std::cout << (reply->is<std::string>() ? reply->get<std::string>() : to_json(*reply)) << '\n';
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: script_worker FILE MESSAGE\n";
    return 2;
  }
  try {
    run([&] { return ask(argv[1], argv[2]); });
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
