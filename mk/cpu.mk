# Each file of isa_sources is compiled once for each instruction set; see kernels/cpu/isa.h.
isa_sources = kernels/cpu/isa.h
