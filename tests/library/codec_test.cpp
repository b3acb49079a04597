#include <cmath>

#include "ipc/framing.hpp"
#include "random_value.hpp"

namespace brood::test {
namespace {

using namespace std::string_literals;
constexpr std::array both_modes{Serialization::json, Serialization::advanced};

std::string frame_of(Serialization mode, const Value& value) {
  detail::ByteBuffer out;
  detail::write_frame(detail::node_framing(mode), value, out);
  return std::string(out.view());
}

void feed(detail::FrameReader& reader, std::string_view bytes, Array& messages) {
  while (!bytes.empty()) {
    const auto room = reader.room();
    const auto count = bytes.copy(room.data(), room.size());
    reader.commit(count);
    bytes.remove_prefix(count);
    while (const auto frame = reader.next()) messages.push_back(reader.decode(*frame));
  }
}

Value from_v8(const std::string& body) { return detail::read_v8("\xFF\x0F" + body); }

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int index = 0; index < count; ++index) all += text;
  return all;
}

TEST(Framing, MessagesSurviveBeingCutAnywhere) {
  for (const auto mode : both_modes) {
    check_property([mode] {
      const Array sent{*any_value(mode), *any_value(mode), *any_value(mode)};
      std::string bytes;
      for (const auto& value : sent) bytes += frame_of(mode, value);
      detail::FrameReader reader(detail::node_framing(mode));
      Array received;
      const auto step = *rc::gen::inRange<std::size_t>(1, 300);
      for (std::size_t start = 0; start < bytes.size(); start += step)
        feed(reader, std::string_view(bytes).substr(start, step), received);
      RC_ASSERT(Value(received) == Value(sent));
    });
  }
}

TEST(Framing, ADamagedFrameIsReadOrRefusedAndThenStable) {
  for (const auto mode : both_modes) {
    check_property([mode] {
      auto bytes = frame_of(mode, *any_value(mode));
      const auto places = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, bytes.size() - 1));
      for (int damage = 0; damage < 2; ++damage) bytes[*places] = bytes[*places];
      detail::FrameReader reader(detail::node_framing(mode));
      Array read;
      try {
        feed(reader, bytes, read);
      } catch (const Error& error) {
        RC_ASSERT(error.code() == std::errc::bad_message || error.code() == std::errc::message_size);
        return;
      }
      for (const auto& value : read) {
        detail::FrameReader again(detail::Framing::advanced);
        Array reread;
        feed(again, frame_of(Serialization::advanced, value), reread);
        RC_ASSERT(reread.at(0) == value);
      }
    });
  }
}

TEST(Framing, AnOversizedFrameIsRefusedAtItsHeader) {
  detail::FrameReader reader(detail::Framing::advanced);
  Array ignored;
  EXPECT_EQ(thrown_by([&] { feed(reader, "\x7F\0\0\0"s, ignored); }).code(), std::errc::message_size);
}

TEST(Json, ReadsWhatJavaScriptReads) {
  EXPECT_EQ(from_json(" 12 "), 12);
  EXPECT_EQ(from_json("null"), nullptr);
  EXPECT_EQ(from_json("123456789012345678901234567890"), 1.2345678901234568e29);
  EXPECT_EQ(from_json("[-1e999]")[0], -HUGE_VAL);
  EXPECT_EQ(from_json(R"("\ud83d\ude00\/\ud800")"), "\xF0\x9F\x98\x80/\xED\xA0\x80");
  EXPECT_EQ(to_json(from_json(R"({"a":1,"b":2,"\u0061":3})")), R"({"a":3,"b":2})");
}

TEST(Json, RefusesWhatJavaScriptRefuses) {
  for (const char* text :
       {"",        " ",         "{",           "[1,]",   "{\"a\":1,}", "{} {}", "[1] 2", "[1]]",      "1,2",
        "1] [2",   "01",        "1.",          "+1",     "-",          "nul",   "truee", "[nulls]",   "'a'",
        R"("\x")", R"("\u12")", R"("\u+123")", "\"\n\"", "\"\xFF\"",   "{1:2}", "[1 2]", "{\"a\" 1}", "NaN"}) {
    EXPECT_EQ(thrown_by([&] { (void)from_json(text); }).code(), std::errc::bad_message) << text;
  }
}

TEST(Json, WritesWhatJavaScriptWrites) {
  const Value value = Object{{"gone", Value()},        {"holes", Array{Value(), NAN, -0.0}},
                             {"date", Date(-1.0)},     {"far", Date(8.64e15)},
                             {"buffer", Buffer("hi")}, {"typed", Buffer::of(std::vector<std::int16_t>{-1, 2})},
                             {"map", Map{}},           {"text", "\"\n\x01\xED\xA0\x80\xFF"}};
  EXPECT_EQ(
      to_json(value),
      R"({"holes":[null,null,0],"date":"1969-12-31T23:59:59.999Z","far":"+275760-09-13T00:00:00.000Z",)"
      R"("buffer":{"type":"Buffer","data":[104,105]},"typed":{"0":-1,"1":2},"map":{},"text":"\"\n\u0001\ud800�"})");
  EXPECT_THAT(thrown_by([] { (void)to_json(std::uint64_t{1} << 60); }).what(), HasSubstr("BigInt"));
}

TEST(Codecs, NestingIsLimitedTheSameWayEverywhere) {
  const auto json = [](int depth) { return repeated("[", depth) + repeated("]", depth); };
  const Value deepest = from_json(json(max_value_depth));
  EXPECT_EQ(to_json(deepest), json(max_value_depth));
  EXPECT_EQ(detail::read_v8(frame_of(Serialization::advanced, deepest).substr(4)), deepest);
  const Value too_deep = Array{deepest};
  for (const auto mode : both_modes)
    EXPECT_THAT(thrown_by([&] { frame_of(mode, too_deep); }).what(), HasSubstr("nested"));
  EXPECT_THAT(thrown_by([&] { (void)from_json(json(1'000'000)); }).what(), HasSubstr("nested"));
  for (const auto& opener : {"A\x01"s, "\\\x01"s, "rc"s, "'"s}) {
    EXPECT_THAT(thrown_by([&] { from_v8(repeated(opener, 1'000'000)); }).what(), HasSubstr("nested"));
  }
}

TEST(V8, ReadsFormsThatOnlyOtherWritersUse) {
  EXPECT_EQ(detail::read_v8("\xFF\x10U\x05"), 5);
  EXPECT_EQ(from_v8("A\x02-T$\x00\x02"s), Value(Array{Value(), true}));
  EXPECT_EQ(from_v8("B\x04"
                    "abcdVB\x01\x02\x00"s),
            Buffer("bc", Buffer::Kind::uint8));
  EXPECT_EQ(from_v8("rTm\"\x01mcTs\"\x01s."), Value(ErrorValue{"TypeError", "m", "s", true}));
}

TEST(V8, SharedReferencesCostNoMemoryAndKeepTheirIdentity) {
  Value doubled = Array{1};
  for (int level = 0; level < 100; ++level) {
    const auto shared = Value::shared(std::move(doubled));
    doubled = Array{shared, shared};
  }
  const auto frame = frame_of(Serialization::advanced, doubled);
  const Value read = detail::read_v8(frame.substr(4));
  EXPECT_NE(read[0].identity(), nullptr);
  EXPECT_EQ(read[0].identity(), read[1].identity());
  EXPECT_EQ(frame_of(Serialization::advanced, read), frame);
}

TEST(V8, RefusesCyclesAndHugeClaims) {
  EXPECT_THAT(thrown_by([] { from_v8("o\"\x01x^\x00{\x01"s); }).what(), HasSubstr("cycle"));
  EXPECT_THAT(thrown_by([] { from_v8("a\xFF\xFF\xFF\xFF\x0F"); }).what(), HasSubstr("empty slots"));
  EXPECT_THAT(thrown_by([] { from_v8("A\xFF\xFF\xFF\xFF\x0F"); }).what(), HasSubstr("ends in the middle"));
}

TEST(Json, ReadsAndWritesNumbersAsNodeDoes) {
  const std::string text =
      "[0.50000000000000000000,-0.99999999999999999999,1e-99999999999999999999,1e999,0.0001,1e-7,-1.5e-7,1e16,"
      "-123456789012345678901,1e21,1.5e300,5e-324,0.000001234,123456.789]";
  const auto node = exec_file_sync("node", {"-p", "JSON.stringify(" + text + ")"});
  EXPECT_EQ(to_json(from_json(text)) + "\n", node.out);
}

}  // namespace
}  // namespace brood::test
