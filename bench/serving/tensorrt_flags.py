"""Seeks each flag, option and named value of TensorRT-LLM's commands in its sources.

They are parsed and never imported, since the package does not load without a GPU.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def known_words(package: Path) -> set[str]:
    """Every string, and every name of a field."""
    words: set[str] = set()
    for file in ("commands/serve.py", "llmapi/llm_args.py"):
        for node in ast.walk(ast.parse((package / file).read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.add(node.value)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                words.add(node.target.id)
    return words


def used_words(job: dict[str, Any]) -> Iterator[str]:
    yield from (word for word in job["argv"] if word.startswith("--"))
    for file in job["files"]:
        for line in file["text"].splitlines():
            key, _, value = (part.strip(' "') for part in line.partition(":"))
            yield key
            if value[:1].isalpha() and value not in ("true", "false", "DRAFT"):
                yield value


def check(package: Path, jobs: list[dict[str, Any]]) -> bool:
    unknown = sorted({word for job in jobs for word in used_words(job)} - known_words(package))
    print(f"tensorrt-llm: {len(jobs)} commands; unknown: {', '.join(unknown) or 'nothing'}")
    return not unknown
