"""Checks the rules for includes under src/, which docs/developing.md explains."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
# What a tool may include beside the core and itself.
LINKS = {
    "chip": ("training/", "serving/"),
    "rl": ("training/", "serving/"),
    "records": ("training/frameworks/", "serving/engines/"),
    "explain": ("training/", "serving/", "records/"),
    "app": ("",),
}
# The folders that a folder of this name may not include, in any tool.
SHUNNED = {"engine": {"cost", "perf"}, "cost": {"io", "render"}}
FRAMEWORKS = re.compile(r"megatron|deepspeed|torchtitan|nanotron|vllm|sglang|\.family\b", re.I)


def faults(path: Path) -> Iterator[str]:
    tool, folder = path.relative_to(SOURCE).parts[:2]
    text = path.read_text()
    allowed = ("flopcast/", "core/", f"{tool}/", *LINKS.get(tool, ()))
    for header in re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE):
        if not header.startswith(allowed) or header.split("/")[1] in SHUNNED.get(folder, ()):
            yield f"may not include {header}"
    # The table of keys also holds their help.
    prose = r'//.*|"[^"]*"' if path.suffix == ".def" else r"//.*"
    if folder == "cost" and (named := FRAMEWORKS.search(re.sub(prose, "", text))):
        yield f"knows {named[0]} by name; give the mechanism a name of its own"


if __name__ == "__main__":
    found = (f"{path}: {fault}" for path in sorted(SOURCE.rglob("*.*")) for fault in faults(path))
    sys.exit("\n".join(found) or None)
