// The CUDA plug-in, compiled for the CPU.
#include "engine/cuda/stand_in.h"

#include "engine/sparse/cuda/plugin.cu"
