format: 1
description: AMD Instinct MI300X 192 GB, eight to a node
source: stas00/ml-engineering; llmbook.apartsin.com, appendix G.1
architecture: cdna3
peak_tflops: {fp32: 163.4, tf32: 653.7, fp16: 1307, bf16: 1307, fp8: 2615}
compute_units: 304
memory_gib: 191.5
memory_gb_per_s: 5300
cache_mib: 256
power_w: 750
rated_power_w: 750
power_bound: true
host_power_w_per_gpu: 500
gpus_per_node: 8
link_gb_per_s: 448  # Infinity Fabric, summed over seven peers.
internode_gbit_per_node: 3200
switchless_gpus: 8
host_memory_gib: 2048
host_memory_gb_per_s: 920
pcie_gb_per_s: 64
disk_gib: 28000
disk_gb_per_s: 25
# Only AMD's own attention kernels are timed, and ROCm's others are taken to be as fast.
kernel_constants: {cudnn_speed: 1, flash2_speed: 1}
