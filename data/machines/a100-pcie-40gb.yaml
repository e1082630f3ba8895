format: 1
base: a100-pcie-80gb
description: NVIDIA A100 PCIe 40 GB, joined by PCIe 4.0
source: NVIDIA's datasheet, not re-read
memory_gib: 39.4
memory_gb_per_s: 1555
power_w: 250
rated_power_w: 250
