format: 1
base: l40s-48gb
description: NVIDIA L40S 48 GB, in a host that is unusually slow beyond a pair
source: NCCL timings of ai-dynamo/aiconfigurator
link_gb_per_s: 2.1
link_gb_per_s_within: {2: 26, 4: 6.5}
