"""`inference --from` reads the commands and files of vLLM, SGLang and TensorRT-LLM."""

from pathlib import Path

import pytest
from asking import answer, refusal

pytestmark = pytest.mark.usefixtures("here")

LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
MOE = "Qwen/Qwen3-30B-A3B"
VLLM = f"vllm serve {LLAMA}"
SGLANG = f"python3 -m sglang.launch_server --model-path {MOE}"


def line(text, name="serve.sh"):
    Path(name).write_text(text + "\n")
    return f"inference --from {name} --gpu h100"


def picked(found, expected):
    return {key: (found | found["layout"])[key] for key in expected}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (VLLM, {"engine": "vllm", "model": "llama-3.1-8b", "gpus": 1, "chunked_prefill": True}),
        (f"{VLLM} -tp 2 -pp 2 --max-num-seqs=64", {"gpus": 4, "tp": 2, "pp": 2, "max_batch": 64}),
        (f"{VLLM} -q fp8 --kv-cache-dtype fp8", {"precision": "fp8", "kv_cache_precision": "fp8"}),
        (f"{VLLM} --no-enable-chunked-prefill", {"chunked_prefill": False}),
        (f"vllm serve {MOE} -tp 4", {"tp": 4, "ep": 1, "attention_dp": False}),
        (f"vllm serve {MOE} -dp 4 -ep", {"gpus": 4, "tp": 4, "ep": 4, "attention_dp": True}),
        (f"python -m vllm.entrypoints.openai.api_server --model {LLAMA} -tp 2", {"tp": 2}),
        (
            "docker run --name vllm --gpus all -v cache:/root/.cache/vllm -p 80:8000 "
            f"vllm/vllm-openai:latest --model {LLAMA} --gpu-memory-utilization 0.8",
            {"model": "llama-3.1-8b", "memory_fraction": 0.8},
        ),
        (f"docker run vllm/vllm-openai:v0.5.2 --model {LLAMA}", {"chunked_prefill": False}),
        (f"$(which python) -m sglang.launch_server --model {LLAMA}", {"engine": "sglang"}),
        (f"sglang serve --model-path {LLAMA}", {"engine": "sglang"}),
        ("vllm serve deepseek-ai/DeepSeek-V3 -tp 16 -q fp8", {"precision": "fp8_block"}),
        (f"{SGLANG} --tp 2 --dp 2", {"engine": "sglang", "gpus": 4, "tp": 2, "replicas": 2}),
        (
            f"{SGLANG} --tp 4 --dp 4 --ep 4 --enable-dp-attention --max-running-requests 256 "
            "--chunked-prefill-size 8192",
            {"gpus": 4, "attention_dp": True, "max_batch": 64, "max_batch_tokens": 2048},
        ),
        (f"{SGLANG} --tp 2 --chunked-prefill-size -1", {"chunked_prefill": False}),
        (
            f"cat > o.yml <<END\nkv_cache_config:\n  free_gpu_memory_fraction: 0.7\nEND\n"
            f"mpirun -n 1 trtllm-serve {LLAMA} --pp_size 2 --max_batch_size 32 --config o.yml",
            {"engine": "tensorrt-llm", "gpus": 2, "max_batch": 64, "memory_fraction": 0.7},
        ),
    ],
)
def test_a_command_gives_its_deployment(command, expected):
    found = answer(line(command))
    assert picked(found, expected) == expected
    assert found["stderr"] == ""


@pytest.mark.parametrize(
    "text",
    [
        f"model: {LLAMA}\ntensor-parallel-size: 2",
        f"model-path: {LLAMA}\ntp-size: 2",
        f"""services:
  llm:
    image: vllm/vllm-openai:latest
    command: >
      {LLAMA}
      --tensor-parallel-size ${{TP:-2}}""",
        f"""services:
  llm:
    image: lmsysorg/sglang:latest
    entrypoint: python3 -m sglang.launch_server
    command: [--model-path, {LLAMA}, --tp, 2]""",
        f"""apiVersion: v1
kind: Service
---
apiVersion: v1
kind: Pod
spec:
  containers:
    - image: vllm/vllm-openai:latest
      command: [/bin/sh, -c]
      args: ["{VLLM} -tp 2"]""",
    ],
)
def test_yaml_gives_its_deployment(text):
    found = answer(line(text, "serve.yaml"))
    assert (found["model"], found["layout"]["tp"], found["stderr"]) == ("llama-3.1-8b", 2, "")


def test_flags_override_the_command():
    assert answer(line(f"{VLLM} -tp 2") + " --tp 4")["gpus"] == 4


def test_speculation_asks_for_its_acceptance_rate():
    asked = line(VLLM + """ -sc '{"model": "'$HEAD'", "num_speculative_tokens": 5}'""")
    assert "--acceptance-rate" in refusal(asked)
    launch = answer(f"{asked} --acceptance-rate 0.7")["launch"]
    assert '"num_speculative_tokens": 5' in launch["command"]


def test_what_is_not_priced_is_named_and_a_key_is_not():
    found = answer(line(f"{VLLM} --api-key sesame --enforce-eager --cpu-offload-gb 4"))
    assert "enforce_eager" in found["stderr"] and "--cpu-offload-gb" in found["stderr"]
    assert "sesame" not in str(found)


@pytest.mark.parametrize("engine", ["vllm", "sglang", "tensorrt-llm"])
@pytest.mark.parametrize(
    "layout",
    [
        "--gpus 4 --tp 2 --pp 2 --kv-cache-precision fp8 --max-batch 48 --memory-fraction 0.8",
        "--gpus 4 --tp 4 --attention-dp 1 --chunked-prefill 0",
    ],
)
def test_a_printed_command_reads_back_without_its_comment(engine, layout):
    first = answer(f"inference {MOE} --gpu h100 --engine {engine} {layout}")
    for file in first["launch"]["files"]:
        Path(file["name"]).write_text(file["text"])
    lines = [each for each in first["launch"]["command"].splitlines() if not each.startswith("#")]
    script = "\n".join(lines)
    again = answer(line(script) + (f" --var MODEL={MOE}" if "$MODEL" in script else ""))
    assert picked(again, ["layout", "ttft_s"]) == picked(first, ["layout", "ttft_s"])
    assert again["stderr"] == ""
