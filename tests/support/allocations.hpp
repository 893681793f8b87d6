#pragma once

#include <cstdint>

namespace test {

/// What `operator new` has handed out so far, in the whole program.
struct allocations {
    std::int64_t calls = 0;
    std::int64_t bytes = 0;
};

allocations allocations_so_far();

template <class Action>
allocations allocations_in(Action action) {
    const allocations before = allocations_so_far();
    action();
    const allocations after = allocations_so_far();
    return {after.calls - before.calls, after.bytes - before.bytes};
}

}  // namespace test
