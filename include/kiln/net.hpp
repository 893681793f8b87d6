#pragma once

/// Declares and checks networks. No weights, no instruction set.

// First, because Clang prints the chain of includes above an error.
#include <kiln/expr/expression.hpp>
#include <kiln/net/errors.hpp>
// The rest.
#include <kiln/net/activation.hpp>
#include <kiln/net/containers.hpp>
#include <kiln/net/conv.hpp>
#include <kiln/net/network.hpp>
#include <kiln/net/pool.hpp>
#include <kiln/net/regularisers.hpp>
#include <kiln/net/reshape.hpp>
