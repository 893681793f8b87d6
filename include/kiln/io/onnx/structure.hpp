#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/onnx/steps.hpp>

/// Finds the nest of `seq`, `residual` and `concat` that a flat graph is, and the names that it gives the layers.
namespace kiln::detail::from_onnx {

/// A layer, or a container with its children.
struct part {
    std::string type;
    std::vector<part> children{};
    const step* layer = nullptr;

    /// Whether they are the same C++ type.
    bool operator==(const part& other) const { return type == other.type && children == other.children; }
};

/// Branches part at the last step that every path to their join passes: its immediate dominator. The graph is a nest if
/// the branches from there have no step in common.
class nest_finder {
  public:
    explicit nest_finder(const std::vector<step>& steps) : steps_(steps), forks_(steps.size()), used_(steps.size()) {
        for (std::size_t i = 1; i < steps.size(); ++i) forks_[i] = fork_of(steps[i].inputs);
    }

    /// What runs after `from`, up to and including `to`. `depth` counts the levels of names around it.
    std::vector<part> chain(int from, int to, int depth = 0) {
        std::vector<part> parts;
        for (; to != from; to = forks_[to]) {
            const step& last = steps_[to];
            if (used_[to])
                fail("{}: its result goes to branches that cross, and kiln's residual and concat only nest",
                     last.origin);
            used_[to] = true;
            parts.push_back(last.kind == step_kind::layer ? part{.type = last.type, .layer = &last}
                                                          : join(last, last.inputs, depth));
        }
        std::reverse(parts.begin(), parts.end());
        return parts;
    }

  private:
    [[nodiscard]] int fork_of(int a, int b) const {
        while (a != b) {
            int& later = a > b ? a : b;
            later = forks_[later];
        }
        return a;
    }

    [[nodiscard]] int fork_of(std::span<const int> ends) const {
        int fork = ends[0];
        for (const int end : ends) fork = fork_of(fork, end);
        return fork;
    }

    static part as_one(std::vector<part> parts) {
        if (parts.empty()) return {"identity"};
        return parts.size() == 1 ? std::move(parts[0]) : part{"seq", std::move(parts)};
    }

    part join(const step& joint, std::span<const int> ends, int depth) {
        depth += joint.kind == step_kind::concat ? 2 : 1;  // a `seq`, and concat's own level
        if (depth >= position::max_depth)
            fail("{}: its branches nest deeper than the limit of {} levels", joint.origin, position::max_depth);
        const int fork = fork_of(ends);
        if (joint.kind == step_kind::residual) {
            std::vector<part> main = chain(fork, ends[0], depth);
            std::vector<part> shortcut = chain(fork, ends[1], depth);
            if (main.size() < shortcut.size()) std::swap(main, shortcut);
            part sum{"residual", {as_one(std::move(main))}};
            if (!shortcut.empty()) sum.children.push_back(as_one(std::move(shortcut)));
            return sum;
        }
        part joined{"concat"};
        while (!ends.empty()) {
            // Neighbours that part later than the rest make a concat of their own.
            std::size_t count = 1;
            while (count < ends.size() && fork_of(ends[0], ends[count]) != fork) ++count;
            std::vector<part> branch = chain(fork, fork_of(ends.first(count)), depth);
            if (count > 1) branch.push_back(join(joint, ends.first(count), depth));
            joined.children.push_back(as_one(std::move(branch)));
            ends = ends.subspan(count);
        }
        return joined;
    }

    const std::vector<step>& steps_;
    std::vector<int> forks_;
    std::vector<bool> used_;
};

using named_layers = std::vector<std::pair<std::string, const step*>>;

/// Numbers the parts from `next` on, as net/containers.hpp does. Returns the number after them.
inline int name_layers(const std::vector<part>& parts, named_layers& named, const std::string& prefix = "",
                       int next = 0) {
    for (const part& child : parts) {
        if (child.type == "residual") {
            next = name_layers(child.children, named, prefix, next);
            continue;
        }
        const std::string name = prefix + std::to_string(next++);
        if (child.layer != nullptr) named.emplace_back(name, child.layer);
        name_layers(child.children, named, name + ".");
    }
    return next;
}

}  // namespace kiln::detail::from_onnx
