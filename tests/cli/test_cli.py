"""The program as a shell sees it: exit status, streams and files."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("FLOPCAST", str(ROOT / "build/flopcast"))
JOB = "llama-3-8b --gpu h100 --gpus 8"


def run(line, cwd=None):
    return subprocess.run([PROGRAM, *shlex.split(line)], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize(
    "command", ["plan", "predict", "inspect", "validate", "calibrate", "machine", "moe predict"]
)
def test_help_has_an_example(command):
    done = run(f"{command} --help")
    assert done.returncode == 0
    assert f"Example:\n  flopcast {command}" in done.stdout


def test_json_is_alone_on_standard_output():
    done = run(f"predict {JOB} --seq-len 16384 --json")
    assert done.returncode == 0
    assert "warning: a length of 16384" in done.stderr
    answer = json.loads(done.stdout)
    assert answer["fits"] is False
    assert answer["step_time_low_s"] < answer["step_time_s"] < answer["step_time_high_s"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a command"),
        ("paln", "did you mean plan?"),
        ("machine lsit", "did you mean list?"),
        ("plan llama-3-8b --gpus 8", "--gpu is missing"),
        ("plan llama-3-8b --gpu h100", "--gpus is missing"),
        (f"plan {JOB} --micro-bach 2", "did you mean --micro-batch?"),
        (f"plan {JOB} --tp 2 --set tp=4", "given twice"),
        (f"plan {JOB} --set complie=1", "did you mean compile?"),
        (f"plan {JOB} --global-batch 64:8", "runs backwards"),
        (f"plan {JOB} --tokens lots", "not a number"),
        (f"predict {JOB} --html /no/such/folder/page.html", "cannot be written"),
        ("predict --runs missing.csv", "missing.csv: cannot be read"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(line, message):
    done = run(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr


def test_a_plan_is_a_layout_file(tmp_path):
    planned = run(f"plan {JOB} --json").stdout
    (tmp_path / "plan.json").write_text(planned)
    again = json.loads(
        run("predict llama-3-8b --gpu h100 --layout plan.json --json", tmp_path).stdout
    )
    assert again["step_time_s"] == pytest.approx(json.loads(planned)["plans"][0]["step_time_s"])


def documented_commands():
    """Those of the planner's pages, but for the whole validation, which has a test of its own."""
    pages = ["README.md", *(f"docs/{name}.md" for name in ("planning", "machines", "accuracy"))]
    text = "\n".join((ROOT / page).read_text() for page in pages).replace("\\\n", " ")
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    lines = re.findall(r"^(?:build/)?flopcast (.*?)(?: +#.*)?$", shell, re.MULTILINE)
    return [
        line
        for line in lines
        if not re.fullmatch(r"validate( --html \S+)?|moe (run|bench).*|.*host.yaml.*", line)
    ]


def test_the_documented_commands_work(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = documented_commands()
    assert len(commands) > 8
    for line in commands:
        arguments, _, target = line.partition(" > ")
        done = run(arguments, tmp_path)
        assert done.returncode == 0, f"{line}: {done.stderr}"
        if target:
            (tmp_path / target).write_text(done.stdout)
