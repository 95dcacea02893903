foreach name, source : core_sources
  py.extension_module(name, source, subdir: 'csed/_avx512', c_args: ['-mavx512f', '-mfma'], kwargs: core)
endforeach
