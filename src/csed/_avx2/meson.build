foreach name, source : core_sources
  py.extension_module(name, source, subdir: 'csed/_avx2', c_args: ['-mavx2', '-mfma'], kwargs: core)
endforeach
