#include "pool/job_protocol.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <brood/base/error.hpp>

namespace brood::detail {

Fd BatchClaims::create() {
  Fd file(memfd_create("brood-batch", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), sizeof(std::uint64_t)) != 0) throw last_error("create", "a pool's shared memory");
  return file;
}

BatchClaims::BatchClaims(int file) {
  void* memory = mmap(nullptr, sizeof *next_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw last_error("map", "a pool's shared memory");
  next_.reset(static_cast<std::atomic<std::uint64_t>*>(memory),
              [](void* mapped) { munmap(mapped, sizeof(std::uint64_t)); });
}

}  // namespace brood::detail
