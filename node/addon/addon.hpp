#pragma once

#include <napi.h>

#include <exception>

// The native part of the npm package. Only the package's own JavaScript calls it, and that has checked the arguments.

namespace brood::addon {

/// Each defines its class on `exports`.
void export_child(Napi::Object exports);
void export_store_reader(Napi::Object exports);
void export_queue(Napi::Object exports);

/// As libuv numbers it: below zero.
int error_number_of(const std::exception_ptr& error);

}  // namespace brood::addon
