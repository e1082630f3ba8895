"""Writes data/training/kernel-support.yaml from transformers and Liger, which must be installed."""

import re
import textwrap
from importlib.metadata import distribution, version
from pathlib import Path

import transformers
from transformers.models.auto import modeling_auto

OUT = Path(__file__).resolve().parents[2] / "data/training/kernel-support.yaml"


def lacking(ability: str) -> set[str]:
    classes = {
        **modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
        **modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
        **modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    }
    return {
        model_type
        for model_type, name in classes.items()
        if not getattr(getattr(transformers, name, None), ability, True)
    }


def patched_by_liger() -> set[str]:
    """Read from its source, since importing it takes a GPU's libraries."""
    file = distribution("liger-kernel").locate_file("liger_kernel/transformers/monkey_patch.py")
    table = file.read_text().split("MODEL_TYPE_TO_APPLY_LIGER_FN = {")[1].split("}")[0]
    types = set(re.findall(r'"(\w+)":', table))
    return types | ({f"{name}_text" for name in types} & set(transformers.CONFIG_MAPPING))


def main() -> None:
    lines = [
        f"# By model_type, in transformers {version('transformers')} and Liger "
        f"{version('liger-kernel')}.",
        "# bench/model/supported_kernels.py writes this file.",
    ]
    for key, types in (
        ("without_sdpa", lacking("_supports_sdpa")),
        ("without_flash_attention", lacking("_supports_flash_attn")),
        ("with_liger", patched_by_liger()),
    ):
        text = f"{key}: [{', '.join(sorted(types))}]"
        lines += textwrap.wrap(text, 100, subsequent_indent="  ", break_on_hyphens=False)
    OUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
