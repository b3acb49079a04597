#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include <brood/value/types.hpp>

namespace brood {

namespace detail {
class ObjectBuilder;
}

class Value;
struct Member;
struct Map;
struct Set;
struct ErrorValue;

using Array = std::vector<Value>;

/// Properties in the order they were added. Large objects are indexed, so lookups stay constant-time.
class Object {
 public:
  Object() noexcept;
  Object(std::initializer_list<Member> members);
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();

  [[nodiscard]] const Value* find(std::string_view key) const noexcept;
  /// Adds the key, as undefined, if it is missing.
  Value& operator[](std::string_view key);
  bool erase(std::string_view key);
  void reserve(std::size_t count);

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] const Member* begin() const noexcept;
  [[nodiscard]] const Member* end() const noexcept;

  /// Equal objects have their keys in the same order.
  friend bool operator==(const Object& left, const Object& right);

 private:
  friend class detail::ObjectBuilder;

  /// Up to this many keys, a scan beats hashing.
  static constexpr std::size_t largest_unindexed = 16;

  /// Open addressing over positions in `members_`, copied with the object.
  struct Index {
    Index() = default;
    Index(const Index& other) : slots(other.slots ? std::make_unique<Slots>(*other.slots) : nullptr) {}
    Index(Index&&) noexcept = default;
    Index& operator=(Index other) noexcept {
      slots.swap(other.slots);
      return *this;
    }

    using Slots = std::vector<std::uint32_t>;
    std::unique_ptr<Slots> slots;
  };

  [[nodiscard]] std::uint32_t& slot_for(std::string_view key) const noexcept;
  void rebuild_index();

  std::vector<Member> members_;
  Index index_;
};

/// Says how a type becomes a `Value` and comes back. See convert.hpp.
template <class T>
struct Convert;

/// A message: anything that JavaScript's structured clone carries. Copies are deep. Text is UTF-8; a lone
/// surrogate from JavaScript is kept, in the three bytes that WTF-8 gives it.
///
///     Value job = Object{{"id", 7}, {"tags", Array{"a", "b"}}};
///     int id = job["id"].as<int>();
class Value {
 public:
  enum class Type : std::uint8_t {
    undefined,
    null,
    boolean,
    number,
    date,
    string,
    array,
    object,
    bigint,
    regexp,
    buffer,
    map,
    set,
    error
  };

  Value() noexcept {}
  Value(Undefined /*unused*/) noexcept {}
  Value(std::nullptr_t) noexcept : type_(Type::null) {}
  template <std::same_as<bool> T>
  Value(T truth) noexcept : boolean_(truth), type_(Type::boolean) {}
  Value(double number) noexcept : number_(number), type_(Type::number) {}
  /// An integer that a double cannot hold exactly becomes a BigInt.
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
  Value(T number) : Value(is_safe_integer(number) ? Value(static_cast<double>(number)) : Value(BigInt(number))) {}
  Value(Date date) noexcept : date_(date), type_(Type::date) {}
  Value(std::string text) noexcept : string_(std::move(text)), type_(Type::string) {}
  Value(std::string_view text) : string_(text), type_(Type::string) {}
  Value(const char* text) : string_(text), type_(Type::string) {}
  Value(Array array) noexcept : array_(std::move(array)), type_(Type::array) {}
  Value(Object object) noexcept : object_(std::move(object)), type_(Type::object) {}
  Value(BigInt bigint);
  Value(RegExp regexp);
  Value(Buffer buffer);
  Value(Map map);
  Value(Set set);
  Value(ErrorValue error);

  template <class T>
    requires requires(const T& source) { Convert<T>::to_value(source); }
  Value(const T& source) : Value(Convert<T>::to_value(source)) {}

  Value(const Value& other);
  Value(Value&& other) noexcept { take(other); }
  Value& operator=(Value other) {
    Value& own = writable();
    own.destroy();
    own.take(other);
    return own;  // NOLINT(misc-unconventional-assign-operator): a stand-in's value is elsewhere now.
  }
  ~Value() { destroy(); }

  [[nodiscard]] Type type() const noexcept { return target().type_; }
  /// "string", "Map" and so on, for messages.
  [[nodiscard]] static std::string_view name_of(Type type) noexcept;

  /// `T` is one of `Undefined`, `std::nullptr_t`, `bool`, `double`, `std::string`, `Array`, `Object`, `Date`,
  /// `BigInt`, `RegExp`, `Buffer`, `Map`, `Set` and `ErrorValue`.
  template <class T>
  [[nodiscard]] bool is() const noexcept {
    return type() == type_of<T>();
  }
  /// Undefined or null.
  [[nodiscard]] bool is_nullish() const noexcept { return type() <= Type::null; }

  /// The value as it is held, or an `Error` that names what it is instead.
  template <class T>
  [[nodiscard]] const T& get() const {
    if (!is<T>()) throw_not_a(type_of<T>());
    return target().held<T>();
  }
  template <class T>
  [[nodiscard]] T& get() {
    if (shared_) unshare();
    return const_cast<T&>(std::as_const(*this).get<T>());
  }

  /// Replaces the value with a boolean, a number, a date, a string, an array or an object that is made in place.
  template <class T, class... Args>
  T& emplace(Args&&... args) {
    static_assert(type_of<T>() >= Type::boolean && type_of<T>() <= Type::object);
    Value& own = writable();
    own.reset();
    T* made = new (&own.string_) T(std::forward<Args>(args)...);
    own.type_ = type_of<T>();
    return *made;
  }

  /// A copy as a C++ type: a number, a container, a struct with `BROOD_FIELDS`. Only a `float` is rounded.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (requires { Convert<T>::from_value(*this); }) {
      return Convert<T>::from_value(*this);
    } else if constexpr (std::is_same_v<T, Value>) {
      return *this;
    } else {
      return get<T>();
    }
  }

  /// Undefined if this is not an object or has no such key, as with JavaScript's `?.`.
  [[nodiscard]] const Value& operator[](std::string_view key) const noexcept;
  [[nodiscard]] const Value& operator[](std::size_t index) const noexcept;
  /// The same, and `value["a"]["b"] = 1` makes what is missing. Reading adds nothing, so assign to a missing one at
  /// once, and keep no reference to it. Like `get`, these part a shared value from its copies.
  Value& operator[](std::string_view key);
  Value& operator[](std::size_t index);
  /// Sets a property. Undefined becomes an object first.
  Value& set(std::string_view key, Value value);

  /// The empty slot of `[1, , 3]`, which is undefined in all but how it is sent.
  [[nodiscard]] static Value hole() noexcept {
    Value empty;
    empty.mark_ = Mark::hole;
    return empty;
  }
  [[nodiscard]] bool is_hole() const noexcept { return mark_ == Mark::hole; }

  /// Makes a value whose copies are one and the same object when they are sent in `advanced` mode. Changing
  /// a copy parts it from the others.
  [[nodiscard]] static Value shared(Value value);
  /// What the copies of a shared value have in common, or null.
  [[nodiscard]] const Value* identity() const noexcept { return shared_ ? &target() : nullptr; }

  /// Deep. NaN equals NaN.
  friend bool operator==(const Value& left, const Value& right);

 private:
  /// A `missing` one stands in for a property that is not there, and knows where it would go.
  enum class Mark : std::uint8_t { none, hole, missing };

  Value& writable() { return mark_ == Mark::missing ? add_missing() : *this; }
  Value& add_missing();
  Value& stand_in_for(std::optional<std::string_view> key);

  template <class T>
  static constexpr bool is_safe_integer(T number) {
    constexpr std::int64_t limit = std::int64_t{1} << 53;
    return std::cmp_less(number, limit) && std::cmp_greater(number, -limit);
  }

  template <class T>
  static constexpr Type type_of() {
    return position<T, Undefined, std::nullptr_t, bool, double, Date, std::string, Array, Object, BigInt, RegExp,
                    Buffer, Map, Set, ErrorValue>();
  }
  template <class T, class... Held>
  static constexpr Type position() {
    static_assert((std::is_same_v<T, Held> || ...),
                  "brood: a Value does not hold this type. as<T>() converts to numbers, containers, and structs that "
                  "list their members with BROOD_FIELDS.");
    int before = 0;
    (void)((std::is_same_v<T, Held> || (++before, false)) || ...);
    return static_cast<Type>(before);
  }

  template <class T>
  [[nodiscard]] const T& held() const noexcept {
    if constexpr (std::is_same_v<T, bool>)
      return boolean_;
    else if constexpr (std::is_same_v<T, double>)
      return number_;
    else if constexpr (std::is_same_v<T, Date>)
      return date_;
    else if constexpr (std::is_same_v<T, std::string>)
      return string_;
    else if constexpr (std::is_same_v<T, Array>)
      return array_;
    else if constexpr (std::is_same_v<T, Object>)
      return object_;
    else
      return *static_cast<const T*>(box_.get());
  }

  [[nodiscard]] const Value& target() const noexcept {
    return shared_ ? *static_cast<const Value*>(box_.get()) : *this;
  }
  [[noreturn]] void throw_not_a(Type wanted) const;
  void unshare();
  void take(Value& other) noexcept;
  void destroy() noexcept {
    if (type_ >= Type::string) destroy_contents();
  }
  void destroy_contents() noexcept;
  void reset() noexcept {
    destroy();
    type_ = Type::undefined;
    shared_ = false;
    mark_ = Mark::none;
  }

  // Hand-rolled, because a std::variant of fourteen types costs every includer's compile time and every move.
  union {
    bool boolean_;
    double number_;
    Date date_;
    std::string string_;
    Array array_;
    Object object_;
    /// The rare types, and the target of a shared value.
    std::shared_ptr<void> box_;
  };
  Type type_ = Type::undefined;
  bool shared_ = false;
  Mark mark_ = Mark::none;
};

struct Member {
  explicit Member(std::string_view name) : key(name) {}
  Member(std::string_view name, Value held) : key(name), value(std::move(held)) {}

  std::string key;
  Value value;

  friend bool operator==(const Member&, const Member&) = default;
};

/// Entries in order. Sending it to JavaScript merges those whose keys are equal.
struct Map {
  std::vector<std::pair<Value, Value>> entries{};

  friend bool operator==(const Map&, const Map&) = default;
};

struct Set {
  std::vector<Value> items{};

  friend bool operator==(const Set&, const Set&) = default;
};

/// A JavaScript `Error`. Only the standard names, such as "TypeError", survive being sent.
struct ErrorValue {
  std::string name = "Error";
  std::string message{};
  std::string stack{};
  Value cause{};

  friend bool operator==(const ErrorValue&, const ErrorValue&) = default;
};

// These need `Member` to be complete.
inline Object::Object() noexcept = default;
inline Object::Object(const Object& other) = default;
inline Object::Object(Object&& other) noexcept = default;
inline Object& Object::operator=(const Object& other) = default;
inline Object& Object::operator=(Object&& other) noexcept = default;
inline Object::~Object() = default;
inline std::size_t Object::size() const noexcept { return members_.size(); }
inline const Member* Object::begin() const noexcept { return members_.data(); }
inline const Member* Object::end() const noexcept { return members_.data() + members_.size(); }

inline void Value::take(Value& other) noexcept {
  type_ = other.type_;
  shared_ = other.shared_;
  mark_ = Mark::none;
  switch (type_) {
    case Type::undefined: mark_ = other.is_hole() ? Mark::hole : Mark::none; break;
    case Type::null: break;
    case Type::boolean: boolean_ = other.boolean_; break;
    case Type::number: number_ = other.number_; break;
    case Type::date: new (&date_) Date(other.date_); break;
    case Type::string: new (&string_) std::string(std::move(other.string_)); break;
    case Type::array: new (&array_) Array(std::move(other.array_)); break;
    case Type::object: new (&object_) Object(std::move(other.object_)); break;
    default: new (&box_) std::shared_ptr<void>(std::move(other.box_));
  }
  // What was moved from owns nothing, so it needs no destructor.
  other.type_ = Type::undefined;
  other.shared_ = false;
}

}  // namespace brood
