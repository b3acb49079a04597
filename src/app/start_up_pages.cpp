#include "app/start_up_pages.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace brood::app {

void let_go_of_start_up_pages() noexcept {
  const auto let_go = [](dl_phdr_info* object, std::size_t, void*) {
    const auto page = static_cast<std::size_t>(getpagesize());
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const auto begin = (object->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
      const auto end = (object->dlpi_addr + segment.p_vaddr + segment.p_memsz) / page * page;
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || end <= begin) continue;
      madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);  // NOLINT(performance-no-int-to-ptr)
    }
    return 0;
  };
  dl_iterate_phdr(let_go, nullptr);
}

}  // namespace brood::app
