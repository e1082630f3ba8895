format: 1
base: h100-sxm-80gb
description: NVIDIA H800 SXM 80 GB, an H100 with less NVLink
source: InternLM/xtuner, MoE tuning guide; third-party summaries of the datasheet
link_gb_per_s: 200
