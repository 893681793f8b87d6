#pragma once

#include <kiln/expr/derivative.hpp>
#include <kiln/expr/evaluate.hpp>
#include <kiln/plan/batchnorm.hpp>
#include <kiln/plan/pass.hpp>

/// What each step computes, on any processor. It works on N values in registers. A `Site` says where those are, and how
/// to read, write and add up there; a step's `Data` has its `buffer` and its `table`.
namespace kiln::detail {

constexpr bool keeps_sums(step_kind kind) {
    return kind == step_kind::measure || kind == step_kind::measure_gradient || kind == step_kind::sum_gradient;
}

/// `Activation` has the formula, for `step_kind::activate`.
template <step_kind Kind, class Activation = void>
struct step_formula {
    static constexpr bool keeps_sums = detail::keeps_sums(Kind);

    template <class Value, int N, class Site, class Data>
    [[gnu::always_inline]] static constexpr void forwards(Value (&v)[N], const Site& here, const Data& data) {
        using math = typename Site::math;
        if constexpr (Kind == step_kind::add_bias) {
            const Value bias = here.per_channel(data.table);
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] = v[i] + bias;
        } else if constexpr (Kind == step_kind::activate) {
            constexpr auto formula = Activation::formula;
            KILN_UNROLL
            for (int i = 0; i < N; ++i) {
                const Value result = expr::evaluate<math>(formula, expr::arguments<Value>{v[i], v[i]});
                // -ffast-math lets the compiler turn a formula's comparisons into ones that drop NaN.
                if constexpr (__FINITE_MATH_ONLY__ != 0 && requires { math::keeping_nan(v[i], result); }) {
                    v[i] = math::keeping_nan(v[i], result);
                } else {
                    v[i] = result;
                }
            }
        } else if constexpr (Kind == step_kind::normalise || Kind == step_kind::measure_gradient) {
            const Value mean = here.per_channel(data.table, mean_row);
            const Value scale = here.per_channel(data.table, scale_row);
            const Value shift = here.per_channel(data.table, shift_row);
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] = math::multiply_add(v[i] - mean, scale, shift);
        } else if constexpr (Kind == step_kind::add) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] = v[i] + here.get(data.buffer, i);
        } else if constexpr (Kind == step_kind::multiply) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] = v[i] * here.get(data.buffer, i);
        } else if constexpr (Kind == step_kind::store) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) here.put(v[i], data.buffer, i);
        } else if constexpr (Kind == step_kind::measure) {
            const Value pivot = here.pivot(v[0], data);
            Value d[N];
            KILN_UNROLL
            for (int i = 0; i < N; ++i) d[i] = v[i] - pivot;
            here.add_sums(d, d, data);
        }
    }

    /// `v` is what went into this step.
    template <class Value, int N, class Site, class Data>
    [[gnu::always_inline]] static constexpr void backwards(const Value (&v)[N], Value (&g)[N], const Site& here,
                                                           const Data& data) {
        using math = typename Site::math;
        if constexpr (Kind == step_kind::activate) {
            constexpr auto carry = expr::differential(Activation::formula, expr::dx);
            KILN_UNROLL
            for (int i = 0; i < N; ++i) g[i] = expr::evaluate<math>(carry, expr::arguments<Value>{v[i], g[i]});
        } else if constexpr (Kind == step_kind::normalise) {
            const Value mean = here.per_channel(data.table, mean_row);
            const Value gradient_mean = here.per_channel(data.table, gradient_mean_row);
            const Value slope = here.per_channel(data.table, gradient_slope_row);
            // Unused lanes arrive with no gradient, and must leave with none.
            const Value scale = here.zero_for_missing_samples(here.per_channel(data.table, scale_row));
            KILN_UNROLL
            for (int i = 0; i < N; ++i) g[i] = math::multiply_add(mean - v[i], slope, g[i] - gradient_mean) * scale;
        } else if constexpr (Kind == step_kind::multiply) {
            forwards(g, here, data);
        } else if constexpr (Kind == step_kind::measure_gradient) {
            const Value mean = here.per_channel(data.table, mean_row);
            Value d[N];
            KILN_UNROLL
            for (int i = 0; i < N; ++i) d[i] = v[i] - mean;
            here.add_sums(g, d, data);
        } else if constexpr (Kind == step_kind::sum_gradient) {
            here.add_sum(g, data);
        } else if constexpr (Kind == step_kind::store_gradient) {
            step_formula<step_kind::store>::forwards(g, here, data);
        } else if constexpr (Kind == step_kind::add_gradient) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) here.put(here.get(data.buffer, i) + g[i], data.buffer, i);
        }
    }
};

/// A list of steps with its own copy of their data, which no store can alias, so that it stays in registers.
template <class Data, class... Steps>
struct step_chain {
    [[gnu::always_inline]] constexpr explicit step_chain(const Data* /*data*/) {}
    template <class Value, int N, class Site>
    [[gnu::always_inline]] constexpr void forwards(Value (& /*v*/)[N], const Site& /*here*/) const {}
    template <class Value, int N, class Site>
    [[gnu::always_inline]] constexpr void backwards(const Value (& /*v*/)[N], Value (& /*g*/)[N],
                                                    const Site& /*here*/) const {}
    template <class... Arguments>
    [[gnu::always_inline]] constexpr void end_strip(Arguments... /*arguments*/) const {}
};

template <class Data, class First, class... Rest>
struct step_chain<Data, First, Rest...> {
    Data data;
    step_chain<Data, Rest...> rest;

    [[gnu::always_inline]] constexpr explicit step_chain(const Data* all) : data(*all), rest(all + 1) {}

    template <class Value, int N, class Site>
    [[gnu::always_inline]] constexpr void forwards(Value (&v)[N], const Site& here) const {
        First::forwards(v, here, data);
        rest.forwards(v, here);
    }

    /// Reverse-mode differentiation. The compiler drops the values that no gradient uses.
    template <class Value, int N, class Site>
    [[gnu::always_inline]] constexpr void backwards(const Value (&v)[N], Value (&g)[N], const Site& here) const {
        Value next[N];
        KILN_UNROLL
        for (int i = 0; i < N; ++i) next[i] = v[i];
        First::forwards(next, here, data);
        rest.backwards(next, g, here);
        First::backwards(v, g, here, data);
    }

    /// Tells the steps that keep sums that a run of values has ended.
    template <class... Arguments>
    [[gnu::always_inline]] constexpr void end_strip(Arguments... arguments) const {
        if constexpr (First::keeps_sums) data.end_strip(arguments...);
        rest.end_strip(arguments...);
    }
};

}  // namespace kiln::detail
