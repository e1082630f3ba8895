format: 1
base: l40s-48gb
description: NVIDIA L40 48 GB, joined by PCIe 4.0
source: NVIDIA's datasheet, not re-read
# Its tensor cores run at half the L40S's rate, which is easy to keep fed. The L40S's constants
# would understate it; these are estimates, not fitted.
kernel_constants: {matmul_efficiency: 0.95, fp8_efficiency: 0.95, attention_efficiency: 0.7}
peak_tflops: {fp32: 90.5, tf32: 90.5, fp16: 181, bf16: 181, fp8: 362}
power_w: 300
rated_power_w: 300
