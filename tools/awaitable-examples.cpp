// One of each kind of call that awaitable-calls.query must find, beside the library's own, of which it must find none.
#include <brood/brood.hpp>
#include <brood/script/script_worker.hpp>

brood::Task<> takes_value(const brood::Value& value);
brood::Task<> takes_function(brood::Function<void()> function);

template <class T>
brood::Task<T> takes_anything(T&& value);
