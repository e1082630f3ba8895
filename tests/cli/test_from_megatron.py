"""--from on the files of Megatron-LM, its fork Megatron-DeepSpeed, and its wrappers."""

import json

import pytest
from asking import answer, refusal
from launching import ROOT

LOGS = ROOT.parent / "shared/samples/logs"
GPT = """--num-layers 16 --hidden-size 1024 --num-attention-heads 16 --seq-length 2048 \
--max-position-embeddings 2048 --micro-batch-size 2 --vocab-size 32000 --train-iters 10"""
LLAMA = {"gated_mlp": 1, "rms_norm": 1, "bias": 0, "positions": "rotary", "tied_embeddings": 0}
LLAMA_FLAGS = """--swiglu --normalization RMSNorm --disable-bias-linear --hidden-dropout 0 \
--attention-dropout 0 --position-embedding-type rope --untie-embeddings-and-output-weights"""
NEMO = """
trainer: {num_nodes: 2, devices: 8, precision: bf16-mixed, max_steps: 100}
model:
  mcore_gpt: true
  micro_batch_size: 1
  global_batch_size: 256
  tensor_model_parallel_size: 2
  encoder_seq_length: 2048
  num_layers: 16
  hidden_size: 1024
  ffn_hidden_size: ${multiply:4, ${.hidden_size}}
  num_attention_heads: 16
  activations_checkpoint_granularity: full
  fp8: false
  fp8_hybrid: true
  tokenizer: {type: GPT2BPETokenizer}
  optim: {name: distributed_fused_adam, grad_sync_dtype: bf16}
"""
BRIDGE = """
model: {hf_model_id: Qwen/Qwen3-8B, seq_length: 4096, tensor_model_parallel_size: 2}
train: {global_batch_size: 64, micro_batch_size: 2}
mixed_precision: bf16_with_fp8_subchannel_scaling_mixed
comm_overlap: {overlap_grad_reduce: false}
"""
PRIMUS = """
modules:
  pre_trainer:
    framework: megatron
    model: ${PRIMUS_MODEL:deepseek_v2_lite}.yaml
    overrides:
      expert_model_parallel_size: ${PRIMUS_EP:8}
      fp8: hybrid
      enable_primus_turbo: true
      use_turbo_deepep: true
"""


def script(here, flags, program="pretrain_gpt.py"):
    (here / "job.sh").write_text(f"torchrun --nproc_per_node 8 {program} {GPT} {flags}\n")
    return "--from job.sh --gpu h100"


def holds(layout, keys):
    expected = dict(pair.split("=") for pair in keys.split())
    assert {key: str(layout[key]).removesuffix(".0") for key in expected} == expected


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("", "precision=fp32 global_batch=16 zero_stage=0 grad_overlap=0 fused_loss=0"),
        ("--fp16 --tensor-model-parallel-size 2", "grad_dtype=fp16 sequence_parallel=0"),
        ("--bf16 --tensor-model-parallel-size 2 --sequence-parallel", "tp_overlap=0 dp=4"),
        ("--bf16 --fp8-format e4m3 --fp8-recipe blockwise", "precision=fp8_block grad_dtype=fp32"),
        ("--bf16 --use-megatron-fsdp", "zero_stage=3 grad_overlap=1"),
        ("--bf16 --transformer-impl local", "flash_attention=0"),
        ("--fp16 --DDP-impl local", "year=2023 flash_attention=0"),
        ("--bf16 --recompute-activations", "recompute=selective selective_kind=attention"),
        (
            "--bf16 --pipeline-model-parallel-size 2 --global-batch-size 64 "
            "--pipeline-model-parallel-layout 'Ett|(tt|)*6tt,L'",
            "virtual_stages=4",
        ),
        (
            "--bf16 --num-experts 8 --expert-model-parallel-size 4 --tensor-model-parallel-size 2 "
            "--sequence-parallel",
            "expert_tp=2 deepep=0 dispatcher=alltoall",
        ),
        (
            "--fp16 --deepspeed --deepspeed_config made_by_sed.json --zero-stage 2 "
            "--num-experts 8 --moe-expert-parallel-size 8 --checkpoint-activations",
            "framework=deepspeed zero_stage=2 flash_attention=0 capacity_factor=1 recompute=full",
        ),
    ],
)
def test_a_script_takes_megatrons_defaults(here, flags, keys):
    holds(answer(f"predict {script(here, flags)}")["layout"], keys)


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        ("", {"gated_mlp": 0, "ffn_hidden": 4096, "tied_embeddings": 1, "dropout": 1}),
        (f"{LLAMA_FLAGS} --num-query-groups 4", LLAMA | {"ffn_hidden": 2688}),
        (
            f"{LLAMA_FLAGS} --group-query-attention --num-query-groups 4 --window-size 127,0 "
            "--window-attn-skip-freq 4",
            LLAMA | {"ffn_hidden": 2688, "kv_heads": 4, "sliding_window": [128, 128, 128, 0]},
        ),
        (
            f"{LLAMA_FLAGS} --multi-latent-attention --kv-lora-rank 256 --num-experts 8 "
            "--moe-layer-freq '([0]*2+[1]*14)' --moe-ffn-hidden-size 512",
            LLAMA
            | {"ffn_hidden": 2688, "kv_lora_rank": 256, "head_dim": 192, "v_head_dim": 128}
            | {"experts": 8, "top_k": 2, "dense_layers": 2, "expert_ffn_hidden": 512},
        ),
        (
            f"{LLAMA_FLAGS} --hybrid-layer-pattern M-*-M-*-M-*-M-*-",
            LLAMA
            | {"mixer": ["mamba2", "none", "attention", "none"], "ffn_hidden": [0, 2688]}
            | {"mamba_heads": 32, "mamba_head_dim": 64, "mamba_state": 128, "mamba_groups": 8},
        ),
    ],
)
def test_the_flags_spell_out_the_model(here, flags, shape):
    sizes = {"format": 1, "layers": 16, "hidden": 1024, "heads": 16, "vocab": 32000}
    (here / "shape.json").write_text(json.dumps(sizes | shape))
    job = script(here, f"--bf16 {flags}")
    own, stated = answer(f"predict {job}"), answer(f"predict shape.json {job}")
    for key in ("step_time_s", "peak_memory_gib"):
        assert own[key] == stated[key]


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.yaml", NEMO, "gpus=16 precision=bf16 grad_dtype=bf16 zero_stage=1 grad_overlap=1"),
        ("a.yaml", BRIDGE, "tp=2 precision=fp8_block zero_stage=1 grad_overlap=0 fused_loss=1"),
        ("a.yaml", PRIMUS, "ep=8 precision=fp8 dispatcher=deepep micro_batch=2 grad_overlap=0"),
        (
            "a.sh",
            "megatron sft --model Qwen/Qwen3-8B --max_length 2048 --tuner_type lora",
            "global_batch=16 lora_rank=8 recompute=selective attention_kernel=flash2",
        ),
    ],
    ids=["nemo", "bridge", "primus", "swift"],
)
def test_wrappers_have_their_own_names_and_defaults(here, name, text, keys):
    (here / name).write_text(text)
    gpus = "" if text is NEMO else "--gpus 8"
    holds(answer(f"predict --from {name} --gpu h100 {gpus}")["layout"], keys)


@pytest.mark.parametrize(
    ("flags", "program", "says"),
    [
        ("--perform-rl-step", "train_rl.py", "reinforcement learning"),
        ("", "pretrain_bert.py", "give the MODEL"),
        ("--hybrid-attention-ratio 0.1", "pretrain_mamba.py", "--hybrid-layer-pattern"),
    ],
)
def test_what_cannot_be_priced_is_refused(here, flags, program, says):
    assert says in refusal(f"predict {script(here, flags, program)}")


def test_only_what_bears_on_cost_is_named(here):
    flags = "--bf16 --lr 1e-4 --save $1 --wandb-project x --no-rope-fusion --fp8-param-gather"
    warnings = answer(f"predict {script(here, flags)}")["stderr"]
    assert "--no-rope-fusion is not priced" in warnings
    assert "fp8_param_gather is not priced" in warnings


def test_edits_are_in_the_files_own_keys(here):
    (here / "nemo.yaml").write_text(NEMO)
    flags = "--bf16 --global-batch-size 256 --recompute-granularity full"
    for job, key in (
        (script(here, flags), "--recompute-granularity"),
        ("--from nemo.yaml --gpu h100", "model.activations_checkpoint_granularity"),
    ):
        edits = answer(f"plan {job}")["edits"]
        assert (key, None) in [(c["key"], c["to"]) for edit in edits for c in edit["changes"]]


@pytest.mark.skipif(not LOGS.is_dir(), reason="../shared is absent")
@pytest.mark.parametrize(
    ("log", "keys"),
    [
        ("2021-gpt-18b", "year=2021 gpus=16 tp=4 pp=4 recompute=full flash_attention=0"),
        ("2026-deepseek-v2-lite", "gpus=8 ep=8 precision=fp8 routing=forced_balance deepep=1"),
        ("deepspeed-gpt-6.7b", "framework=deepspeed gpus=16 zero_stage=1 precision=fp16"),
    ],
)
def test_logs(log, keys):
    holds(answer(f"predict --from {LOGS}/megatron-{log}.log --gpu h100")["layout"], keys)
