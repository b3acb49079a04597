// libFuzzer's way in to the target that $BROOD_FUZZ names. Without that, it lists them.
#include <filesystem>
#include <iostream>

#include <brood/base/env.hpp>
#include <brood/io/file.hpp>

#include "targets.hpp"

namespace {
const brood::test::FuzzTarget* chosen = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter, concurrency-mt-unsafe)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const auto& target : brood::test::fuzz_targets()) {
    if (target.name == brood::get_env("BROOD_FUZZ")) chosen = &target;
  }
  if (chosen == nullptr) {
    for (const auto& target : brood::test::fuzz_targets()) std::cout << target.name << '\n';
    std::exit(0);
  }
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  for (std::size_t index = 0; index < chosen->seeds.size() && is_directory(corpus); ++index)
    brood::write_file_sync(corpus / ("seed-" + std::to_string(index)), chosen->seeds[index]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen->run({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter, concurrency-mt-unsafe)
