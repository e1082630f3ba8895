# The language model of minimax_m3_vl, under its publisher's own name.
extends: minimax_m3_vl
traits:
  gated_attention: attention_output_gate
  qk_norm: "'shared' if use_qk_norm ?? true else 'none'"
