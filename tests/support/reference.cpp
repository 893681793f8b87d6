#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string_view>

namespace test {
namespace {

using kiln::shape;
using kiln::detail::node;
using kiln::detail::operation;
using kiln::detail::tensor_role;
using kiln::detail::window_axis;

struct place {
    int sample, channel, row, column;
};

std::size_t flat(const shape& size, place p) {
    return static_cast<std::size_t>(
        (((((std::int64_t{p.sample} * size.channels) + p.channel) * size.height) + p.row) * size.width) + p.column);
}

template <class Visitor>
void for_each_place(int batch, const shape& size, Visitor visit) {
    for (int sample = 0; sample < batch; ++sample)
        for (int channel = 0; channel < size.channels; ++channel)
            for (int row = 0; row < size.height; ++row)
                for (int column = 0; column < size.width; ++column) visit(place{sample, channel, row, column});
}

double activate(const node& layer, double x) {
    const std::string_view name = layer.label;
    if (name == "relu") return std::max(x, 0.0);
    if (name == "relu6") return std::clamp(x, 0.0, 6.0);
    if (name == "leaky_relu") return x > 0 ? x : layer.setting * x;
    if (name == "sigmoid") return 1 / (1 + std::exp(-x));
    if (name == "tanh") return std::tanh(x);
    if (name == "silu") return x / (1 + std::exp(-x));
    if (name == "gelu") return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    if (name == "hardswish") return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    if (name == "mish") return x * std::tanh(std::log1p(std::exp(x)));
    throw std::logic_error("the reference lacks this activation");
}

double slope(const node& layer, double x) {
    constexpr double h = 1e-7;
    return (activate(layer, x + h) - activate(layer, x - h)) / (2 * h);
}

struct source {
    int index;
    double weight;
};

/// The inputs of one output of a pool or an upsampling, along one axis.
std::vector<source> sources(operation op, const window_axis& axis, int inputs, int outputs, int output) {
    const double ratio = 1.0 * inputs / outputs;
    if (op == operation::upsample_nearest) return {{output * inputs / outputs, 1}};
    if (op == operation::upsample_bilinear) {
        const double centre = std::max(((output + 0.5) * ratio) - 0.5, 0.0);
        const int left = static_cast<int>(centre);
        return {{left, 1 - (centre - left)}, {std::min(left + 1, inputs - 1), centre - left}};
    }
    const bool adaptive = op == operation::adaptive_avg_pool || op == operation::adaptive_max_pool;
    const int first = adaptive ? output * inputs / outputs : (output * axis.stride) - axis.pad;
    const int last =
        adaptive ? (((output + 1) * inputs) + outputs - 1) / outputs : std::min(first + axis.kernel, inputs + axis.pad);
    std::vector<source> found;
    for (int i = std::max(first, 0); i < std::min(last, inputs); ++i) found.push_back({i, 1.0 / (last - first)});
    return found;
}

}  // namespace

/// output[to] += weight * value[from], where the value is the node's input or its second.
struct reference::link {
    std::size_t to;
    int value;
    std::size_t from;
    double weight;
};

struct reference::moments {
    double mean, variance, count;
};

reference::reference(const kiln::detail::model_state& model)
    : weights(static_cast<std::size_t>(model.size())), gradient(weights.size()), model_(&model), graph_(model.graph()) {
    for_each_tensor(graph_,
                    [&](auto id) { std::ranges::copy(model.tensor(id), weights.begin() + model.offset_of(id)); });
}

std::size_t reference::at(int node, tensor_role role, std::int64_t i) const {
    return static_cast<std::size_t>(model_->offset_of({node, role}) + i);
}

/// Calls visit(output, input, weight) with the indices of each product of a convolution.
template <class Visitor>
void reference::for_each_product(int node, Visitor visit) const {
    const auto& layer = graph_[node];
    const bool transposed = layer.op == operation::conv_transpose;
    const shape wide = transposed ? layer.out : layer.in;  // what the window slides over
    const shape narrow = transposed ? layer.in : layer.out;
    const window_axis down = layer.window.rows;
    const window_axis across = layer.window.columns;
    const shape filter{wide.channels / layer.groups, down.kernel, across.kernel};
    for_each_place(batch_, narrow, [&](place p) {
        for_each_place(1, filter, [&](place tap) {
            const place q{p.sample, (p.channel / (narrow.channels / layer.groups) * filter.channels) + tap.channel,
                          (p.row * down.stride) - down.pad + (tap.row * down.dilation),
                          (p.column * across.stride) - across.pad + (tap.column * across.dilation)};
            if (q.row < 0 || q.row >= wide.height || q.column < 0 || q.column >= wide.width) return;
            const std::size_t weight =
                at(node, tensor_role::weight, 0) + flat(filter, {p.channel, tap.channel, tap.row, tap.column});
            visit(transposed ? flat(wide, q) : flat(narrow, p), transposed ? flat(narrow, p) : flat(wide, q), weight);
        });
    });
}

/// The layers without weights whose outputs are weighted sums of inputs, once max pools have chosen.
template <class Visitor>
void reference::for_each_link(int node, Visitor visit) const {
    const auto& layer = graph_[node];
    const doubles& x = values_[layer.input];
    for_each_place(batch_, layer.out, [&](place p) {
        const std::size_t to = flat(layer.out, p);
        if (layer.op == operation::flatten || layer.op == operation::add) {
            visit(link{to, layer.input, to, 1});
            if (layer.op == operation::add) visit(link{to, layer.second, to, 1});
        } else if (layer.op == operation::dropout) {
            const auto key =
                kiln::detail::random_key{model_->random_seed(), kiln::detail::random_use::dropout}[0][node][p.sample];
            const bool dropped =
                key.uniform(static_cast<std::uint32_t>(flat(layer.out, {0, p.channel, p.row, p.column}))) <
                layer.setting;
            if (!training_ || !dropped) visit(link{to, layer.input, to, training_ ? 1 / (1 - layer.setting) : 1});
        } else if (layer.op == operation::concat) {
            const bool is_left = p.channel < layer.in.channels;
            const int value = is_left ? layer.input : layer.second;
            p.channel -= is_left ? 0 : layer.in.channels;
            visit(link{to, value, flat(graph_.shape_of(value), p), 1});
        } else {
            std::vector<link> links;
            for (const source row : sources(layer.op, layer.window.rows, layer.in.height, layer.out.height, p.row))
                for (const source column :
                     sources(layer.op, layer.window.columns, layer.in.width, layer.out.width, p.column))
                    links.push_back({to, layer.input, flat(layer.in, {p.sample, p.channel, row.index, column.index}),
                                     row.weight * column.weight});
            const auto value_of = [&](const link& each) { return x[each.from]; };
            if (layer.op == operation::max_pool || layer.op == operation::adaptive_max_pool)
                return visit(link{to, layer.input, std::ranges::max(links, {}, value_of).from, 1});
            if (layer.op == operation::min_pool)
                return visit(link{to, layer.input, std::ranges::min(links, {}, value_of).from, 1});
            std::ranges::for_each(links, visit);
        }
    });
}

namespace {

template <class Visitor>
void for_each_in_channel(int batch, const shape& size, int channel, Visitor visit) {
    for_each_place(batch, {1, size.height, size.width},
                   [&](place p) { visit(flat(size, {p.sample, channel, p.row, p.column})); });
}

/// Calls visit(index) for each channel of the place's pixel.
template <class Visitor>
void for_each_channel(const shape& size, place p, Visitor visit) {
    for (p.channel = 0; p.channel < size.channels; ++p.channel) visit(flat(size, p));
}

}  // namespace

reference::moments reference::batch_moments(int node, int channel) const {
    const auto& layer = graph_[node];
    const doubles& x = values_[layer.input];
    moments found{0, 0, static_cast<double>(batch_ * layer.in.pixels())};
    for_each_in_channel(batch_, layer.in, channel, [&](std::size_t i) { found.mean += x[i] / found.count; });
    for_each_in_channel(batch_, layer.in, channel,
                        [&](std::size_t i) { found.variance += std::pow(x[i] - found.mean, 2) / found.count; });
    return found;
}

void reference::batchnorm_forwards(int node) {
    const auto& layer = graph_[node];
    for (int c = 0; c < layer.in.channels; ++c) {
        double& running_mean = weights[at(node, tensor_role::running_mean, c)];
        double& running_var = weights[at(node, tensor_role::running_var, c)];
        const moments used = training_ ? batch_moments(node, c) : moments{running_mean, running_var, 0};
        if (training_) {
            running_mean += layer.momentum * (used.mean - running_mean);
            running_var += layer.momentum * ((used.variance * used.count / (used.count - 1)) - running_var);
        }
        for_each_in_channel(batch_, layer.in, c, [&](std::size_t i) {
            const double normal = (values_[layer.input][i] - used.mean) / std::sqrt(used.variance + layer.setting);
            values_[node + 1][i] =
                (normal * weights[at(node, tensor_role::weight, c)]) + weights[at(node, tensor_role::bias, c)];
        });
    }
}

void reference::batchnorm_backwards(int node, const doubles& dy, doubles& dx) {
    const auto& layer = graph_[node];
    for (int c = 0; c < layer.in.channels; ++c) {
        const moments used = batch_moments(node, c);
        const double deviation = std::sqrt(used.variance + layer.setting);
        const auto normal = [&](std::size_t i) { return (values_[layer.input][i] - used.mean) / deviation; };
        double& dgamma = gradient[at(node, tensor_role::weight, c)];
        double& dbeta = gradient[at(node, tensor_role::bias, c)];
        for_each_in_channel(batch_, layer.in, c, [&](std::size_t i) {
            dgamma += dy[i] * normal(i);
            dbeta += dy[i];
        });
        for_each_in_channel(batch_, layer.in, c, [&](std::size_t i) {
            dx[i] += weights[at(node, tensor_role::weight, c)] / deviation *
                     (dy[i] - ((dbeta + (normal(i) * dgamma)) / used.count));
        });
    }
}

void reference::layer_forwards(int node) {
    const auto& layer = graph_[node];
    const doubles& x = values_[layer.input];
    doubles& y = values_[node + 1];
    if (layer.is_convolution()) {
        if (layer.bias)
            for_each_place(batch_, layer.out,
                           [&](place p) { y[flat(layer.out, p)] = weights[at(node, tensor_role::bias, p.channel)]; });
        for_each_product(
            node, [&](std::size_t out, std::size_t in, std::size_t weight) { y[out] += x[in] * weights[weight]; });
    } else if (layer.op == operation::batchnorm) {
        batchnorm_forwards(node);
    } else if (layer.op == operation::activation) {
        std::ranges::transform(x, y.begin(), [&](double value) { return activate(layer, value); });
    } else if (layer.op == operation::softmax) {
        for_each_place(batch_, layer.out, [&](place p) {
            double total = 0;
            for_each_channel(layer.out, p, [&](std::size_t i) { total += std::exp(x[i] - x[flat(layer.out, p)]); });
            y[flat(layer.out, p)] = 1 / total;
        });
    } else {
        for_each_link(node, [&](const link& each) { y[each.to] += each.weight * values_[each.value][each.from]; });
    }
}

void reference::layer_backwards(int node, std::vector<doubles>& gradients) {
    const auto& layer = graph_[node];
    const doubles& x = values_[layer.input];
    const doubles& y = values_[node + 1];
    const doubles& dy = gradients[node + 1];
    doubles& dx = gradients[layer.input];
    if (layer.is_convolution()) {
        if (layer.bias)
            for_each_place(batch_, layer.out, [&](place p) {
                gradient[at(node, tensor_role::bias, p.channel)] += dy[flat(layer.out, p)];
            });
        for_each_product(node, [&](std::size_t out, std::size_t in, std::size_t weight) {
            dx[in] += dy[out] * weights[weight];
            gradient[weight] += dy[out] * x[in];
        });
    } else if (layer.op == operation::batchnorm) {
        batchnorm_backwards(node, dy, dx);
    } else if (layer.op == operation::activation) {
        for (std::size_t i = 0; i < x.size(); ++i) dx[i] += dy[i] * slope(layer, x[i]);
    } else if (layer.op == operation::softmax) {
        for_each_place(batch_, layer.out, [&](place p) {
            const std::size_t out = flat(layer.out, p);
            for_each_channel(layer.out, p,
                             [&](std::size_t i) { dx[i] += dy[out] * y[out] * ((i == out ? 1 : 0) - y[i]); });
        });
    } else {
        for_each_link(node, [&](const link& each) { gradients[each.value][each.from] += each.weight * dy[each.to]; });
    }
}

doubles reference::forwards(std::span<const float> images, bool training) {
    batch_ = static_cast<int>(std::ssize(images) / graph_.input.size());
    training_ = training;
    values_.clear();
    values_.emplace_back(images.begin(), images.end());
    for (const node& layer : graph_) values_.emplace_back(static_cast<std::size_t>(batch_ * layer.out.size()));
    if (const auto& scaling = model_->input_normalisation()) {
        for_each_place(batch_, graph_.input, [&](place p) {
            const std::size_t c = scaling->mean().size() > 1 ? static_cast<std::size_t>(p.channel) : 0;
            double& value = values_[0][flat(graph_.input, p)];
            value = (value - scaling->mean()[c]) / scaling->deviation()[c];
        });
    }
    for (int node = 0; node < graph_.size; ++node) layer_forwards(node);
    return values_.back();
}

void reference::backwards(const doubles& output_gradient) {
    std::vector<doubles> gradients;
    gradients.reserve(values_.size());
    for (const doubles& value : values_) gradients.emplace_back(value.size());
    gradients.back() = output_gradient;
    std::ranges::fill(gradient, 0);
    for (int node = graph_.size - 1; node >= 0; --node) layer_backwards(node, gradients);
}

}  // namespace test
