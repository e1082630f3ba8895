# What transformers calls the modules behind each operator of a layer, in any family. A
# checkpoint's patterns are matched with these.
operators:
  attention.qkv: [self_attn.q_proj, self_attn.k_proj, self_attn.v_proj, self_attn.qkv_proj,
                  attn.c_attn, self_attention.query_key_value, attention.query_key_value,
                  mixer.q_proj, attention.self.query, attention.self.key, attention.self.value]
  attention.q: [self_attn.q_proj]
  attention.kv: [self_attn.k_proj, self_attn.v_proj, self_attn.kv_proj]
  attention.gates: [self_attn.g_proj]
  attention.q_down: [self_attn.q_a_proj]
  attention.q_up: [self_attn.q_b_proj]
  attention.kv_down: [self_attn.kv_a_proj_with_mqa]
  attention.kv_up: [self_attn.kv_b_proj]
  attention.input: [linear_attn.in_proj_qkvz, linear_attn.in_proj_qkv, linear_attn.in_proj_z,
                    self_attn.q_proj]
  attention.output: [self_attn.o_proj, self_attn.out_proj, linear_attn.out_proj, attn.c_proj,
                     self_attention.dense, attention.dense, attention.output.dense,
                     mixer.o_proj, self_attn.o_b_proj]
  attention.output_down: [self_attn.o_a_proj]
  attention.indexer.q: [self_attn.indexer.wq_b]
  attention.indexer.k: [self_attn.indexer.wk]
  attention.indexer.weights: [self_attn.indexer.weights_proj]
  mamba.input: [mixer.in_proj, mamba.in_proj]
  mamba.output: [mixer.out_proj, mamba.out_proj]
  convolution.input: [conv.in_proj]
  convolution.output: [conv.out_proj]
  mlp.latent_down: [mixer.fc1_latent_proj, mlp.routed_expert_down_proj]
  mlp.latent_up: [mixer.fc2_latent_proj, mlp.routed_expert_up_proj]
  mlp.up: [mlp.gate_proj, mlp.up_proj, mlp.gate_up_proj, feed_forward.gate_proj,
           feed_forward.up_proj, mlp.c_fc, mlp.dense_h_to_4h, mlp.fc1, intermediate.dense,
           mixer.up_proj]
  mlp.down: [mlp.down_proj, feed_forward.down_proj, mlp.c_proj, mlp.dense_4h_to_h, mlp.fc2,
             output.dense, mixer.down_proj]
  mlp.shared.up: [mlp.shared_expert.gate_proj, mlp.shared_expert.up_proj,
                  mlp.shared_experts.gate_proj, mlp.shared_experts.up_proj,
                  feed_forward.shared_expert.gate_proj, feed_forward.shared_expert.up_proj,
                  mixer.shared_experts.up_proj]
  mlp.shared.down: [mlp.shared_expert.down_proj, mlp.shared_experts.down_proj,
                    feed_forward.shared_expert.down_proj, mixer.shared_experts.down_proj]
  # A layer's experts have one type, and the first stands for them all.
  mlp.experts: [mlp.experts.0.gate_proj, mlp.experts.0.up_proj, mlp.experts.0.down_proj,
                block_sparse_moe.experts.0.w1, block_sparse_moe.experts.0.w2,
                feed_forward.experts.0.gate_proj, mixer.experts.0.up_proj]

# Parts of a checkpoint that flopcast does not count.
left_out: [vision, visual, audio, multi_modal, mm_projector, mtp]
# Patterns with these words may match nothing without a warning.
never_quantised: [lm_head, embed, norm, router, gate, conv1d, in_proj_b, in_proj_a, bias, experts,
                  indexer, rotary]
