"""--from, for Hugging Face's Trainer and the stacks that are built on it."""

import json
from pathlib import Path

import pytest
from asking import answer, refusal

pytestmark = pytest.mark.usefixtures("here")
LLAMA = "meta-llama/Meta-Llama-3-8B"
AXOLOTL = f"base_model: {LLAMA}\n"
FACTORY = f"model_name_or_path: {LLAMA}\ndo_train: true\ntemplate: llama3\n"
TRAINER = f"train.py --model_name_or_path {LLAMA} --per_device_train_batch_size 2 --block_size 1024"
TRL = f"trl sft --model_name_or_path {LLAMA}"
SWIFT = f"NPROC_PER_NODE=4 swift sft --model {LLAMA} --max_length 2048"
ACCELERATE = "compute_environment: LOCAL_MACHINE\nnum_processes: 8\nmixed_precision: bf16\n"
BESIDE = {
    "ds.json": json.dumps(
        {
            "bf16": {"enabled": "auto"},
            "train_batch_size": "auto",
            "zero_optimization": {"stage": 2, "overlap_comm": False},
        }
    ),
    "loop.json": json.dumps(
        {"bf16": {"enabled": True}, "train_batch_size": 64, "train_micro_batch_size_per_gpu": 2}
    ),
    "fsdp.json": json.dumps({"reshard_after_forward": False, "activation_checkpointing": True}),
    "fsdp.yaml": ACCELERATE + "distributed_type: FSDP\nfsdp_config: {fsdp_offload_params: true}",
    "zero.yaml": ACCELERATE
    + "distributed_type: DEEPSPEED\ndeepspeed_config: {zero_stage: 3, offload_param_device: cpu}",
}


def written(text):
    """The flags that name it: YAML for eight GPUs, or a script that says how many."""
    for name, content in BESIDE.items():
        Path(name).write_text(content)
    is_yaml = text.split()[0].endswith(":")
    name = "job.yaml" if is_yaml else "job.sh"
    Path(name).write_text(text + "\n")
    return f"--from {name} --gpu h100" + (" --gpus 8" if is_yaml else "")


# fmt: off
@pytest.mark.parametrize(("text", "expected"), [
    (f"torchrun --nproc_per_node 4 {TRAINER} --gradient_accumulation_steps 3",
     "framework=transformers gpus=4 global_batch=24 precision=fp32 recompute=none seq_len=1024"),
    (f"torchrun --nproc_per_node 4 {TRAINER} --bf16 --dtype bfloat16 --optim paged_adamw_8bit",
     "precision=bf16 master_dtype=bf16 optimizer=adam_8bit"),
    (f"deepspeed --num_nodes 2 --num_gpus 8 {TRAINER} --bf16 --deepspeed ds.json",
     "framework=deepspeed model_code=transformers zero_stage=2 global_batch=32"),
    (f"deepspeed --include localhost:0,1,2 {TRAINER} --deepspeed ds.json", "gpus=3 precision=fp32"),
    (f"torchrun --nproc_per_node 8 {TRAINER} --bf16 --fsdp --fsdp_config fsdp.json "
     "--gradient_accumulation_steps 2",
     "framework=fsdp zero_stage=2 recompute=full no_sync=1 fsdp_mixed_precision=pure compile=0"),
    (f"torchrun --nnodes 2 --nproc_per_node 4 {TRAINER} --bf16 --fsdp 'hybrid_shard auto_wrap'",
     "zero_stage=3 shard_group=4 dp=8"),
    (f"accelerate launch --config_file fsdp.yaml --num_processes 4 {TRAINER} --dtype bfloat16",
     "gpus=4 zero_stage=3 precision=bf16 master_dtype=fp32 offload_param=cpu"),
    (f"accelerate launch --config_file zero.yaml {TRAINER}",
     "framework=deepspeed gpus=8 zero_stage=3 offload_param=cpu"),
    (f"deepspeed --num_gpus 8 loop.py --model_name_or_path {LLAMA} --deepspeed_config loop.json",
     "framework=deepspeed global_batch=64 micro_batch=2 zero_stage=0"),
    (f"{TRL} --num_processes 2",
     "global_batch=16 seq_len=1024 precision=bf16 master_dtype=fp32 recompute=full fused_loss=1"),
    (f"{TRL} --accelerate_config zero3 --use_peft --load_in_4bit",
     "gpus=8 zero_stage=3 lora_rank=16 lora_targets=qv base_dtype=nf4"),
    (f"{TRL} --accelerate_config fsdp.yaml --gradient_checkpointing false",
     "framework=fsdp recompute=none"),
    (f"model_name_or_path: {LLAMA}\nbeta: 0.1", "task=dpo global_batch=64"),
    (AXOLOTL, "seq_len=512 global_batch=8 precision=bf16 master_dtype=bf16 recompute=none"),
    (AXOLOTL + "adapter: qlora\nload_in_4bit: true\nlora_r: 32\nlora_target_linear: true\n"
     "micro_batch_size: 2\nbatch_size: 8\nflash_attention: true\nsample_packing: true",
     "lora_rank=32 lora_targets=all base_dtype=nf4 global_batch=64 attention_kernel=flash2 "
     "packed_documents=1 master_dtype=fp32"),
    (AXOLOTL + "adapter: lora\nlora_r: 8\nlora_target_modules: [attn.q_proj, attn.o_proj]\n"
     "gradient_checkpointing: true\nactivation_offloading: true",
     "lora_targets=attention recompute=none offload_activations=1"),
    (AXOLOTL + "fsdp_version: 2\nfsdp_config: {reshard_after_forward: true}\n"
     "dp_replicate_size: 2\ntensor_parallel_size: 2",
     "framework=fsdp tp=2 shard_group=2 global_batch=4 master_dtype=bf16"),
    (AXOLOTL + "fsdp: [full_shard]\nfsdp_config: {fsdp_sharding_strategy: SHARD_GRAD_OP}",
     "zero_stage=2 master_dtype=fp32"),
    (AXOLOTL + "deepspeed: {bf16: {enabled: auto}, zero_optimization: {stage: 1}}",
     "framework=deepspeed zero_stage=1"),
    (AXOLOTL + "rl: orpo\nmicro_batch_size: 2", "task=sft micro_batch=4 global_batch=32"),
    (AXOLOTL + "plugins: [axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin]",
     "fused_loss=1"),
    (FACTORY, "lora_rank=8 lora_targets=all seq_len=2048 micro_batch=8 recompute=full"),
    (FACTORY + "finetuning_type: full\nbf16: true\nflash_attn: fa2\nstage: pt",
     "lora_rank=0 master_dtype=fp32 attention_kernel=flash2 task=pretrain"),
    (FACTORY + "finetuning_type: freeze\nfreeze_trainable_layers: 6\npure_bf16: true",
     "frozen_layers=26 master_dtype=bf16"),
    (FACTORY + "finetuning_type: full\ntensor_model_parallel_size: 2\nbf16: true",
     "framework=megatron tp=2 global_batch=32"),
    (f"model: {LLAMA}\ntrain_dataset: a.yaml\ndist_config: {{name: fsdp2}}\ncp_size: 2",
     "framework=fsdp cp=2 cp_comm=a2a global_batch=4 recompute=full"),
    (SWIFT, "gpus=4 global_batch=16 micro_batch=1 lora_rank=8 recompute=full precision=bf16"),
    (f"{SWIFT} --tuner_type full --deepspeed zero3_offload",
     f"zero_stage=3 offload_param=cpu grad_overlap=0 reduce_bucket={4096**2} lora_rank=0"),
    (f"CUDA_VISIBLE_DEVICES=0,1 swift rlhf --model {LLAMA}", "gpus=1 task=dpo"),
    (f"NPROC_PER_NODE=8 megatron sft --model {LLAMA} --max_length 4096",
     "framework=megatron global_batch=16 zero_stage=1 recompute=selective precision=bf16"),
])
# fmt: on
def test_the_job_that_would_run(text, expected):
    layout = answer(f"predict {written(text)}")["layout"]
    wanted = dict(pair.split("=") for pair in expected.split())
    assert {key: str(layout.get(key)) for key in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (AXOLOTL + "rl: grpo", "generate"),
        (FACTORY + "stage: ppo", "generate"),
        (f"trl grpo --model_name_or_path {LLAMA}", "generate"),
        (f"swift rlhf --rlhf_type gkd --model {LLAMA}", "teach"),
        (FACTORY.replace("do_train: true", "export_dir: out"), "exports"),
        (AXOLOTL + "deepspeed: elsewhere.json", "another --from"),
        (f"accelerate launch {TRAINER}", "--gpus"),
    ],
)
def test_what_cannot_be_priced(text, said):
    assert said in refusal(f"predict {written(text)}")


def test_only_what_bears_on_cost_is_named():
    text = AXOLOTL + "tiled_mlp: true\nlearning_rate: 1e-4\nwandb_project: p\nhf_token: hush"
    said = answer(f"predict {written(text)}")
    assert "job.yaml: tiled_mlp is not priced" in said["stderr"]
    assert "hush" not in json.dumps(said)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (AXOLOTL + "adapter: lora\nlora_r: 8\ngradient_accumulation_steps: 8", "micro_batch_size"),
        (FACTORY + "bf16: true\nper_device_train_batch_size: 1", "disable_gradient_checkpointing"),
        (SWIFT, "--gradient_checkpointing"),
    ],
)
def test_edits_gain_what_they_say(text, key):
    flags = written(text)
    edits = answer(f"plan {flags}")["edits"]
    changes = [change for edit in edits for change in edit["changes"]]
    assert key in [change["key"] for change in changes]
    if "job.sh" in flags:
        text += "".join(f" {change['key']} {change['to']}" for change in changes)
    else:
        settings = dict(line.split(": ") for line in text.splitlines())
        settings |= {change["key"]: change["to"] for change in changes}
        text = "\n".join(f"{name}: {value}" for name, value in settings.items())
    before = answer(f"predict {flags}")
    after = answer(f"predict {written(text)}")
    assert after["layout"]["global_batch"] == before["layout"]["global_batch"]
    assert after["step_time_s"] == pytest.approx(edits[-1]["step_time_s"])
