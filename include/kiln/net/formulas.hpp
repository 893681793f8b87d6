#pragma once

#include <type_traits>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <kiln/net/layer.hpp>

/// A node holds only plain data, so an activation's formula is found again by its number: `node::formula`.
namespace kiln::detail {

template <class... Left, class... Right>
hana::basic_tuple<Left..., Right...> join_lists(hana::basic_tuple<Left...>, hana::basic_tuple<Right...>);

/// Lets a fold expression join Hana lists.
template <class List>
struct joinable {
    using list = List;

    template <class Other>
    joinable<decltype(join_lists(List{}, Other{}))> operator+(joinable<Other>) const;
};

template <class List, int Rounds>
constexpr auto repeated() {
    if constexpr (Rounds <= 0) {
        return joinable<type_list<>>{};
    } else if constexpr (Rounds == 1) {
        return joinable<List>{};
    } else {
        return decltype(repeated<List, Rounds / 2>() + repeated<List, Rounds - (Rounds / 2)>()){};
    }
}

template <class T>
constexpr auto activations_in();

struct activations_in_each {
    template <class... Types>
    constexpr auto operator()(Types... /*layers*/) const {
        return decltype((joinable<type_list<>>{} + ... + activations_in<typename Types::type>())){};
    }
};

/// The activation layers in T, in the order they run.
template <class T>
constexpr auto activations_in() {
    if constexpr (requires { T::formula; }) {
        return joinable<type_list<T>>{};
    } else if constexpr (requires { T::rounds; }) {
        return repeated<typename decltype(hana::unpack(T::layers, activations_in_each{}))::list, T::rounds>();
    } else if constexpr (requires { T::layers; }) {
        return hana::unpack(T::layers, activations_in_each{});
    } else {
        return joinable<type_list<>>{};
    }
}

template <class Description>
inline constexpr typename decltype(activations_in<typename Description::body>())::list activations_of{};

/// The layer type whose `formula` has this number.
template <class Description, int Number>
using activation_at = typename std::remove_cvref_t<decltype(hana::at_c<Number>(activations_of<Description>))>::type;

}  // namespace kiln::detail
