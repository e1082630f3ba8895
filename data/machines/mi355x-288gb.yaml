format: 1
base: mi300x-192gb
description: AMD Instinct MI355X 288 GB, eight to a node
source: stas00/ml-engineering. The host and the kernel constants are taken to be the MI300X's
# It has no tf32, and its fp4 is MXFP4.
peak_tflops: {fp32: 157.3, tf32: 0, fp16: 2500, bf16: 2500, fp8: 5000, fp4: 10100}
compute_units: 256
memory_gib: 287.5
memory_gb_per_s: 8000
power_w: 1400
rated_power_w: 1400
link_gb_per_s: 535.5  # Infinity Fabric, summed over seven peers.
# Its best GEMM reaches 63% of the peak, and the MI300X's 51% (stas00/ml-engineering).
# In ROCm/aiter's table, attention's share of the peak is 1.25 times the MI300X's, and 0.92 backward.
kernel_factors:
  {matmul_efficiency: 1.22, fp8_efficiency: 1.22, attention_efficiency: 1.25, backward_efficiency: 0.74}
