#include <map>

#include "support.hpp"

namespace brood::test {
namespace {

enum class Priority : std::uint8_t { low, high };

struct Size {
  int width = 0;
  int height = 0;
  BROOD_FIELDS(width, height)
  friend bool operator==(const Size&, const Size&) = default;
};

struct Resize {
  std::string file;
  std::vector<Size> sizes;
  std::optional<double> quality;
  std::map<std::string, bool> flags;
  Priority priority = Priority::low;
  Value extra;
  BROOD_FIELDS(file, sizes, quality, flags, priority, extra)
  friend bool operator==(const Resize&, const Resize&) = default;
};

TEST(Value, AStructConvertsBothWays) {
  const Resize job{"a.png", {{1, 2}}, std::nullopt, {{"crop", true}}, Priority::high, Array{1, "x"}};
  const auto text = to_json(job);
  EXPECT_EQ(text,
            R"({"file":"a.png","sizes":[{"width":1,"height":2}],"flags":{"crop":true},"priority":1,"extra":[1,"x"]})");
  EXPECT_TRUE(from_json(text).as<Resize>() == job);
}

TEST(Value, AWrongFieldIsNamed) {
  EXPECT_STREQ(thrown_by([] { (void)from_json(R"({"file":"a","sizes":[{"width":1}]})").as<Resize>(); }).what(),
               "read the field sizes.height: expected a number, found undefined");
}

TEST(Value, IntegersAreNeverRoundedOrCut) {
  check_property([](std::int64_t number) { RC_ASSERT(Value(number).as<std::int64_t>() == number); });
  EXPECT_EQ(Value(UINT64_MAX).as<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Value(INT64_MIN).as<std::int64_t>(), INT64_MIN);
  for (const Value& unfit : Array{1.5, 256, -1, NAN, BigInt(300)}) {
    EXPECT_EQ(thrown_by([&] { (void)unfit.as<std::uint8_t>(); }).code(), std::errc::result_out_of_range);
  }
}

TEST(Value, ATypedArrayBecomesAVector) {
  const std::vector<float> samples{0.5F, -1};
  EXPECT_EQ(Value(Buffer::of(samples)).as<std::vector<float>>(), samples);
}

TEST(Value, CopiesAreIndependentEvenOfASharedOne) {
  const auto original = Value::shared(Object{{"a", 1}});
  Value copy = original;
  copy.set("a", 2);
  EXPECT_EQ(original["a"], 1);
  EXPECT_EQ(copy["a"], 2);
  copy = copy["a"];
  EXPECT_EQ(copy, 2);
  EXPECT_TRUE(copy["absent"][3].is<Undefined>());
}

TEST(Object, BehavesAsAnOrderedMapAtAnySize) {
  check_property([](const std::vector<std::pair<std::uint8_t, bool>>& steps) {
    Object object;
    std::vector<Member> model;
    for (const auto& [number, erasing] : steps) {
      const auto key = std::to_string(number % 64);
      const auto known = std::ranges::find(model, key, &Member::key);
      if (erasing && number % 4 == 0) {
        RC_ASSERT(object.erase(key) == (known != model.end()));
        if (known != model.end()) model.erase(known);
      } else {
        object[key] = number;
        (known != model.end() ? *known : model.emplace_back(key, Value())).value = number;
      }
    }
    const Object copy = object;
    RC_ASSERT(std::ranges::equal(copy, model));
    for (const auto& [key, value] : model) RC_ASSERT(*copy.find(key) == value);
  });
}

}  // namespace
}  // namespace brood::test
