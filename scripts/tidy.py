"""Runs clang-tidy-19 on all that a build compiles, or on the files under the given paths.

Usage: tidy.py BUILD [PATH ...]
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def clang_flags(command: str) -> list[str]:
    """GCC's command without its files, and without what only GCC understands."""
    words = shlex.split(command)
    for flag in ("-o", "-c"):
        del words[words.index(flag) : words.index(flag) + 2]
    for i in reversed(range(len(words) - 1)):
        if words[i] == "-include" and "cmake_pch" in words[i + 1]:
            del words[i : i + 2]
    return [*words[1:], "-Wno-unknown-warning-option", "-Wno-error"]


def tidy(entry: dict[str, str]) -> str:
    command = ["clang-tidy-19", "--quiet", entry["file"], "--", *clang_flags(entry["command"])]
    done = subprocess.run(command, capture_output=True, text=True, cwd=entry["directory"])
    return done.stdout + done.stderr if done.returncode else ""


def main(build: str, *paths: str) -> int:
    wanted = [Path(path).resolve() for path in paths] or [ROOT]
    entries = {
        entry["file"]: entry
        for entry in json.loads((Path(build) / "compile_commands.json").read_text())
        if (file := Path(entry["file"])).suffix == ".cpp"
        and not file.is_relative_to(Path(build).resolve())
        and any(file.is_relative_to(path) for path in wanted)
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = [report for report in pool.map(tidy, entries.values()) if report]
    print(*reports, f"clang-tidy: {len(reports)} of {len(entries)} files have findings", sep="\n")
    return 1 if reports or not entries else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
