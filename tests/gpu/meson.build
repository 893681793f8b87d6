cuda_test_args = test_args + ['-DKILN_TEST_CUDA']
support_sources = ['support/gpu_compare.cu', 'support/needs_device.cu']
# With the CPU's own tests of kernels and of agreement with PyTorch. They take long to compile, so only
# `tests/run --cuda` and `tests/run --simulate` build them.
parity_sources = [
  'cpu/convolution_test.cpp',
  'cpu/fusion_test.cpp',
  'cpu/layers_test.cpp',
  'gpu/networks_test.cu',
  'pytorch/layers_test.cpp',
  'pytorch/networks_test.cpp',
  'pytorch/training_test.cpp',
  'running/mistakes_test.cpp',
]

wrapped = {}
foreach name : support_sources + parity_sources + ['gpu/learner_test.cu']
  foreach suffix : ['.cu', '.cpp']
    wrapped += {name + suffix: configure_file(input: include_source, output: name.underscorify() + suffix, configuration: {'SOURCE': name})}
  endforeach
endforeach

cuda_programs = {'device_tests': ['gpu/learner_test.cu'], 'device_parity': parity_sources}
foreach program, names : cuda_programs
  sources = []
  foreach name : support_sources + names
    sources += wrapped[name + '.cu']
  endforeach
  executable(
    program,
    sources,
    include_directories: '..',
    cuda_args: cuda_test_args + ['-diag-suppress=20208'],  # Boost.Test mentions long double
    link_with: support,
    dependencies: [boost_test, kiln_cuda_dep],
    override_options: cuda_options + ['optimization=1'],
    build_by_default: false,
  )
endforeach

sources = ['simulator/libraries.cpp', 'simulator/runtime.cpp', 'simulator/threads.cpp']
foreach name : support_sources + parity_sources + ['gpu/learner_test.cu']
  sources += wrapped[name + '.cpp']
endforeach
executable(
  'simulated',
  sources,
  include_directories: ['simulator', '..'],
  cpp_args: cuda_test_args + ['-isystem', import('fs').parent(find_program('nvcc').full_path()) / '../include'],
  link_with: support,
  dependencies: [test_deps, dependency('boost', modules: ['context'], include_type: 'system')],
  override_options: ['optimization=1', 'werror=false'],  # GCC warns that it cannot follow some hints to unroll
  build_by_default: false,
)
