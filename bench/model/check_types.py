"""Prints the share of transformers' causal and image-text types that flopcast counts exactly.

    python bench/model/check_types.py                # all types; needs torch and transformers
    python bench/model/check_types.py lfm2 gemma4    # these, with each config that differs
    python bench/model/check_types.py --record       # rewrites tests/core/model/types.jsonl

What transformers says is kept under --cache, so a second run takes seconds and needs neither.
It fails if any config is accepted with a wrong count or a wrong kind of layer.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Config = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
VARIATIONS = 5
RECORDED_CASES = 3
# The first pattern that a kind of transformers' matches, and one that flopcast's name must match.
KINDS = [
    ("hybrid_sliding", "sliding"),
    ("hybrid", "(mamba|linear).*attention|^(expert_)?layer"),
    ("linear|mamba|conv|recurrent", "linear|mamba|convolution"),
    ("sparse|compressed|indexed", "sparse|compressed"),
    ("sliding|chunked|window", "sliding"),
    ("^(mlp|moe)$", "mlp"),
    ("", "^(?!.*(sliding|linear|mamba|convolution|mlp))"),
]


def references(types: list[str], cache: Path) -> dict[str, list[Config]]:
    cache.mkdir(parents=True, exist_ok=True)
    index = cache / "types.txt"
    if not index.exists():
        import transformers_types

        index.write_text("\n".join(sorted(transformers_types.CLASSES)))
    found = {}
    for model_type in types or index.read_text().split():
        file = cache / f"{model_type}.json"
        if not file.exists():
            import transformers_types

            file.write_text(json.dumps(transformers_types.records(model_type, VARIATIONS)))
        found[model_type] = json.loads(file.read_text())
    return found


def wrong_kinds(kinds: list[str], layers: list[str]) -> list[str]:
    if len(kinds) != len(layers):  # One of them counts two sublayers as a layer.
        return []
    return [
        f"layer {position} is {kind}, not {layer}"
        for position, (kind, layer) in enumerate(zip(kinds, layers, strict=True))
        if not re.search(next(ours for theirs, ours in KINDS if re.search(theirs, kind)), layer)
    ]


def verdict(flopcast: str, record: Config) -> tuple[str, str]:
    """One of exact, text only (its tower is unknown), refused and wrong; and the reason."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(record["config"], file)
        file.flush()
        command = [flopcast, "inspect", file.name, "--json", "--depth", "0"]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        return "refused" if ran.returncode == 2 else "wrong", ran.stderr.strip()
    answer = json.loads(ran.stdout)
    if "images" in answer:  # A model that attends to images always has one.
        answer["parameters"] -= answer["vision_parameters"]
    faults = [
        f"{key}: {answer[key]}, not {record[key]} ({answer[key] - record[key]:+})"
        for key in ("parameters", "vision_parameters")
        if answer.get(key, record[key]) != record[key]
    ]
    faults += wrong_kinds(record["kinds"], answer["layers"])[:1]
    if faults:
        return "wrong", "; ".join(faults)
    lacks_tower = record["vision_parameters"] and "vision_parameters" not in answer
    return "text only" if lacks_tower else "exact", ""


def recorded(record: Config, outcome: str) -> str:
    keys = ["config", "parameters"]
    keys += ["vision_parameters"] * (outcome == "exact" and record["vision_parameters"] > 0)
    return json.dumps({key: record[key] for key in keys}, separators=(",", ":")) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*")
    parser.add_argument("--flopcast", default=str(ROOT / "build/flopcast"))
    parser.add_argument("--cache", type=Path, default=ROOT / "build/types")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()

    groups = defaultdict(list)
    lines = []
    for model_type, records in references(arguments.types, arguments.cache).items():
        verdicts = [verdict(arguments.flopcast, record) for record in records]
        outcomes = [outcome for outcome, _ in verdicts]
        has_default = bool(records) and records[0]["case"] == "saved"
        first = outcomes[0] if has_default else "not built from its defaults"
        groups["wrong" if "wrong" in outcomes else first].append(model_type)
        accepted = []
        for record, (outcome, reason) in zip(records, verdicts, strict=True):
            if reason and (arguments.types or outcome == "wrong"):
                shown = json.dumps(record["config"]) if record["case"] == "varied" else ""
                print(f"{model_type}, {record['case']}: {outcome}: {reason}\n  {shown}".strip())
            if not reason and record["case"] != "saved":
                accepted.append(recorded(record, outcome))
        lines += accepted[:RECORDED_CASES]
    for outcome, types in sorted(groups.items()):
        print(f"{outcome}, {len(types)}: {' '.join(types)}")
    exact, total = len(groups["exact"]) + len(groups["text only"]), sum(map(len, groups.values()))
    print(f"The language model is exact in {exact} of {total} types: {exact / total:.0%}.")
    if arguments.record:
        (ROOT / "tests/core/model/types.jsonl").write_text("".join(lines))
    sys.exit(1 if groups["wrong"] else 0)


if __name__ == "__main__":
    main()
