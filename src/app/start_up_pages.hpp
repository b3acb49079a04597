#pragma once

namespace brood::app {

/// Unmaps the code and constants that have been touched so far. What a running supervisor needs comes back from the
/// page cache; what only its start ran, such as the option parser, stays out of its resident set.
void let_go_of_start_up_pages() noexcept;

}  // namespace brood::app
