#include "support.hpp"

int main(int argc, char** argv) {
  if (brood::is_pool_worker()) return brood::serve_pool();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
