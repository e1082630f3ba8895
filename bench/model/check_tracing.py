"""Checks flopcast.trace: beside the families, on every type of transformers, and on real readings.

    python bench/model/check_tracing.py [families | types | readings]

The readings were taken under transformers 4.48.1 and peft 0.13.2, so they need those releases.
"""

import json
import signal
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import flopcast
import torch
import transformers

CATALOGUE = Path(__file__).resolve().parents[2] / "data/models"
# Each with a length and a micro-batch.
FAMILIES = [
    ("llama-3-8b", 4096, 1),
    ("llama-3.2-1b", 2048, 4),
    ("qwen2.5-7b", 2048, 2),
    ("qwen3-0.6b", 1024, 8),
    ("gemma-3-12b", 512, 4),
    ("phi-4", 2048, 1),
    ("olmo-2-7b", 2048, 2),
    ("pythia-6.9b", 2048, 2),
    ("gpt2", 1024, 8),
    ("opt-13b", 1024, 2),
    ("olmoe-1b-7b", 2048, 2),
    ("mixtral-8x7b", 2048, 1),
]
SHARDED = {"gpus": 8, "framework": "fsdp", "model_code": "transformers", "zero_stage": 3}
LAYOUTS: list[dict[str, Any]] = [
    base | {"recompute": recompute}
    for base in ({"gpus": 1}, {"gpus": 1, "master_dtype": "bf16"}, SHARDED)
    for recompute in ("none", "full")
]
# fms-acceleration-001, -003, -013 and -015: a micro-batch, LoRA's rank, and allocated GiB.
READINGS = [(4, 0, 67.46), (8, 0, 67.46), (4, 16, 24.87), (8, 16, 36.08)]
MOST_SECONDS = 30


def catalogue_model(name: str, dtype: Any = torch.float32, **changes: Any) -> Any:
    keys = json.loads((CATALOGUE / f"{name}.json").read_text()) | changes
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(**keys)
        return transformers.AutoModelForCausalLM.from_config(config).to(dtype)


def text(micro_batch: int, seq_len: int) -> dict[str, Any]:
    ids = torch.full((micro_batch, seq_len), 5)
    return {"input_ids": ids, "labels": ids}


def families() -> None:
    print(f"{'':14}seconds  parameters  FLOPs   worst step time and memory")
    for name, seq_len, micro_batch in FAMILIES:
        model, start = catalogue_model(name), time.process_time()
        traced = flopcast.trace(model, text(micro_batch, seq_len))
        seconds = time.process_time() - start
        shape: dict[str, Any] = {"seq_len": seq_len, "micro_batch": micro_batch}
        ours, theirs = (flopcast.inspect(each, **shape) for each in (traced, name))
        counts = [ours[key] / theirs[key] - 1 for key in ("parameters", "forward_flops")]
        pairs = [
            [
                flopcast.predict(each, gpu="h100", global_batch=32 * micro_batch, **shape, **layout)
                for each in (traced, name)
            ]
            for layout in LAYOUTS
        ]
        step, memory = (
            max((a[key] / b[key] - 1 for a, b in pairs), key=abs)
            for key in ("step_time_s", "peak_memory_gib")
        )
        print(
            f"{name:14}{seconds:7.1f}{counts[0]:+12.2%}{counts[1]:+8.2%}{step:+9.1%}{memory:+8.1%}"
        )


def shallow(model_type: str) -> Any:
    """With four layers where its config allows that; None if it cannot be built."""
    import transformers_types

    bare = {"model_type": model_type}
    try:
        whole = transformers_types.build(bare)
    except Exception:
        return None
    written = whole.config.to_dict()
    inner = written.get("text_config")
    depth = {key: 4 for key in transformers_types.DEPTHS if key in (inner or written)}
    try:
        return transformers_types.build(
            bare
            | ({"text_config": {"model_type": inner["model_type"]} | depth} if inner else depth)
        )
    except Exception:
        return whole


def types(*names: str) -> None:
    import transformers_types

    def give_up(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    built = traced = 0
    for model_type in names or sorted(transformers_types.CLASSES):
        if (model := shallow(model_type)) is None:
            continue
        built += 1
        signal.alarm(MOST_SECONDS)
        try:
            batch = text(1, 32)
            if model.config.is_encoder_decoder:
                batch["decoder_input_ids"] = batch["input_ids"]
            trace = flopcast.trace(model, batch)
            flopcast.predict(trace, gpu="h100", gpus=1)
            traced += 1
            for doubt in trace["doubts"]:
                print(f"{model_type}: {doubt}")
        except flopcast.InputError as error:
            print(f"{model_type} fails: {str(error):.260}")
        signal.alarm(0)
    print(f"Of {built} types that build, {traced} trace on text alone: {traced / built:.0%}.")


def readings() -> None:
    import peft

    for micro_batch, rank, measured in READINGS:
        # FlashAttention needs no mask for the window.
        model = catalogue_model("mistral-7b", torch.bfloat16, sliding_window=None)
        model.gradient_checkpointing_enable({"use_reentrant": False})
        if rank:
            modules = ["q_proj", "k_proj", "v_proj", "o_proj"]
            with torch.device("meta"):
                model = peft.get_peft_model(model, peft.LoraConfig(r=rank, target_modules=modules))
        peak = flopcast.trace(model, text(micro_batch, 4096)).peak(foreach=True)
        print(f"{peak.gib:.2f} GiB for {measured}: {peak.gib / measured - 1:+.2%}, at {peak.at}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    checks: dict[str, Any] = {"families": families, "types": types, "readings": readings}
    for check in sys.argv[1:2] or ["families", "types"]:
        checks[check](*sys.argv[2:])
