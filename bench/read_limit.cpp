// read_limit FILE: the least that any search must do. Every core reads its share, and looks at each byte.

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <thread>

#include <brood/brood.hpp>

int main(int /*argc*/, char** argv) {
  constexpr long chunk = 256 << 10;
  const brood::Fd file(open(argv[1], O_RDONLY));
  std::atomic<long> next = 0;
  std::atomic<long> bytes = 0;
  const auto read_share = [&] {
    alignas(4096) std::array<char, chunk> buffer{};
    for (long size = 0; (size = pread(file.get(), buffer.data(), chunk, next.fetch_add(chunk))) > 0;) {
      if (std::memchr(buffer.data(), 0, static_cast<std::size_t>(size)) == nullptr) bytes += size;
    }
  };
  std::vector<std::jthread> threads(brood::available_parallelism());
  for (auto& thread : threads) thread = std::jthread(read_share);
  threads.clear();
  std::cout << bytes << '\n';
}
