"""An amdsmi without its library, which fails as PyPI's does."""

print("Unable to find libamd_smi.so")
raise KeyError("libamd_smi.so")
