format: 1
base: h100-sxm-80gb
description: NVIDIA H200 SXM 141 GB, in a DGX H200
memory_gib: 139.8
memory_gb_per_s: 4800
