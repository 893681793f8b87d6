# `tests/run --fuzz` builds and runs these. libFuzzer comes with Clang.
if cpp.get_id() != 'clang'
  subdir_done()
endif

sanitizers = ['-fsanitize=fuzzer,address,undefined,float-cast-overflow', '-fno-sanitize-recover=all']
safetensors_mutator = declare_dependency(sources: 'safetensors_mutator.cpp')
fuzz_targets = {
  'idx': kiln_dep,
  'cifar': kiln_dep,
  'label_table': kiln_images_dep,
  'safetensors': [kiln_dep, safetensors_mutator],
  'checkpoint': [kiln_dep, safetensors_mutator],
  'onnx': [onnx_dep, declare_dependency(sources: 'onnx_mutator.cpp')],
}
foreach name, needs : fuzz_targets
  executable(
    name,
    name + '.cpp',
    'support.cpp',
    cpp_args: sanitizers + ['-D_GLIBCXX_ASSERTIONS', '-gline-tables-only'],
    link_args: sanitizers,
    dependencies: needs,
    override_options: ['optimization=1'],
    build_by_default: false,
  )
endforeach
