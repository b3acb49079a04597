#include <fcntl.h>
#include <fmt/core.h>

#include <brood/core/loop.hpp>
#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "app/backup/dump.hpp"
#include "app/machine/app_store.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "readable_json.hpp"
#include "store/client/key_pages.hpp"
#include "store/client/loop_backend.hpp"
#include "store/stored_value.hpp"
#include "whole_file.hpp"

namespace brood::cli {
namespace {

using detail::Backend;
using detail::Op;
using detail::Packet;

struct StoreArguments {
  std::string name;
  std::string verb;
  std::vector<std::string> words;
  std::string url;
  double ttl = Packet::for_ever;
  bool json = false;
  /// Which store that has turned out to be.
  std::shared_ptr<const detail::StoreConfig> config;

  [[nodiscard]] std::string word(std::size_t index) const { return index < words.size() ? words[index] : ""; }
  [[nodiscard]] bool has_file() const { return !words.empty() && words[0] != "-"; }
};

// Each says whether there was such a key.

Task<bool> get_key(Backend& store, const StoreArguments& arguments) {
  const auto asking = store.perform({.op = Op::get, .key = arguments.word(0)});
  const auto value = detail::from_stored((co_await asking).value);
  if (value.is<Undefined>()) co_return false;
  print((value.is<std::string>() && !arguments.json ? value.get<std::string>() : readable_json(value)) + "\n");
  co_return true;
}

Task<bool> set_key(Backend& store, const StoreArguments& arguments) {
  const auto value = arguments.json ? from_json(arguments.word(1)) : Value(arguments.word(1));
  const auto asking =
      store.perform({.op = Op::set, .ttl = arguments.ttl, .key = arguments.word(0), .value = detail::to_stored(value)});
  co_await asking;
  co_return true;
}

Task<bool> delete_key(Backend& store, const StoreArguments& arguments) {
  const auto asking = store.perform({.op = Op::del, .key = arguments.word(0)});
  co_return (co_await asking).number != 0;
}

Task<bool> print_ttl(Backend& store, const StoreArguments& arguments) {
  const auto asking = store.perform({.op = Op::ttl, .key = arguments.word(0)});
  const double left = (co_await asking).number;
  if (left != Packet::no_key) print(left == Packet::for_ever ? "for ever\n" : fmt::format("{}s\n", left / 1000));
  co_return left != Packet::no_key;
}

Task<bool> list_keys(Backend& store, const StoreArguments& arguments) {
  for (detail::KeyPages pages(store, arguments.word(0)); pages.has_more();) {
    const auto keys = co_await pages.next();
    std::string text;
    for (const auto& key : keys) text.append(arguments.json ? to_json(key) : key).push_back('\n');
    print(text);
  }
  co_return true;
}

Task<bool> dump_keys(Backend& /*store*/, const StoreArguments& arguments) {
  std::optional<WholeFile> file;
  if (arguments.has_file()) file.emplace(arguments.word(0), WholeFile::Access::owner);
  const Function<void(std::string_view)> write = [&](std::string_view text) { file ? file->write(text) : print(text); };
  const auto count = co_await app::dump_store(arguments.config, write);
  if (!file) co_return true;
  file->commit();
  print(fmt::format("Wrote {} to {}\n", detail::count_of(count, "key"), arguments.word(0)));
  co_return true;
}

Stream open_dump(const std::string& path) {
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw last_error("open", path);
  return Stream(std::move(file));
}

std::string describe_store(const detail::StoreConfig& config) {
  if (config.redis) return config.redis->description();
  return config.socket.empty() ? "the store on disk" : "the running app's store";
}

Task<bool> load_keys(Backend& /*store*/, const StoreArguments& arguments) {
  auto dump = arguments.has_file() ? open_dump(arguments.word(0)) : standard_input();
  const auto count = co_await app::load_store(arguments.config, dump);
  print(fmt::format("Loaded {} into {}\n", detail::count_of(count, "key"), describe_store(*arguments.config)));
  co_return true;
}

struct StoreVerb {
  Task<bool> (*perform)(Backend&, const StoreArguments&);
  std::string_view usage;
  std::size_t least_words;
  std::size_t most_words;
};

const std::map<std::string, StoreVerb>& store_verbs() {
  static const std::map<std::string, StoreVerb> verbs{
      {"get", {get_key, "KEY", 1, 1}},         {"set", {set_key, "KEY VALUE", 2, 2}},
      {"del", {delete_key, "KEY", 1, 1}},      {"ttl", {print_ttl, "KEY", 1, 1}},
      {"list", {list_keys, "[PREFIX]", 0, 1}}, {"dump", {dump_keys, "[FILE]", 0, 1}},
      {"load", {load_keys, "[FILE]", 0, 1}}};
  return verbs;
}

Task<bool> use_store(StoreArguments& arguments, const StoreVerb& verb) {
  arguments.config = co_await app::find_store(arguments.name, arguments.url, arguments.verb == "load");
  co_return co_await verb.perform(detail::loop_backend(arguments.config), arguments);
}

}  // namespace

void add_store_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<StoreArguments>();
  auto& command = add_command(brood, "store", "Read, change, back up or move an app's shared state",
                              "brood store api dump backup.jsonl");
  command.add_option("NAME", arguments->name, "The app")->type_name("")->required();
  command
      .add_option("ACTION", arguments->verb,
                  "get KEY, set KEY VALUE, del KEY, ttl KEY, list [PREFIX], dump [FILE] or load [FILE]")
      ->type_name("")
      ->required();
  add_words(command, "WORDS", arguments->words, "Those of the action");
  command.add_flag("--json", arguments->json, "VALUE is JSON, not text; print values and keys as JSON");
  add_parsed(command, "--ttl", "TIME", "For set: how long the key lives", [arguments](const std::string& text) {
    arguments->ttl = std::ceil(detail::in_seconds(detail::parse_duration(text)) * 1000);
  });
  command.add_option("--store", arguments->url, "Use the app's keys there, not in the store that it runs with")
      ->type_name("URL");
  command.callback([arguments, &exit] {
    const auto verb = store_verbs().find(arguments->verb);
    if (verb == store_verbs().end())
      throw CLI::ValidationError("after the app's name, write get, set, del, ttl, list, dump or load");
    if (arguments->words.size() < verb->second.least_words || arguments->words.size() > verb->second.most_words)
      throw CLI::ValidationError(fmt::format("write: brood store NAME {} {}", verb->first, verb->second.usage));
    if (arguments->ttl != Packet::for_ever && verb->first != "set") throw CLI::ValidationError("--ttl is for set");
    exit.on_error = 2;
    if (run([&] { return use_store(*arguments, verb->second); })) return;
    print_error("there is no key " + to_json(arguments->word(0)));
    exit.code = 1;
  });
}

}  // namespace brood::cli
