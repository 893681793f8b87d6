#pragma once

/// Declares networks, loads their weights and runs them. It needs neither OpenMP nor zlib.

#include <kiln/net.hpp>
// The rest.
#include <kiln/io/timm.hpp>
#include <kiln/io/weights.hpp>
#include <kiln/run/predictor.hpp>
