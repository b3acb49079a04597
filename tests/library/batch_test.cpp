#include "batch/command_template.hpp"
#include "batch/job_log.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

using detail::CommandTemplate;
using Form = CommandTemplate::Form;

TEST(CommandTemplate, FillsItsPlacesAsGnuParallelDoes) {
  const CommandTemplate command({"{}", "{.}", "{/}", "{//}", "{/.}", "x{#}{y}"}, Form::arguments);
  EXPECT_THAT(command.fill({Words{"a.d/b.tar.gz"}, 7}),
              ElementsAre("a.d/b.tar.gz", "a.d/b.tar", "b.tar.gz", "a.d", "b.tar", "x7{y}"));
  EXPECT_THAT(command.fill({Words{"a.d/{.}"}, 1}), ElementsAre("a.d/{.}", "a.d/{", "{.}", "a.d", "{", "x1{y}"));
  for (const auto& [path, folder] : {std::pair("b", "."), {"/b", "/"}, {"a//b/", "a"}, {"/", "/"}})
    EXPECT_EQ(command.fill({Words{path}, 1})[3], folder);
  EXPECT_THAT(CommandTemplate({"echo", "-n"}, Form::arguments).fill({Words{"a b"}, 1}),
              ElementsAre("echo", "-n", "a b"));
}

TEST(CommandTemplate, KeepsAnyInputOneWordInAnyQuotes) {
  const CommandTemplate command({R"x(f() { printf '<%s>' {} "{}" 'a{}' "$(printf '%s.' {})"; }; f other)x"},
                                Form::script);
  check_property([&] {
    const auto input = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a '\"\\$`();*\n{}#")));
    const auto words = command.fill({Words{input}, 1});
    const auto expected = "<" + input + "><" + input + "><a" + input + "><" + input + ".>";
    RC_ASSERT(exec_file_sync(words[0], Words(words.begin() + 1, words.end())).out == expected);
    RC_ASSERT(exec_sync(command.describe({Words{input}, 1})).out == expected);
  });
}

TEST(CommandTemplate, KeepsAnyColumnsApartAndNeverFillsThemAgain) {
  const CommandTemplate command({R"(printf '<%s>' {2} "{}" {} '${1}' {%})"}, Form::script, {.are_numbered = true});
  check_property([&] {
    const auto values = *rc::gen::container<Words>(
        2, rc::gen::container<std::string>(rc::gen::elementOf(std::string("1 '\"\\$`;*\n{}"))));
    const auto words = command.fill({values, 1, 7});
    RC_ASSERT(exec_file_sync(words[0], Words(words.begin() + 1, words.end())).out ==
              "<" + values[1] + "><" + values[0] + " " + values[1] + "><" + values[0] + "><" + values[1] +
                  "><${1}><7>");
  });
}

TEST(JobLog, ResumesFromAnyPrefixOfItself) {
  const TempFolder folder;
  const auto path = folder / "log";
  check_property([&] {
    const auto inputs = *rc::gen::unique<Words>(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a\"\n\xFF\xFE\xC3\xA9"))));
    std::filesystem::remove(path);
    std::vector<std::uintmax_t> ends;
    {
      const detail::JobLog log({"true"}, {.joblog = path}, false);
      for (const auto& input : inputs) {
        log.record({}, {{input}});
        ends.push_back(std::filesystem::file_size(path));
      }
    }
    const auto cut = *rc::gen::inRange<std::uintmax_t>(0, std::filesystem::file_size(path) + 1);
    std::filesystem::resize_file(path, cut);
    detail::JobLog({"true"}, {.joblog = path, .resume = true}, false).record({}, {{"later"}});
    detail::JobLog log({"true"}, {.joblog = path, .resume = true}, false);
    for (std::size_t index = 0; index < inputs.size(); ++index)
      RC_ASSERT(log.done.take({inputs[index]}, 0) == (ends[index] <= cut));
    RC_ASSERT(log.done.take({"later"}, 0) && !log.done.take({"later"}, 0));
  });
}

ASYNC_TEST(Each, CancellingItEndsTheJobs) {
  auto [inputs, feed] = make_pipe();
  const TempFolder folder;
  auto listener = co_await brood::listen({.path = folder / "socket"});
  feed.write(folder / "socket" + "\n");
  auto jobs = batch::each({"socat", "-u", "UNIX-CONNECT:{}", "-"}, std::move(inputs));
  auto job = co_await listener.accept();
  jobs.cancel();
  EXPECT_EQ(co_await job->read_all(), "");
}

}  // namespace
}  // namespace brood::test
