"""A project outside the checkout builds against what `cmake --install` leaves."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FLOPCAST", ROOT / "build/flopcast")).parent


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_installed_library_answers_as_the_installed_program(tmp_path):
    prefix, project, build = tmp_path / "prefix", tmp_path / "project", tmp_path / "build"
    shutil.copytree(ROOT / "examples/library", project)
    output("cmake", "--install", BUILD, "--prefix", prefix)
    output("cmake", "-S", project, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build)

    line = "plan llama-3-70b --gpu h100 --gpus 512 --json"
    best = json.loads(output(prefix / "bin/flopcast", *line.split()))["plans"][0]
    expected = f"tp {best['layout']['tp']}, pp {best['layout']['pp']}: {best['step_time_s']:g} s"
    assert expected in output(build / "best_layout")

    refused = subprocess.run([build / "best_layout", "lama-3-70b"], capture_output=True, text=True)
    assert refused.returncode == 2
    assert "llama-3-70b" in refused.stderr
