format: 1
base: v100-sxm-32gb
description: NVIDIA V100 PCIe 32 GB, joined by PCIe 3.0
source: NVIDIA's datasheet, not re-read
peak_tflops: {fp32: 14, fp16: 112}
power_w: 250
link_gb_per_s: 8
link_gb_per_s_within: {2: 16, 4: 8}
