# What a family's code calls attention's projections, where that is not q_proj, k_proj, v_proj and
# o_proj. `qkv` makes the queries first and the values last; in between are those for keys alone.
# `others` are attention's further GEMMs.
- {qkv: [qkv_proj], others: [o_proj], families: [phi3, phi4_multimodal, ergo]}
- {qkv: [qkv_proj], others: [out_proj], families: [codegen]}
- {qkv: [c_attn], others: [attn.c_proj], families: [gpt2, gpt-sw3, gpt_bigcode, openai-gpt, qwen]}
- {qkv: [query_key_value], others: [dense],
   families: [bloom, chatglm, falcon, gpt_neox, gpt_neox_japanese, persimmon]}
- {qkv: [Wqkv], others: [out_proj], families: [dbrx, mpt]}
- {qkv: [W_pack], others: [o_proj], families: [baichuan]}
- {qkv: [wqkv], others: [wo], families: [internlm2]}
- {qkv: [q_proj, k_proj, v_proj], others: [dense], families: [phi]}
- {qkv: [q_proj, k_proj, v_proj], others: [attn.Wo], families: [modernbert-decoder]}
- {qkv: [q_gate_proj, k_proj, v_proj], others: [o_proj], families: [minicpm5_moe]}
- {qkv: [q_proj, k_proj, v_proj], others: [out_proj],
   families: [bart, biogpt, blenderbot, blenderbot-small, exaone, gpt_neo, gptj, lfm2, lfm2_moe,
              marian, mbart, mvp, opt, pegasus, plbart, trocr, xglm]}
- {qkv: [query, key, value], others: [attention.output.dense],
   families: [bert, bert-generation, big_bird, camembert, data2vec-text, electra, ernie,
              megatron-bert, rembert, roberta, roberta-prelayernorm, roc_bert, roformer, xlm-roberta,
              xlm-roberta-xl, xmod]}
- {qkv: [q, k, v], others: [o], families: [t5, switch_transformers]}
- {qkv: [Wq, Wk, Wv], others: [dense], families: [ctrl]}
- {qkv: [q_lin, k_lin, v_lin], others: [out_lin], families: [xlm]}
- {qkv: [q_b_proj, kv_proj], others: [q_a_proj, o_b_proj], families: [deepseek_v4]}
