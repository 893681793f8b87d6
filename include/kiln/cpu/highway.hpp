#pragma once

/// Highway, set up so that any -march gives the widest vectors of a fixed size.

// Without these two, Highway would not use AVX2 under -march=x86-64-v3, which lacks them. kiln needs neither.
#if !defined(HWY_DISABLE_PCLMUL_AES) && !(defined(__PCLMUL__) && defined(__AES__))
#define HWY_DISABLE_PCLMUL_AES
#endif

// Highway 1.0.3 does not compile for Sapphire Rapids or Zen 5 unless it is asked for the target that it chooses there.
#if !defined(HWY_WANT_AVX3_DL) && defined(__AVX512VBMI2__)
#define HWY_WANT_AVX3_DL
#endif

// SVE's vectors have no size, so they cannot make up a register tile.
#if !defined(HWY_BASELINE_TARGETS) && defined(__ARM_FEATURE_SVE)
#define HWY_BASELINE_TARGETS (HWY_BASELINE_SCALAR | HWY_BASELINE_NEON)
#endif

// With GCC on Arm, Highway 1.0.3 marks its functions as needing the cryptographic extension, unless it cannot dispatch.
#if !defined(TOOLCHAIN_MISS_SYS_AUXV_H) && defined(__aarch64__) && !defined(__ARM_FEATURE_CRYPTO)
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif

#include <hwy/highway.h>
