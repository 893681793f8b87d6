flags = static_library(
  'flags',
  'support/flags.cpp',
  'support/interruption.cpp',
  dependencies: [dependency('CLI11', include_type: 'system'), dependency('fmt')],
  override_options: ['optimization=0'],
)

reports = static_library('reports', 'support/reports.cpp', dependencies: kiln_dep, override_options: ['optimization=1'])

examples = []
foreach name : ['denoise', 'digits', 'edges', 'stability', 'vgg']
  examples += executable(name, name + '.cpp', link_with: [flags, reports], dependencies: kiln_dep)
endforeach

sizes = get_option('finetune_sizes').split(',')
finetune_args = ['-DFINETUNE_CLASSES=' + sizes[0], '-DFINETUNE_SIDE=' + sizes[1]]
has_images = not is_disabler(kiln_images_dep)
if has_images
  foreach name : ['digit_files', 'finetune', 'finetune_sizes', 'multilabel']
    examples += executable(
      name,
      name + '.cpp',
      cpp_args: name == 'finetune' ? finetune_args : [],
      link_with: [flags, reports],
      dependencies: kiln_images_dep,
    )
  endforeach
endif

foreach name : ['denoise', 'digits', 'vgg'] + (has_images ? ['digit_files', 'finetune'] : [])
  built = executable(
    name + '_mpi',
    name + '.cpp',
    cpp_args: ['-DEXAMPLE_MPI', name == 'finetune' ? finetune_args : []],
    link_with: [flags, reports],
    dependencies: [kiln_mpi_dep, name in ['denoise', 'digits', 'vgg'] ? [] : image_deps],
    build_by_default: false,
  )
  if name == 'digits' and not is_disabler(built)
    examples += built
  endif
endforeach

if has_cuda
  foreach name : ['denoise', 'digit_files', 'digits', 'finetune', 'multilabel', 'vgg']
    executable(
      name + '_cuda',
      configure_file(input: include_source, output: name + '.cu', configuration: {'SOURCE': name + '.cpp'}),
      cuda_args: finetune_args,
      link_with: [flags, reports],
      dependencies: [kiln_cuda_dep, name in ['denoise', 'digits', 'vgg'] ? [] : image_deps],
      override_options: cuda_options,
      build_by_default: false,
    )
  endforeach
endif

# Only ONNX's protobuf messages. Debian has no pkg-config file for them.
onnx_dep = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
  dependencies: [
    kiln_dep,
    cpp.find_library('onnx_proto', required: get_option('onnx'), disabler: true),
    dependency('protobuf', include_type: 'system', required: get_option('onnx'), disabler: true),
    cpp.find_library('dl', required: false),
  ],
)
import_onnx = executable(
  'import_onnx',
  'import_onnx.cpp',
  dependencies: [onnx_dep, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'],
)
