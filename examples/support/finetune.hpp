#pragma once

#include "flags.hpp"

namespace example {

/// The command line of `finetune`, which `finetune_sizes` reads too. timm's a1 weights need ten times fastai's usual
/// rate.
inline int run_finetune(int argc, char** argv, void (*job)(const flags&)) {
    return run(argc, argv, "Fine-tunes a pretrained ResNet-18 on a folder of images.",
               {.epochs = 1, .batch = 64, .rate = 0.02, .reads_photos = true, .size = 224}, job);
}

}  // namespace example
