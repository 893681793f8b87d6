flags = static_library(
  'flags',
  'support/flags.cpp',
  dependencies: [dependency('CLI11', include_type: 'system'), dependency('fmt')],
  override_options: ['optimization=0'],
)

examples = []
foreach name : ['denoise', 'digits', 'edges', 'vgg']
  examples += executable(name, name + '.cpp', link_with: flags, dependencies: kiln_dep)
endforeach

foreach name : ['digit_files', 'finetune_sizes', 'multilabel']
  examples += executable(name, name + '.cpp', link_with: flags, dependencies: kiln_images_dep)
endforeach
examples += executable(
  'finetune',
  'finetune.cpp',
  cpp_args: '-DFINETUNE_SIZES=' + get_option('finetune_sizes'),
  link_with: flags,
  dependencies: kiln_images_dep,
)
