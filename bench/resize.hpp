#pragma once

#include <array>
#include <string>

/// The small object of rows/messages.js, as a struct.
struct Resize {
  int id = 0;
  std::string type = "resize";
  std::string name = "holiday-photo.jpg";
  std::array<int, 2> size{1920, 1080};
  bool keep = true;
  double q = 0.85;

  bool operator==(const Resize&) const = default;
};
