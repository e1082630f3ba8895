"""Sets the winners of `plan` beside the recipes that Megatron-Bridge publishes.

Usage: recipes.py FLOPCAST
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RUNS = Path(__file__).resolve().parents[2] / "data/measurements/training-runs.csv"
SHAPE = """layers hidden ffn_hidden heads kv_heads vocab gated_mlp tied_embeddings experts top_k
    expert_ffn_hidden head_dim q_lora_rank kv_lora_rank qk_head_dim v_head_dim dense_layers
    shared_expert_ffn mtp_layers alternate_layer_window"""
# What a search takes as given.
GIVEN = "gpus seq_len global_batch precision fp8_recipe grad_dtype routing"


def mesh(layout: dict[str, Any]) -> str:
    return "/".join(str(layout[key]) for key in ("tp", "pp", "cp", "ep"))


def winner(flopcast: str, run: dict[str, str]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as shape:
        json.dump({key: int(run[key]) for key in SHAPE.split() if run[key]}, shape)
        shape.flush()
        pins = [f"--set={key}={run[key]}" for key in GIVEN.split() if run[key]]
        command = [flopcast, "plan", shape.name, "--gpu", run["gpu"], *pins, "--top=1", "--json"]
        done = subprocess.run(command, check=True, capture_output=True)
    best: dict[str, Any] = json.loads(done.stdout)["plans"][0]
    return best


def rate(run: dict[str, str]) -> float:
    """Tokens a second on each GPU."""
    tokens = int(run["global_batch"]) * int(run["seq_len"])
    return tokens / float(run["step_time_s"]) / int(run["gpus"])


def main(flopcast: str) -> None:
    table = csv.DictReader(RUNS.read_text().splitlines())
    runs = [r for r in table if r["step_time_s"] and not r["lora_rank"] and r["flagged"] == "0"]
    newest: dict[tuple[str, str], dict[str, str]] = {}
    for run in runs:
        if run["source"] == "bridge-2026":
            newest.setdefault((run["model"], run["gpu"]), run)
    print(f"{'':38}tp/pp/cp/ep{'':14}step over the recipe's, as measured")
    print(f"{'':38}recipe       winner      winner  fastest published run")
    for (model, gpu), run in newest.items():
        best = winner(flopcast, run)
        ratio = best["step_time_s"] / float(run["step_time_s"])
        alike = ("model", "layers", "gpu", "seq_len")
        fastest = max((r for r in runs if all(r[key] == run[key] for key in alike)), key=rate)
        print(
            f"{model:18}{gpu:20}{mesh(run):13}{mesh(best['layout']):12}{ratio:<8.2f}"
            f"{rate(run) / rate(fastest):.2f} {fastest['id']}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
