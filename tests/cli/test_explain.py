"""`explain`, from files to its answer."""

import gzip
import json
import re
from pathlib import Path

import pytest
from asking import answer, refusal, run

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples/results"
LOGS = ROOT.parent / "shared/samples/logs"
CLUSTER = "--gpu h100 --gpus-per-node 8 --internode-gbit-per-node 3200"
JOB = "--seq-len 4096 --global-batch 16 --framework torchtitan --zero-stage 3"
needs_samples = pytest.mark.skipif(not LOGS.exists(), reason="the outside samples are absent")


def causes(found):
    return [suspect["cause"] for suspect in found["suspects"]]


def write_log(name, seconds, timers=None):
    """The example's job at this step time. A timer is the ranks' least and most, in seconds."""
    lines = "\n(min, max) time across ranks (ms):" + "".join(
        f"\nnode1:     {timer + ' ':.<48}: ({1e3 * least:.2f}, {1e3 * most:.2f})"
        for timer, (least, most) in (timers or {}).items()
    )
    text = re.sub(
        r"\(ms\): [\d.]+(.*)",
        lambda step: f"(ms): {1e3 * seconds:.1f}{step[1]}{lines}",
        (EXAMPLES / "train.log").read_text(),
    )
    Path(name).write_text(text)


@pytest.fixture
def step(here):
    return answer(f"explain {EXAMPLES}/train.log {CLUSTER}")["predicted_s"]


def test_one_number_gives_a_verdict_and_does_not_tell_suspects_apart(step):
    for factor, verdict in {0.5: "fast", 1.02: "as_expected", 1.8: "slow"}.items():
        write_log("run.log", factor * step)
        found = answer(f"explain run.log {CLUSTER}")
        assert (found["verdict"], bool(found["suspects"])) == (verdict, verdict == "slow")
    assert "One number cannot tell these apart" in run(f"explain run.log {CLUSTER}").stdout


def test_the_network_that_a_suspect_needs_gives_the_measured_time(step):
    slower = f"explain {EXAMPLES}/train.log {CLUSTER.replace('3200', '300')}"
    write_log("run.log", answer(slower)["predicted_s"])
    found = answer(f"explain run.log {CLUSTER}")
    needs = " ".join(found["suspects"][causes(found).index("network")]["needs"])
    assert int(re.search(r"(\d+) Gbit/s", needs)[1]) == pytest.approx(300, rel=0.03)


def test_timers_tell_a_slow_rank_from_the_data_loader_in_a_log_and_in_its_record(step):
    forward, backward = 0.31 * step, 0.62 * step
    slow_rank = {
        "forward-compute": (forward, 1.6 * forward),
        "backward-compute": (backward, 1.6 * backward),
        "batch-generator": (0.001, 0.002),
    }
    loader = {
        "forward-compute": (forward + 0.56 * step,) * 2,
        "backward-compute": (backward, backward),
        "batch-generator": (0.56 * step,) * 2,
    }
    for record, (cause, timers) in enumerate(
        {"slow_rank": slow_rank, "data_loader": loader}.items()
    ):
        write_log("run.log", 1.56 * step, timers)
        found = answer(f"explain run.log {CLUSTER}")
        assert causes(found)[0] == cause
        answer(f"results import run.log {CLUSTER} --store {record}.db")
        assert answer(f"explain 1 --store {record}.db")["suspects"] == found["suspects"]
    assert found["measured_parts_s"]["forward"] == pytest.approx(forward, rel=1e-3)


def test_a_log_that_was_stored_without_its_timers_is_still_known(here):
    write_log("old.log", 4)
    write_log("new.log", 4, {"optimizer": (0.1, 0.1)})
    answer("results import old.log")
    assert answer("results import new.log")["added"] == 0


def test_a_trace_is_set_beside_the_job_that_flags_describe(here):
    healthy = answer(f"predict llama-3-8b --gpu h100 --gpus 8 {JOB}")
    parts, whole = healthy["time_breakdown_s"], healthy["step_time_s"]
    kernels = {"nvjet_tst": parts["matmul"], "flash_fwd": parts["attention"]}
    kernels |= {"elementwise": parts["pointwise"], "ncclDevKernel": parts["data_parallel"]}
    events = [{"cat": "user_annotation", "name": "ProfilerStep#1", "ts": 0, "dur": 2e6 * whole}]
    events += [
        {"cat": "user_annotation", "name": "enumerate(DataLoader)", "ts": 0, "dur": 1e6 * whole}
    ]
    now = whole
    for name, seconds in kernels.items():
        events.append({"cat": "kernel", "name": name, "ts": 1e6 * now, "dur": 1e6 * seconds})
        now += seconds
    trace = {
        "deviceProperties": [{"name": "NVIDIA H100 80GB HBM3"}],
        "distributedInfo": {"rank": 0, "world_size": 8},
        "traceEvents": events,
    }
    Path("t.json.gz").write_bytes(gzip.compress(json.dumps(trace).encode()))

    alone = answer("explain t.json.gz")
    assert (alone["verdict"], alone["findings"][0]["cause"]) == ("unknown", "data_loader")
    found = answer(f"explain t.json.gz --model llama-3-8b {JOB} --html page.html")
    assert (found["verdict"], causes(found)[0]) == ("slow", "data_loader")
    assert found["predicted_s"] == pytest.approx(whole)
    assert "predicted" in Path("page.html").read_text()
    assert "add --model" in refusal("explain t.json.gz --tp 2")
    assert "--global-batch" in refusal("explain t.json.gz --model llama-3-8b")
    assert "second trace of rank 0" in refusal("explain t.json.gz t.json.gz")


def test_requests_that_wait_while_tokens_come_quickly_point_to_the_batch(here):
    result = json.loads((EXAMPLES / "serve.json").read_text())
    Path("r.json").write_text(json.dumps(result | {"mean_ttft_ms": 6000, "mean_tpot_ms": 7.5}))
    found = answer("explain r.json --gpu h100 --gpus 1")
    assert (found["verdict"], causes(found)[0]) == ("slow", "batch_limit")


def test_what_is_missing_or_unused_is_named():
    assert "add --gpu" in refusal(f"explain {EXAMPLES}/train.log")
    assert "recompte" in refusal(f"explain {EXAMPLES}/train.log {CLUSTER} --set recompte=full")
    assert "no measured time" in refusal(f"explain {EXAMPLES}/before.json")


@needs_samples
def test_the_timers_of_a_published_log_lie_beside_their_predictions():
    found = answer(f"explain {LOGS}/megatron-2021-gpt-18b.log --gpu v100 --gpus-per-node 4")
    assert found["verdict"] == "as_expected"
    for part, logged in {"forward": 0.173, "backward": 0.515, "optimizer": 0.115}.items():
        assert found["measured_parts_s"][part] == pytest.approx(logged, rel=0.01)
        assert found["predicted_parts_s"][part] == pytest.approx(logged, rel=0.35)


@needs_samples
def test_a_test_of_the_network_confirms_or_clears_it():
    line = f"explain {LOGS}/nccl-all-reduce-16xh100.txt {CLUSTER}"
    assert answer(line)["verdict"] == "as_expected"
    assert answer(line.replace("3200", "400"))["verdict"] == "fast"
    assert causes(answer(line.replace("h100 ", "b200 ").replace("3200", "6400"))) == ["network"]
