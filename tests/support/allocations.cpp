#include "support/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> calls;
std::atomic<std::int64_t> bytes;

}  // namespace

test::allocations test::allocations_so_far() { return {calls, bytes}; }

void* operator new(std::size_t size, std::align_val_t alignment) {
    ++calls;
    bytes += static_cast<std::int64_t>(size);
    void* memory = nullptr;
    if (posix_memalign(&memory, std::max(static_cast<std::size_t>(alignment), sizeof(void*)), size) != 0)
        throw std::bad_alloc();
    return memory;
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{alignof(std::max_align_t)}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
