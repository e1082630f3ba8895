"""`--from` reads the files of torchtune, torchtitan and nanotron."""

from pathlib import Path

import pytest
from asking import answer, refusal
from launching import ROOT

pytestmark = pytest.mark.usefixtures("here")

FILES = {
    "tune.yaml": """
model: {_component_: torchtune.models.llama3_1.llama3_1_8b}
tokenizer: {max_seq_len: 4096}
dataset: {packed: true}
checkpointer:
  _component_: torchtune.training.FullModelHFCheckpointer
  checkpoint_dir: /models/Meta-Llama-3.1-8B-Instruct/
optimizer: {_component_: torch.optim.AdamW, fused: true, lr: 2e-5}
loss: {_component_: torchtune.modules.loss.LinearCrossEntropyLoss}
batch_size: 2
gradient_accumulation_steps: 4
enable_activation_checkpointing: true
dtype: bf16
""",
    "titan.toml": """
[model]
name = "llama3"
flavor = "8B"
[training]
local_batch_size = 2
seq_len = 4096
[validation]
seq_len = 512
""",
    "nano.yaml": """
model:
  dtype: bfloat16
  model_config: {hidden_size: 2048, intermediate_size: 8192, num_attention_heads: 32,
                 num_key_value_heads: 8, num_hidden_layers: 16, vocab_size: 128256,
                 tie_word_embeddings: true, max_position_embeddings: 4096}
optimizer: {zero_stage: 0, accumulate_grad_in_fp32: true}
parallelism: {dp: 4, tp: 2, pp: 1, recompute_layer: true}
tokens: {sequence_length: 4096, micro_batch_size: 2, batch_accumulation_per_replica: 3}
""",
}
TUNE = "tune run --nproc_per_node 4 full_finetune_distributed --config tune.yaml"
TITAN = "torchrun --nproc_per_node 8 -m torchtitan.train --job.config_file titan.toml"
NANOTRON = "torchrun --nproc_per_node 8 run_train.py --config-file nano.yaml"


def own(command):
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("run.sh").write_text(command + "\n")
    return "--from run.sh --gpu h100"


def holds(layout, keys):
    expected = dict(each.split("=") for each in keys.split())
    assert {key: str(layout[key]) for key in expected} == expected


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        (TUNE, "gpus=4 global_batch=32 recompute=full master_dtype=bf16 compile=0 fused_loss=1"),
        (f"{TUNE} tensor_parallel_dim=2 compile=True", "tp=2 global_batch=16 compile=1"),
        (f"{TUNE} data_parallel_replicate_dim=2", "zero_stage=3 shard_group=2"),
        (f"{TUNE} optimizer=bitsandbytes.optim.AdamW8bit", "optimizer=adam_8bit"),
        (f"{TUNE} loss=torchtune.rlhf.loss.DPOLoss", "task=dpo fused_loss=0"),
        (
            "tune run lora_finetune_single_device --config tune.yaml "
            "model=torchtune.models.llama3_1.qlora_llama3_1_8b "
            "model.lora_attn_modules=[q_proj,v_proj]",
            "gpus=1 global_batch=8 lora_rank=8 lora_targets=qv base_dtype=nf4",
        ),
        (TITAN, "seq_len=4096 global_batch=16 recompute=selective selective_kind=layer compile=0"),
        (f"{TITAN} --compile.enable --compile.components loss", "compile=0"),
        (f"{TITAN} --training.global-batch-size 64 --compile.enable", "global_batch=64 compile=1"),
        (f"{TITAN} --parallelism.data_parallel_replicate_degree 2", "dp=8 shard_group=4"),
        (f"{TITAN} --model.converters float8 --float8.recipe_name rowwise", "fp8_recipe=rowwise"),
        (
            f"{TITAN} --parallelism.pipeline_parallel_degree 2 --training.local_batch_size 8 "
            "--parallelism.pipeline_parallel_schedule Interleaved1F1B",
            "pp=2 virtual_stages=2 micro_batch=1 global_batch=32",
        ),
        ("NGPU=4 CONFIG_FILE=titan.toml ./run_train.sh", "gpus=4 framework=torchtitan"),
        (NANOTRON, "gpus=8 tp=2 sequence_parallel=0 global_batch=24 zero_stage=0 recompute=full"),
    ],
)
def test_a_launch_gives_its_layout(command, keys):
    holds(answer(f"predict {own(command)}")["layout"], keys)


def test_nanotrons_shape_is_priced_as_the_model_that_has_it():
    shaped, named = (answer(f"predict {each} {own(NANOTRON)}") for each in ("", "llama-3.2-1b"))
    assert (shaped["step_time_s"], shaped["stderr"]) == (named["step_time_s"], "")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{TUNE} ppo_epochs=1", "PPO"),
        (f"{TUNE} teacher_model._component_=big", "teacher"),
        (f"{TUNE} optimizer._component_=null", "does not train"),
        ("tune run full_finetune_single_device --config llama3/8B_full", "tune cp"),
        (f"{TITAN} --model.flavor debugmodel", "give the MODEL"),
        ("torchrun -m torchtitan.train --module llama3 --config llama3_8b", "the run's log"),
    ],
)
def test_what_cannot_be_priced_is_refused(command, words):
    assert words in refusal(f"predict {own(command)}")


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Building 3-D device mesh with ['dp_replicate', 'dp_shard', 'tp'], [2, 4, 2]",
            "Applied full activation checkpointing to the model",
            "Trainer is initialized with local batch size 2, global batch size 32, gradient "
            "accumulation steps 2, sequence length 1024, total steps 9 (warmup 2)",
        ],
        [
            "Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=4, cp=1, tp=2, "
            "ep=1",
            "Applied FullActivationRematConfig to 32 transformer blocks.",
            "Trainer is initialized with 2048 tokens per DP rank, 32768 tokens per train step, "
            "gradient accumulation steps 2, maximum context length 1024, total steps 9 (warmup 2)",
        ],
    ],
)
def test_torchtitans_logs(lines):
    Path("run.log").write_text("".join(f"[titan] 2026-01-02 - INFO - {each}\n" for each in lines))
    layout = answer("predict llama-3-8b --from run.log --gpu h100")["layout"]
    holds(layout, "gpus=16 tp=2 shard_group=4 micro_batch=2 global_batch=32 recompute=full")


def test_a_published_log_of_torchtitan():
    log = ROOT.parent / "shared/samples/logs/torchtitan-qwen3-14b.log"
    if not log.exists():
        pytest.skip("the sample is not here")
    found = answer(f"predict --from {log} --gpu b200")
    holds(found["layout"], "gpus=8 micro_batch=5 global_batch=40 seq_len=4096 compile=1")
    assert found["model"] == "qwen3-14b"


@pytest.mark.parametrize("command", [TUNE, TITAN, NANOTRON])
def test_edits_gain_and_keep_the_batch(command):
    found = answer(f"plan {own(command)} --top 1")
    assert found["edits"][-1]["step_time_s"] < 0.9 * found["your_job"]["step_time_s"]


@pytest.mark.parametrize(
    "job",
    [
        "llama-3.1-8b --framework torchtitan --tp 2 --cp 2 --recompute full --set compile=0",
        "llama-3.1-8b --framework torchtitan --pp 2 --virtual-stages 3 --set fused_loss=1",
        "qwen3-30b-a3b --framework torchtitan --ep 8 --recompute selective --set deepep=1",
        "llama-3.1-8b --framework nanotron --tp 4 --pp 2 --recompute full",
    ],
)
def test_a_printed_command_reads_back_without_its_comment(job):
    first = answer(f"predict {job} --gpu h100 --gpus 16 --seq-len 4096 --global-batch 64")
    lines = [each for each in first["launch"]["command"].splitlines() if not each.startswith("#")]
    asked = own("\n".join(lines))
    (file,) = first["launch"]["files"]
    Path(file["name"]).write_text(file["text"])
    if "nanotron" in job:
        asked = f"llama-3.1-8b {asked} --from {file['name']}"
    again = answer(f"predict {asked}")
    assert (again["layout"], again["step_time_s"]) == (first["layout"], first["step_time_s"])
    assert again["stderr"] == first["stderr"]
