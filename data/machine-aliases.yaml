# Short names for the machines that people most often mean by them.
v100: v100-sxm-32gb
a100: a100-sxm-80gb
h100: h100-sxm-80gb
h800: h800-sxm-80gb
h200: h200-sxm-141gb
b200: b200-sxm-180gb
gb200: gb200-nvl72
l40s: l40s-48gb
mi300x: mi300x-192gb
