#include "../fuzz/targets.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

// A short and seeded stand-in for `./dev fuzz`. A target aborts if it finds a fault.
TEST(FuzzTargets, HoldOnTheirSeedsWithAByteChanged) {
  for (const auto& target : fuzz_targets()) {
    for (const auto seed : target.seeds) target.run(seed);
    check_property([&](std::size_t place, char byte) {
      std::string bytes(*rc::gen::elementOf(target.seeds));
      bytes[place % bytes.size()] = byte;
      target.run(bytes);
    });
  }
}

}  // namespace
}  // namespace brood::test
