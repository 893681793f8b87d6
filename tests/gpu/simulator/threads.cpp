// Each thread is a fiber. A warp runs until its block's next barrier, so one that lacks a barrier reads too early.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "simulator.hpp"

namespace {

using boost::context::fiber;

enum class wait : std::uint8_t { for_warp, for_block, for_grid, has_ended };

struct thread {
    unsigned rank = 0;
    unsigned block = 0;
    float* shared = nullptr;
    fiber other;  // the thread while it waits, and the scheduler while it runs
    wait state = wait::for_block;
    double offered = 0;
    double received = 0;
    int distance = 0;
    std::vector<std::pair<float*, const float*>> copies;
};

thread* running = nullptr;
unsigned grid_blocks = 0;

void require(bool holds, const char* otherwise) {
    if (holds) return;
    std::fprintf(stderr, "simulator: %s\n", otherwise);
    std::abort();
}

void pause(wait state) {
    thread& own = *running;
    own.state = state;
    own.other = std::move(own.other).resume();
}

wait common_state(std::span<const thread> threads) {
    require(std::ranges::all_of(threads, [&](const thread& each) { return each.state == threads[0].state; }),
            "threads wait at different places");
    return threads[0].state;
}

void run_warp(std::span<thread> warp) {
    while (true) {
        for (thread& each : warp) {
            running = &each;
            fiber resumed = std::move(each.other).resume();
            each.other = std::move(resumed);
        }
        if (common_state(warp) != wait::for_warp) return;
        for (thread& each : warp) each.received = warp[(each.rank ^ each.distance) % warp.size()].offered;
    }
}

/// Warps take turns in both orders.
void run_block(std::span<thread> block) {
    constexpr std::size_t warp = 32;
    static bool is_reversed = false;
    is_reversed = !is_reversed;
    do {
        for (std::size_t first = 0; first < block.size(); first += warp)
            run_warp(block.subspan(is_reversed ? block.size() - warp - first : first, warp));
    } while (common_state(block) == wait::for_block);
}

}  // namespace

void simulator::run_grid(const kiln::gpu::simulated_kernel& kernel, const void* job, const grid& size) {
    static boost::context::pooled_fixedsize_stack stacks{std::size_t{128} * 1024};
    require(size.blocks > 0, "a launch has no blocks");
    grid_blocks = size.blocks;
    const unsigned together = size.is_cooperative ? size.blocks : 1;
    for (unsigned first = 0; first < size.blocks; first += together) {
        std::vector shared(together, std::vector<float>(size.shared_bytes / sizeof(float), NAN));
        std::vector<thread> threads(std::size_t{together} * size.threads);
        for (unsigned i = 0; thread& each : threads) {
            each.rank = i % size.threads;
            each.block = first + (i / size.threads);
            each.shared = shared[i++ / size.threads].data();
            each.other = fiber{std::allocator_arg, stacks, [&](fiber&& scheduler) {
                                   each.other = std::move(scheduler);
                                   kernel.run(job);
                                   require(each.copies.empty(), "a thread ends without waiting for its copies");
                                   each.state = wait::has_ended;
                                   return std::move(each.other);
                               }};
        }
        do {
            for (std::size_t block = 0; block < together; ++block)
                run_block(std::span(threads).subspan(block * size.threads, size.threads));
        } while (common_state(threads) == wait::for_grid && size.is_cooperative);
        require(threads[0].state == wait::has_ended, "blocks meet in a launch that is not cooperative");
    }
}

namespace kiln::gpu {

unsigned thread_rank() { return running->rank; }
unsigned block_rank() { return running->block; }
unsigned block_count() { return grid_blocks; }
float* shared_memory() { return running->shared; }
void sync_block() { pause(wait::for_block); }
void sync_grid() { pause(wait::for_grid); }

double exchange(double value, int distance) {
    running->offered = value;
    running->distance = distance;
    pause(wait::for_warp);
    return running->received;
}

/// Until it is awaited, its target is NaN.
void start_copy(float* to, const float* from) {
    require((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % 16 == 0,
            "a copy is not aligned");
    std::fill_n(to, 4, NAN);
    running->copies.emplace_back(to, from);
}

void await_copies() {
    for (const auto& [to, from] : std::exchange(running->copies, {})) std::copy_n(from, 4, to);
}

}  // namespace kiln::gpu
