#include <fmt/core.h>

#include <array>
#include <cmath>

#include <brood/base/error.hpp>
#include <brood/value/value.hpp>

namespace brood {
namespace {

const Value& undefined_value() {
  static const Value undefined;
  return undefined;
}

/// What the latest lookups of missing properties have given. Each stays undefined for ever, so reading an old one is
/// safe.
struct StandIns {
  struct StandIn {
    Value value;
    /// Null for an element.
    Value* parent = nullptr;
    std::string key;
  };

  static StandIns& of_this_thread() {
    thread_local const auto own = std::make_unique<StandIns>();
    return *own;
  }

  /// Only one from the same expression, or nearly, is known to stand for what its holder thinks.
  [[nodiscard]] const StandIn* find_recent(const Value& value) const noexcept {
    for (std::size_t age = 0; age < 8; ++age) {
      const auto& each = all[(newest - age) % all.size()];
      if (&each.value == &value) return &each;
    }
    return nullptr;
  }

  std::array<StandIn, 512> all;
  std::size_t newest = 0;
};

bool same_number(double left, double right) { return left == right || (std::isnan(left) && std::isnan(right)); }

/// Calls `action` with what the value holds, for the types that own memory.
template <class F>
auto visit_owning(const Value& value, const F& action) {
  switch (value.type()) {
    case Value::Type::string: return action(value.get<std::string>());
    case Value::Type::array: return action(value.get<Array>());
    case Value::Type::object: return action(value.get<Object>());
    case Value::Type::bigint: return action(value.get<BigInt>());
    case Value::Type::regexp: return action(value.get<RegExp>());
    case Value::Type::buffer: return action(value.get<Buffer>());
    case Value::Type::map: return action(value.get<Map>());
    case Value::Type::set: return action(value.get<Set>());
    default: return action(value.get<ErrorValue>());
  }
}

}  // namespace

bool operator==(const Date& left, const Date& right) { return same_number(left.milliseconds, right.milliseconds); }

std::size_t Buffer::element_size(Kind kind) noexcept {
  static constexpr std::array<std::uint8_t, 15> sizes{1, 1, 1, 2, 2, 4, 4, 4, 8, 1, 1, 8, 8, 2, 1};
  return sizes[static_cast<std::size_t>(kind)];
}

Value::Value(BigInt bigint) : box_(std::make_shared<BigInt>(std::move(bigint))), type_(Type::bigint) {}
Value::Value(RegExp regexp) : box_(std::make_shared<RegExp>(std::move(regexp))), type_(Type::regexp) {}
Value::Value(Buffer buffer) : box_(std::make_shared<Buffer>(std::move(buffer))), type_(Type::buffer) {}
Value::Value(Map map) : box_(std::make_shared<Map>(std::move(map))), type_(Type::map) {}
Value::Value(Set set) : box_(std::make_shared<Set>(std::move(set))), type_(Type::set) {}
Value::Value(ErrorValue error) : box_(std::make_shared<ErrorValue>(std::move(error))), type_(Type::error) {}

Value::Value(const Value& other) {
  if (other.shared_) {
    new (&box_) std::shared_ptr<void>(other.box_);
    type_ = other.type_;
    shared_ = true;
  } else if (other.type_ < Type::string) {
    type_ = other.type_;
    if (other.is_hole()) mark_ = Mark::hole;
    if (type_ == Type::boolean) boolean_ = other.boolean_;
    if (type_ == Type::number) number_ = other.number_;
    if (type_ == Type::date) new (&date_) Date(other.date_);
  } else if (other.type_ == Type::string) {
    emplace<std::string>(other.string_);
  } else if (other.type_ == Type::array) {
    emplace<Array>(other.array_);
  } else if (other.type_ == Type::object) {
    emplace<Object>(other.object_);
  } else {
    Value copy = visit_owning(other, [](const auto& contents) { return Value(contents); });
    take(copy);
  }
}

void Value::destroy_contents() noexcept {
  switch (type_) {
    case Type::string: string_.~basic_string(); break;
    case Type::array: array_.~vector(); break;
    case Type::object: object_.~Object(); break;
    default: box_.~shared_ptr();
  }
}

Value Value::shared(Value value) {
  if (value.shared_) return value;
  Value reference;
  new (&reference.box_) std::shared_ptr<void>(std::make_shared<Value>(std::move(value)));
  reference.type_ = Type::error;  // Any boxed type will do: `type()` looks at the target.
  reference.shared_ = true;
  return reference;
}

void Value::unshare() { *this = target(); }

std::string_view Value::name_of(Type type) noexcept {
  static constexpr std::array names{"undefined", "null",     "a boolean", "a number", "a Date", "a string", "an array",
                                    "an object", "a BigInt", "a RegExp",  "a Buffer", "a Map",  "a Set",    "an Error"};
  return names[static_cast<std::size_t>(type)];
}

void Value::throw_not_a(Type wanted) const {
  throw Error(std::errc::invalid_argument, "read", "a value",
              fmt::format("expected {}, found {}", name_of(wanted), name_of(type())));
}

const Value& Value::operator[](std::string_view key) const noexcept {
  const Value* found = is<Object>() ? target().object_.find(key) : nullptr;
  return found != nullptr ? *found : undefined_value();
}

const Value& Value::operator[](std::size_t index) const noexcept {
  return is<Array>() && index < target().array_.size() ? target().array_[index] : undefined_value();
}

Value& Value::set(std::string_view key, Value value) {
  Value& own = is<Undefined>() ? * this = Object() : *this;
  own.get<Object>()[key] = std::move(value);
  return own;
}

Value& Value::operator[](std::string_view key) {
  const Value* found = is<Object>() ? get<Object>().find(key) : nullptr;
  return found != nullptr ? const_cast<Value&>(*found) : stand_in_for(key);
}

Value& Value::operator[](std::size_t index) {
  return is<Array>() && index < get<Array>().size() ? array_[index] : stand_in_for(std::nullopt);
}

Value& Value::stand_in_for(std::optional<std::string_view> key) {
  auto& stand_ins = StandIns::of_this_thread();
  auto& newest = stand_ins.all[stand_ins.newest = (stand_ins.newest + 1) % stand_ins.all.size()];
  newest.value.mark_ = Mark::missing;
  newest.parent = key ? this : nullptr;
  if (key) newest.key = *key;
  return newest.value;
}

Value& Value::add_missing() {
  const auto* const own = StandIns::of_this_thread().find_recent(*this);
  if (own == nullptr) {
    throw Error(std::errc::invalid_argument, "assign to", "a missing property",
                "a reference to it was kept; assign at once, or use set");
  }
  if (own->parent == nullptr)
    throw Error(std::errc::result_out_of_range, "assign to", "an element", "there is none at that index");
  Value& parent = own->parent->writable();
  if (parent.is<Undefined>()) parent = Object();
  return parent.get<Object>()[own->key];
}

bool operator==(const Value& left, const Value& right) {
  if (&left.target() == &right.target()) return true;
  if (left.type() != right.type()) return false;
  switch (left.type()) {
    case Value::Type::undefined:
    case Value::Type::null: return true;
    case Value::Type::boolean: return left.get<bool>() == right.get<bool>();
    case Value::Type::number: return same_number(left.get<double>(), right.get<double>());
    case Value::Type::date: return left.get<Date>() == right.get<Date>();
    default: return visit_owning(left, [&]<class T>(const T& contents) { return contents == right.get<T>(); });
  }
}

}  // namespace brood
