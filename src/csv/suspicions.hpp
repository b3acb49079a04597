#pragma once

#include "csv/id_set.hpp"
#include "csv/scanner.hpp"
#include "csv/table.hpp"

namespace brood::detail {

/// Gathers, from each file of a search, the reasons why an id might wrongly seem to be absent.
class Suspicions {
 public:
  Suspicions(const IdSet& ids, std::vector<std::string>& notes) noexcept : ids_(&ids), notes_(&notes) {}

  /// `guessed_header` is false if the user has said where it is.
  void add_head(Table& table, std::size_t column, bool guessed_header);
  void add_findings(const Findings& findings, const std::string& name);

  /// At the end. Throws, naming a line and the option that settles it, unless the answer can be trusted.
  void judge(const std::vector<bool>& found, bool has_stopped_early, bool is_inverted) const;

 private:
  struct Suspicion {
    std::string file;
    std::string cause;
  };
  /// An id in a line that was not searched.
  struct PassedOver : Suspicion {
    std::uint32_t id;
  };

  void judge_encodings(const std::vector<bool>& found) const;

  const IdSet* ids_;
  std::vector<std::string>* notes_;
  std::vector<PassedOver> passed_over_;
  std::optional<Suspicion> quotes_;
  bool quotes_hide_id_ = false;
  std::optional<Suspicion> encoding_;
  std::optional<std::string> wide_row_;
};

}  // namespace brood::detail
