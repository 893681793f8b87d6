python = find_program('python3')
boost_test = dependency('boost', modules: ['unit_test_framework'], include_type: 'system')
# Boost.Test's macros use __COUNTER__.
test_deps = [kiln_dep, boost_test, declare_dependency(compile_args: cpp.get_supported_arguments('-Wno-c2y-extensions'))]
test_args = ['-DKILN_TESTS="' + meson.current_source_dir() + '"']

support = static_library(
  'support',
  'support/allocations.cpp',
  'support/cpu_compare.cpp',
  'support/fixture.cpp',
  'support/main.cpp',
  'support/networks.cpp',
  'support/reference.cpp',
  cpp_args: test_args,
  dependencies: test_deps,
)

generated_networks = []
foreach first : ['1', '7']
  generated_networks += custom_target(
    output: 'generated_networks_' + first + '.cpp',
    command: [python, files('cpu/generate_networks.py'), first, '6', '@OUTPUT@'],
  )
endforeach

embedded_weights = custom_target(
  input: ['io/format_1.safetensors', kiln_embed],
  output: 'embedded_weights.o',
  command: [cpp.cmd_array(), '-DKILN_NAME=embedded_weights', '-DKILN_FILE="@INPUT0@"', '-c', '@INPUT1@', '-o', '@OUTPUT@'],
)

image_tests = ['images/folders_test.cpp', 'images/label_table_test.cpp', 'images/pictures_test.cpp']
unit_tests = executable(
  'unit_tests',
  embedded_weights,
  generated_networks,
  has_images ? image_tests : [],
  'core/core_test.cpp',
  'cpu/convolution_test.cpp',
  'cpu/fusion_test.cpp',
  'cpu/layers_test.cpp',
  'cpu/observe_test.cpp',
  'cpu/planar_test.cpp',
  'cpu/winograd_test.cpp',
  'data/augmentation_test.cpp',
  'data/idx_test.cpp',
  'data/sources_test.cpp',
  'expr/expr_test.cpp',
  'io/pretrained_test.cpp',
  'io/weights_test.cpp',
  'net/facts_test.cpp',
  'optim/losses_test.cpp',
  'plan/plan_test.cpp',
  'pytorch/layers_test.cpp',
  'pytorch/networks_test.cpp',
  'pytorch/training_test.cpp',
  'report/summary_test.cpp',
  'running/mistakes_test.cpp',
  'running/predictor_test.cpp',
  'running/trainer_test.cpp',
  'tensor/tensor_test.cpp',
  'train/checkpoints_test.cpp',
  'train/learner_test.cpp',
  cpp_args: test_args,
  link_whole: support,
  dependencies: [test_deps, has_images ? kiln_images_dep : []],
)
test('compile_errors', python, args: [files('compile_errors_test.py'), meson.project_source_root() / 'include'], timeout: 1200, is_parallel: false)

programs = []
foreach name : ['predict_digits', 'train_digits']
  programs += executable(name, 'programs' / name + '.cpp', dependencies: kiln_dep)
endforeach
programs += executable('tutorial', 'programs/tutorial.cpp', dependencies: kiln_dep, override_options: ['optimization=1'])
test('programs', python, args: [files('programs_test.py'), meson.project_build_root()], depends: programs, timeout: 600, is_parallel: false)
test('examples', python, args: [files('examples_test.py'), meson.project_build_root()], depends: examples, suite: 'examples', timeout: 600, is_parallel: false)

library_tests = [
  unit_tests,
  executable(
    'report_tests',
    'report/report_test.cpp',
    'train/recording_test.cpp',
    link_whole: support,
    dependencies: test_deps,
    override_options: ['optimization=0'],
  ),
]
if not is_disabler(onnx_dep)
  library_tests += executable(
    'onnx_tests',
    'io/onnx_test.cpp',
    link_whole: support,
    dependencies: [test_deps, onnx_dep],
    override_options: ['optimization=0'],
  )
endif
foreach program : library_tests
  test(program.name(), program, args: ['--report_level=short'], suite: 'library', timeout: 600)
endforeach
test('imported', python, args: [files('imported_test.py'), import_onnx, meson.current_source_dir() / 'pytorch/fixtures/onnx'], suite: 'examples', timeout: 600)

if has_images and not is_disabler(kiln_mpi_dep)
  manual_flags = cpu_flags + mpi_flags + ['-isystem' + opencv_include, '-isystem' + mpi.get_variable('includedir')]
  test('manual', python, args: [files('manual_test.py'), meson.project_source_root(), cpp.cmd_array(), manual_flags], timeout: 600)
endif

subdir('consumers')
subdir('mpi')
alias_target('library_tests', library_tests, consumer_tests)

# These need files that only PyTorch can write: `tests/run --pytorch` builds and runs them.
zoo_tests = []
foreach name : get_option('zoo_tests')
  zoo_tests += executable(
    'zoo_' + name,
    'pytorch/zoo_test.cpp',
    cpp_args: test_args + ['-DKILN_NETWORK=' + name],
    link_whole: support,
    dependencies: test_deps,
    build_by_default: false,
  )
endforeach
if has_images
  zoo_tests += executable(
    'timm_test',
    'pytorch/timm_test.cpp',
    cpp_args: test_args,
    link_whole: support,
    dependencies: [test_deps, kiln_images_dep],
    build_by_default: false,
  )
endif
alias_target('zoo_tests', zoo_tests)

subdir('fuzz')
