#include "app/control/merged_metrics.hpp"

#include "base/text.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

TEST(MergedMetrics, KeepsEachFamilyTogetherWithItsCommentsOnce) {
  constexpr std::string_view page =
      "# HELP t Time.\r\n# TYPE t histogram\nt_bucket{le=\"+Inf\",} 2\nt_sum 0.5\n\nbare NaN 17\n# EOF\n";
  app::MergedMetrics merged;
  EXPECT_TRUE(merged.add(0, page));
  EXPECT_FALSE(merged.add(7, "<!doctype html>"));
  EXPECT_TRUE(merged.add(1, page));
  EXPECT_EQ(merged.text(), R"(bare{worker="0"} NaN 17
bare{worker="1"} NaN 17
# HELP t Time.
# TYPE t histogram
t_bucket{worker="0",le="+Inf"} 2
t_sum{worker="0"} 0.5
t_bucket{worker="1",le="+Inf"} 2
t_sum{worker="1"} 0.5
)");
}

TEST(MergedMetrics, LeavesAnyLabelValueAsItIs) {
  check_property([] {
    const auto raw = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("\"\\{},=# worker")));
    const auto value = '"' + detail::replace_all(detail::replace_all(raw, "\\", "\\\\"), "\"", "\\\"") + '"';
    app::MergedMetrics merged;
    RC_ASSERT(merged.add(3, "m{a=" + value + ",worker=" + value + "} 1"));
    RC_ASSERT(merged.text() == "m{worker=\"3\",a=" + value + ",exported_worker=" + value + "} 1\n");
    RC_ASSERT(!merged.add(3, "m{a=" + value.substr(0, value.size() - 1)));
  });
}

}  // namespace
}  // namespace brood::test
