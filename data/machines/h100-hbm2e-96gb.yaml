format: 1
base: h100-sxm-80gb
description: Meta's H100 with 96 GB of HBM2e, held at 500 W
source: pytorch/torchtitan, docs/performance.md. Its peak is not published, so it is the SXM part at a lower power limit
memory_gib: 95
memory_gb_per_s: 2400
power_w: 500
