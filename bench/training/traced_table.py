"""Traces a seeded mix of training steps, and writes their peaks as a table for `flopcast validate`.

Usage: traced_table.py TABLE.csv
"""

import csv
import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flopcast
import peft
import torch
import transformers

CATALOGUE = Path(__file__).resolve().parents[2] / "data" / "models"
VERSIONS = ", ".join(
    f"{package.__name__} {package.__version__.split('+')[0]}"
    for package in (torch, transformers, peft)
)
GPU = "b200-sxm-180gb"
# A step that takes more is drawn again, so that every row is one that the GPU could run.
MAX_PEAK_GIB = 160
MAX_DRAWS = 20
MAX_TOKENS = 16384
LENGTHS = (512, 1024, 2048, 4096, 8192, 16384)

# A row for each method. The larger models have only the methods whose state fits the GPU.
EVERY_METHOD = ("autocast", "bf16", "lora-all", "lora-attention")
METHODS = {
    "llama-3.2-1b": (*EVERY_METHOD, "autocast"),
    "llama-3-8b": EVERY_METHOD,
    "qwen2.5-7b": EVERY_METHOD,
    "qwen3-0.6b": (*EVERY_METHOD, "autocast"),
    "mistral-7b": EVERY_METHOD,
    "gemma-3-12b": ("bf16", "bf16", "lora-all", "lora-attention"),
    "phi-4": ("bf16", "bf16", "lora-all", "lora-attention"),
    "olmo-2-7b": ("autocast", "bf16", "lora-all"),
    "pythia-6.9b": ("autocast", "bf16", "lora-all"),
    "olmoe-1b-7b": ("autocast", "bf16", "lora-attention") * 2,
    "mixtral-8x7b": ("lora-attention",) * 3,
    "qwen3-30b-a3b": ("lora-attention",) * 3,
}


@dataclass(frozen=True)
class Settings:
    """With `pure_bf16` off, the step runs under bf16 autocast and what it trains is in fp32."""

    seq_len: int
    micro_batch: int = 1
    accumulation_steps: int = 1
    checkpointing: bool = False
    pure_bf16: bool = False
    # A rank above 0 freezes the model, in bf16. The targets are "all" or "attention".
    lora_rank: int = 0
    lora_targets: str = "all"


def lora_modules(model: Any, targets: str) -> str | list[str]:
    if targets == "all":
        return "all-linear"
    return [
        f"{path}.{name}"
        for path, module in model.named_modules()
        if type(module).__name__.endswith("Attention")
        for name, child in module.named_children()
        if isinstance(child, torch.nn.Linear)
    ]


def trace(config: dict[str, Any], settings: Settings) -> Any:
    """The peak of one step of Hugging Face's Trainer."""
    dtype = torch.bfloat16 if settings.pure_bf16 or settings.lora_rank else torch.float32
    auto: Any = transformers.AutoModelForCausalLM
    with torch.device("meta"):
        model = auto.from_config(transformers.AutoConfig.for_model(**config), dtype=dtype)
        if settings.lora_rank:
            modules = lora_modules(model, settings.lora_targets)
            lora = peft.LoraConfig(r=settings.lora_rank, target_modules=modules)
            model = peft.get_peft_model(model, lora)
    if settings.checkpointing:
        model.activation_checkpointing_enable({"use_reentrant": False})
    tokens = torch.ones(settings.micro_batch, settings.seq_len, dtype=torch.long)
    traced = flopcast.trace(model, {"input_ids": tokens, "labels": tokens})
    return traced.peak(accumulates=settings.accumulation_steps > 1)


def draw_settings(generator: random.Random, method: str, max_length: int) -> Settings:
    seq_len = generator.choice([length for length in LENGTHS if length <= max_length])
    is_lora = method.startswith("lora-")
    return Settings(
        seq_len=seq_len,
        micro_batch=generator.choice([n for n in (1, 2, 4, 8) if n * seq_len <= MAX_TOKENS]),
        accumulation_steps=generator.choice((1, 4)),
        # Steps without checkpointing are drawn again more often, so they start with better odds.
        checkpointing=generator.random() < 0.4,
        pure_bf16=method == "bf16",
        lora_rank=generator.choice((8, 16, 64)) if is_lora else 0,
        lora_targets=method.removeprefix("lora-") if is_lora else "all",
    )


def trace_new_step(
    model: str, method: str, seed: str, taken: set[Settings]
) -> tuple[Settings, Any]:
    config = json.loads((CATALOGUE / f"{model}.json").read_text())
    generator = random.Random(seed)
    for _ in range(MAX_DRAWS):
        settings = draw_settings(generator, method, config["max_position_embeddings"])
        if settings in taken:
            continue
        peak = trace(config, settings)
        if peak.gib <= MAX_PEAK_GIB:
            return settings, peak
    sys.exit(f"error: no {method} step of {model} fits {GPU}; give the model another method")


def table_row(row_id: str, model: str, settings: Settings, peak: Any) -> dict[str, Any]:
    return {
        "id": row_id,
        "source": "tracer",
        "config": model,
        "gpu": GPU,
        "gpus": 1,
        "framework": "transformers",
        "seq_len": settings.seq_len,
        "micro_batch": settings.micro_batch,
        "global_batch": settings.micro_batch * settings.accumulation_steps,
        "recompute": "full" if settings.checkpointing else "none",
        "master_dtype": "bf16" if settings.pure_bf16 else "",
        "lora_rank": settings.lora_rank or "",
        "lora_targets": settings.lora_targets if settings.lora_rank else "",
        "attention_kernel": "sdpa",
        "peak_memory_gib": f"{peak.gib:.3f}",
        "memory_kind": "allocated",
        "notes": f"{VERSIONS}; peak at {peak.at}",
    }


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rows = []
    for model, methods in METHODS.items():
        taken: set[Settings] = set()
        for number, method in enumerate(methods, start=1):
            # The id is the seed, so a new row leaves the others as they are.
            row_id = f"traced-{model}-{number}"
            settings, peak = trace_new_step(model, method, row_id, taken)
            taken.add(settings)
            rows.append(table_row(row_id, model, settings, peak))
            print(f"{row_id}: {peak.gib:.3f} GiB at {peak.at}", flush=True)
    with open(sys.argv[1], "w", newline="") as table:
        writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
