"""A setting is never dropped, nor credited where it has no effect."""

import json
from pathlib import Path

import pytest
from asking import answer, run
from launching import ROOT

pytestmark = pytest.mark.usefixtures("here")


def machine(base, **keys):
    Path("machine.yaml").write_text(json.dumps({"base": base} | keys))
    return "machine.yaml"


@pytest.mark.parametrize(("pin", "gbit"), [("", 100), ("--internode-gbit-per-node 800", 800)])
def test_a_plan_takes_the_new_machines_network_unless_it_was_pinned(pin, gbit):
    Path("plan.json").write_text(run(f"plan llama-3-8b --gpu h100 --gpus 64 {pin} --json").stdout)
    slow = machine("h100", internode_gbit_per_node=100)
    moved = answer(f"predict llama-3-8b --gpu {slow} --layout plan.json")
    same = answer(
        f"predict llama-3-8b --gpu h100 --layout plan.json --internode-gbit-per-node {gbit}"
    )
    assert moved["layout"]["internode_gbit_per_node"] == gbit
    assert moved["step_time_s"] == same["step_time_s"]


def test_a_plan_moves_to_a_gpu_without_bf16():
    line = "plan gpt2 --gpu h100 --gpus 8 --framework deepspeed --json"
    Path("plan.json").write_text(run(line).stdout)
    layout = answer("predict gpt2 --gpu v100 --layout plan.json")["layout"]
    assert (layout["precision"], layout["grad_dtype"]) == ("fp16", "fp16")


@pytest.mark.parametrize(("base", "watts"), [("h100", 200), ("rtx-4090", 150)])
@pytest.mark.parametrize(
    ("line", "time"),
    [
        ("inference llama-3-8b --gpus 1 --input-len 8000 --output-len 8", lambda a: a["ttft_s"]),
        ("predict llama-3.2-1b --gpus 1", lambda a: a["step_time_s"]),
        (
            "moe predict --batch 512 --precision fp32 --system PIT",
            lambda a: a["rows"][0]["seconds"],
        ),
    ],
    ids=["serving", "training", "experts"],
)
def test_a_power_limit_slows_arithmetic(base, watts, line, time):
    """A third of the power lowers the clock, but by less than to a third."""
    limited = time(answer(f"{line} --gpu {machine(base, power_w=watts)}"))
    assert 1.1 < limited / time(answer(f"{line} --gpu {base}")) < 3


def test_packing_gains_only_by_the_users_document_length():
    line = "predict llama-3.1-8b --gpu h100 --gpus 64 --cp 16 --seq-len 131072 --global-batch 8"
    whole, unstated = answer(line), answer(f"{line} --set packed_documents=1")
    assert unstated["step_time_s"] == whole["step_time_s"]
    assert unstated["assumed"]["document_len"] == 131072
    packed = answer(f"{line} --set document_len=2048")
    # Six FLOPs for each weight of a GEMM, and twelve for each key that a head's number meets.
    flops = 8 * 131072 * (6 * 7_504_658_432 + 12 * 32 * 4096 * 2049 / 2)
    assert packed["mfu"] == pytest.approx(flops / (64 * 989e12) / packed["step_time_s"], rel=1e-6)
    assert packed["step_time_s"] < 0.75 * whole["step_time_s"]  # Attention was 70% of the FLOPs.


def test_a_size_that_takes_a_default_is_named():
    config = json.loads((ROOT / "data/models/llama-3-70b.json").read_text())
    config["num_layers"] = config.pop("num_hidden_layers")
    Path("config.json").write_text(json.dumps(config))
    assert "num_hidden_layers as 32" in answer("inspect config.json")["stderr"]


def test_ones_own_folder_comes_before_the_catalogue():
    Path("gpt2").mkdir()
    Path("gpt2/config.json").write_text((ROOT / "data/models/llama-3-8b.json").read_text())
    assert answer("inspect gpt2")["parameters"] == 8_030_261_248


@pytest.mark.parametrize("name", ["openai/gpt-oss-120b", "deepseek-ai/DeepSeek-V3"])
def test_a_benchmark_is_predicted_as_its_checkpoint_is_served(name):
    result = {"backend": "vllm", "model_id": name, "completed": 1, "output_throughput": 100}
    result |= {"total_input_tokens": 1000, "total_output_tokens": 200, "max_concurrency": 1}
    Path("serve.json").write_text(json.dumps(result))
    answer("results import serve.json --gpu h200 --gpus 8")
    shown = answer("results show 1")["prediction"]["document"]
    line = "--gpu h200 --gpus 8 --tp 8 --ep 1 --attention-dp 0 --input-len 1000 --output-len 200"
    served = answer(f"inference {name.split('/')[1]} {line}")
    assert shown["inter_token_s"] == pytest.approx(served["inter_token_s"], rel=0.01)


def test_a_server_takes_the_longest_context_that_fits():
    line = "inference llama-3.1-8b --gpus 1 --input-len 2000 --output-len 500 --gpu"
    assert "--max-model-len 131072 " in answer(f"{line} h100")["launch"]["command"] + " "
    assert "--max-model-len auto" in answer(f"{line} rtx-4090")["launch"]["command"]
    small = answer(f"{line} rtx-4090 --engine sglang")
    longest = int(small["launch"]["command"].split("--context-length")[1].split()[0])
    # Keys and values of 8 heads of 128, in 32 layers and two bytes.
    held = small["memory_breakdown_gib"]["cache"] * 2**30 / (2 * 8 * 128 * 32 * 2)
    assert held - 256 < longest <= held
    assert f"to {longest}, the longest that fits" in " ".join(small["launch"]["notes"])


@pytest.mark.parametrize("key", ["a2a_overlap=1", "cp_comm=a2a", "lora_targets=attention"])
def test_a_key_without_effect_is_named_and_changes_nothing(key):
    line = "predict llama-3-8b --gpu h100 --gpus 8 --framework megatron"
    idle = answer(f"{line} --set {key}")
    assert f"{key.split('=')[0]} changes nothing" in idle["stderr"].replace("-", "_")
    assert idle["step_time_s"] == answer(line)["step_time_s"]


def test_a_search_keeps_a_key_that_only_some_layouts_use():
    line = "plan llama-3-70b --gpu h100 --gpus 64 --framework deepspeed"
    best = answer(f"{line} --set persistence_threshold=7")["plans"][0]["layout"]
    assert (best["zero_stage"], best["persistence_threshold"]) == (3, 7)
