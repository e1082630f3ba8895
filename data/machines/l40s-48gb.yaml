format: 1
description: NVIDIA L40S 48 GB, joined by PCIe 4.0
source: stas00/ml-engineering; llmbook.apartsin.com, appendix G.1
architecture: ada
peak_tflops: {fp32: 91.6, tf32: 183, fp16: 362, bf16: 362, fp8: 733}
compute_units: 142
memory_gib: 44.4
memory_gb_per_s: 864
cache_mib: 96
power_w: 350
rated_power_w: 350
power_bound: true
host_power_w_per_gpu: 150
gpus_per_node: 8
link_gb_per_s: 16  # Beyond a pair, traffic crosses the root complex and the socket link.
link_gb_per_s_within: {2: 32, 4: 16}
internode_gbit_per_node: 400
host_memory_gib: 1024
host_memory_gb_per_s: 410
pcie_gb_per_s: 32
disk_gib: 7000
disk_gb_per_s: 10
