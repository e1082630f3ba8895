# By model_type, in transformers 5.27.1 and Liger 0.8.7.
# bench/model/supported_kernels.py writes this file.
without_sdpa: [big_bird, bigbird_pegasus, bloom, convbert, cpmant, deberta, deberta-v2, deepseek_v4,
  falcon_mamba, flaubert, flint, fnet, fsmt, funnel, gemma2, git, got_ocr2, gpt_neo,
  gpt_neox_japanese, gpt_oss, granite_swa, granitemoe_swa, hy_v4, ibert, inkling2_loop_text,
  inkling2_text, led, longformer, longt5, luke, mamba, mamba2, megatron-bert, mimo_v2_flash, mpnet,
  mpt, mra, mvp, nllb-moe, nystromformer, openai-gpt, pegasus_x, perceiver, prophetnet, reformer,
  rembert, roformer, rwkv, squeezebert, switch_transformers, t5gemma, tapas, trocr, vaultgemma,
  xglm, xlm, xlnet, xlstm, yoso]
without_flash_attention: [axk2, big_bird, bigbird_pegasus, bloom, blt, convbert, cpmant, deberta,
  deberta-v2, deepseek_v32, deepseek_v4, doge, dots3_note, dots3_note_text, falcon_mamba, flaubert,
  fnet, fsmt, funnel, gemma3, git, glm_moe_dsa, got_ocr2, gpt_neox_japanese, granite_speech,
  granite_speech_plus, hy_v4, ibert, inkling2_loop_text, inkling2_text, inkling_text, kolibri1_1,
  layoutlm, led, llama4, llama4_text, longformer, longt5, luke, mamba, mamba2, megatron-bert,
  minimax_m3_vl_text, mllama, mpnet, mpt, mra, mt5, mvp, nllb-moe, nystromformer, openai-gpt,
  perceiver, prophetnet, qwen4, qwen4_exp, qwen4_exp_text, qwen4_moe, qwen4_moe_text, qwen4_text,
  reformer, rembert, roformer, rwkv, seamless_m4t, seamless_m4t_v2, squeezebert,
  switch_transformers, t5, t5gemma2, tapas, trocr, umt5, xglm, xlm, xlnet, xlstm, yoso]
with_liger: [deepseek_v2, deepseek_v3, deepseek_v4, exaone4, falcon_h1, gemma, gemma2, gemma3,
  gemma3_text, gemma4, gemma4_text, glm4, glm4v, glm4v_moe, gpt_oss, granite, hunyuan_v1_dense,
  hunyuan_v1_moe, internvl, llama, llama4, llama4_text, llava, ministral, mistral, mixtral, mllama,
  mllama_text_model, muse_glimmer, nemotron, olmo2, olmo3, paligemma, phi3, pixtral, qwen2,
  qwen2_5_vl, qwen2_5_vl_text, qwen2_vl, qwen2_vl_text, qwen3, qwen3_5, qwen3_5_moe,
  qwen3_5_moe_text, qwen3_5_text, qwen3_moe, qwen3_next, qwen3_vl, qwen3_vl_moe, qwen3_vl_moe_text,
  qwen3_vl_text, smollm3, smolvlm]
