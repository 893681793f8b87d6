#pragma once

#include <algorithm>
#include <vector>

#include <kiln/plan/methods.hpp>

/// Where each buffer lives. Buffers whose lifetimes do not overlap share memory.
namespace kiln::detail {

/// The passes between two meetings of the threads. A thread takes a few samples, a chunk, through all of them before
/// it takes the next, so that what one pass writes is still in cache for the next.
struct segment {
    int first = 0;  // passes [first, last); the first may be the meeting
    int last = 0;
    index scratch = 0;  // floats per block
    index touched = 0;  // floats per block, kept buffers included
    index weights = 0;  // floats of weights that each chunk reads or adds to
};

struct placement {
    index size = 0;    // floats per block
    index pitch = 0;   // between blocks: less than `size` in a tight input
    index offset = 0;  // floats per block
    int first_pass = -1;
    int last_pass = -1;
    int first_segment = 0;
    int last_segment = 0;
    bool is_placed = false;

    /// A kept buffer outlives its segment, so it holds the whole batch. The others hold one chunk.
    [[nodiscard]] constexpr bool is_kept() const { return first_segment != last_segment; }

    [[nodiscard]] constexpr bool competes_with(const placement& other) const {
        if (is_kept() != other.is_kept()) return false;
        if (is_kept()) return first_segment <= other.last_segment && other.first_segment <= last_segment;
        return first_pass <= other.last_pass && other.first_pass <= last_pass;
    }
};

struct memory_plan {
    std::vector<segment> segments;
    std::vector<placement> buffers;
    index kept = 0;  // floats per block
};

/// Not the caller's.
template <class Visitor>
constexpr void for_each_buffer(const pass& each, Visitor visit) {
    for (const int buffer : {each.source, each.second, each.target})
        if (buffer >= 0) visit(buffer);
    for (const step& part : each.steps)
        if (part.buffer >= 0) visit(part.buffer);
}

/// Largest first, each buffer takes the lowest offset that is free for its whole life.
[[gnu::cold]] constexpr void assign_offsets(std::vector<placement>& buffers) {
    for (std::size_t round = 0; round < buffers.size(); ++round) {
        std::size_t next = buffers.size();
        for (std::size_t i = 0; i < buffers.size(); ++i)
            if (!buffers[i].is_placed && (next == buffers.size() || buffers[i].size > buffers[next].size)) next = i;
        placement& buffer = buffers[next];
        for (bool moved = true; moved;) {
            moved = false;
            for (const placement& other : buffers) {
                if (!other.is_placed || !buffer.competes_with(other)) continue;
                if (buffer.offset < other.offset + other.size && other.offset < buffer.offset + buffer.size) {
                    buffer.offset = other.offset + other.size;
                    moved = true;
                }
            }
        }
        buffer.is_placed = true;
    }
}

[[gnu::cold]] constexpr memory_plan plan_memory(const graph_view& graph, const plan_view& plan, const target& cpu) {
    memory_plan memory;
    // Not `resize`, which Clang cannot evaluate at compile time with GCC 12's library.
    for (int i = 0; i < plan.buffer_count; ++i) memory.buffers.push_back({});
    for (int p = 0; p < plan.pass_count; ++p) {
        const pass& each = plan.passes[p];
        if (p == 0 || each.is_meeting()) memory.segments.push_back({.first = p});
        segment& open = memory.segments.back();
        const int number = static_cast<int>(memory.segments.size()) - 1;
        open.last = p + 1;
        if (each.multiplies()) open.weights += graph[each.node].weight_count();
        for_each_buffer(each, [&](int id) {
            placement& buffer = memory.buffers[static_cast<std::size_t>(id)];
            if (buffer.first_pass < 0) {
                const bool is_tight = each.loop == loop_kind::load && each.node < 0 && !each.has_pixel_lanes &&
                                      has_tight_input(graph, cpu);
                const index pitch = is_tight ? graph.input.size() : cpu.block_floats(plan.buffers[id]);
                buffer = {.size = round_up<index>(pitch, cpu.lanes),
                          .pitch = pitch,
                          .first_pass = p,
                          .first_segment = number};
            }
            if (buffer.last_pass < open.first) open.touched += buffer.size;
            buffer.last_pass = p;
            buffer.last_segment = number;
        });
    }
    assign_offsets(memory.buffers);
    for (const placement& buffer : memory.buffers) {
        index& end =
            buffer.is_kept() ? memory.kept : memory.segments[static_cast<std::size_t>(buffer.first_segment)].scratch;
        end = std::max(end, buffer.offset + buffer.size);
    }
    return memory;
}

/// How many blocks of samples make a chunk: as many as stay in a core's L2 cache, or more where reading the weights
/// again for each chunk would cost more than missing it. With channels in the lanes, training counts them once for
/// each lane: a weight gradient costs as much to finish for one sample as for a block of them.
constexpr int chunk_blocks(const segment& passes, int weight_factor = 1) {
    constexpr index cache_floats = index{96} * 1024;
    const index most = index{max_chunk_blocks} * weight_factor;
    return static_cast<int>(
        std::clamp<index>(std::max(cache_floats, passes.weights * weight_factor) / (passes.touched + 1),
                          weight_factor > 1 && passes.weights > cache_floats / 4 ? weight_factor : 1, most));
}

}  // namespace kiln::detail
