import json
import os
import re
import subprocess
from pathlib import Path

import flopcast
import pytest
import torch
import transformers
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::flopcast.FlopcastWarning")


def on_meta(name, **changes):
    keys = json.loads((ROOT / f"data/models/{name}.json").read_text()) | changes
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(**keys)
        return transformers.AutoModelForCausalLM.from_config(config)


def text(micro_batch, seq_len):
    ids = torch.full((micro_batch, seq_len), 5)
    return {"input_ids": ids, "labels": ids, "attention_mask": torch.ones_like(ids)}


def mlp(width=256, layers=3):
    return nn.Sequential(
        *(nn.Sequential(nn.Linear(width, width, bias=False), nn.GELU()) for _ in range(layers))
    )


@pytest.mark.parametrize("name", ["llama-3.2-1b", "olmoe-1b-7b", "pythia-6.9b"])
def test_a_trace_costs_what_the_family_does(name):
    traced = flopcast.trace(on_meta(name), text(2, 2048))
    shape = {"seq_len": 2048, "micro_batch": 2}
    ours, theirs = flopcast.inspect(traced), flopcast.inspect(name, **shape)
    for key in ("parameters", "active_parameters", "forward_flops"):
        assert ours[key] == pytest.approx(theirs[key], rel=1e-9), key
    assert len(traced["blocks"]) == 3
    sharded = {"gpus": 8, "framework": "fsdp", "model_code": "transformers", "zero_stage": 3}
    for layout in ({"gpus": 1}, {"gpus": 1, "recompute": "full"}, sharded):
        ours, theirs = (
            flopcast.predict(model, gpu="h100", global_batch=64, **shape, **layout)
            for model in (traced, name)
        )
        assert ours["step_time_s"] == pytest.approx(theirs["step_time_s"], rel=0.05)
        assert ours["peak_memory_gib"] == pytest.approx(theirs["peak_memory_gib"], rel=0.03)


@pytest.mark.parametrize("micro_batch", [4, 8])
def test_the_peak_is_that_of_a_real_run(micro_batch):
    """fms-acceleration-001 and -003, whose peak is in foreach AdamW's update."""
    model = on_meta("mistral-7b", sliding_window=None).bfloat16()
    model.activation_checkpointing_enable({"use_reentrant": False})
    peak = flopcast.trace(model, text(micro_batch, 4096)).peak(foreach=True)
    assert peak.gib == pytest.approx(67.46, rel=0.01)


def test_flops_are_those_that_pytorch_counts():
    encoder = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
    stem = nn.Sequential(nn.Conv2d(3, 64, 4, 4), nn.ConvTranspose2d(64, 64, 2, 2), nn.Flatten(2))
    model = nn.Sequential(stem, nn.TransformerEncoder(encoder, 2))
    images = torch.randn(3, 3, 16, 16)
    with (
        FlopCounterMode(display=False) as counter,
        nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH),
    ):
        model(images)
    assert (
        flopcast.inspect(flopcast.trace(model, images))["forward_flops"]
        == counter.get_total_flops()
    )


def test_a_layer_saves_its_two_inputs_and_under_autocast_its_weight():
    block = flopcast.trace(mlp(), torch.randn(512, 256))["blocks"][2]
    saved = {each["numerics"]: each["saved_bytes"] for each in block["recordings"]}
    assert saved == {"pure": 2 * 512 * 256 * 2, "autocast": (2 * 512 + 256) * 256 * 2}


def test_a_branch_goes_by_the_batchs_values():
    class Padded(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Linear(8, 8, bias=False)])

        def forward(self, x, mask):
            return self.layers[0](x[mask] if not mask.all() else x)

    for kept in (4, 3):
        traced = flopcast.trace(Padded(), (torch.randn(4, 8), torch.arange(4) < kept))
        assert flopcast.inspect(traced)["forward_flops"] == 2 * kept * 8 * 8
        assert not any("zeros" in doubt for doubt in traced["doubts"])


def test_experts_in_a_loop_get_even_shares():
    class Looped(nn.Module):
        def __init__(self):
            super().__init__()
            self.router = nn.Linear(8, 4, bias=False)
            self.experts = nn.Parameter(torch.randn(4, 8, 16))

        def forward(self, x):
            chosen = self.router(x).topk(2).indices
            return sum((x[(chosen == i).any(1)] @ self.experts[i]).sum() for i in range(4))

    traced = flopcast.trace(nn.Sequential(Looped()), torch.randn(12, 8))
    gemms = traced["blocks"][1]["recordings"][0]["forward"]["gemms"]
    assert [(each["m"], each["calls"]) for each in gemms] == [(12, 1), (6, 4)]


def test_the_model_and_the_random_numbers_are_left_alone():
    model = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout()).eval()
    batch = torch.randn(4, 8)
    before = {key: value.clone() for key, value in model.state_dict().items()}
    random = torch.get_rng_state()
    flopcast.trace(model, batch)
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())
    assert not model.training and all(each.grad is None for each in model.parameters())


def test_an_operator_of_unknown_cost_is_named():
    traced = flopcast.trace(
        mlp(), torch.randn(4, 256), loss=lambda y: torch.fft.rfft(y.float()).abs().sum()
    )
    with pytest.warns(flopcast.FlopcastWarning, match="aten._fft_r2c"):
        flopcast.inspect(traced)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"micro_batch": 16}, "micro_batch 16 was not traced; use 4 or 8"),
        ({"seq_len": 64}, "trace a batch of that length"),
        ({"tp": 2}, "tp changes the model's own code"),
        ({"lora_rank": 8}, "lora_rank changes the model's own code"),
        ({"precision": "fp8"}, "fp8 was not traced"),
        ({"framework": "megatron"}, "runs only models of its own"),
    ],
)
def test_what_was_not_traced_is_refused(keys, said):
    traced = flopcast.trace(mlp(), torch.randn(4, 256), micro_batches=[4, 8])
    with pytest.raises(flopcast.InputError, match=said):
        flopcast.predict(traced, gpu="h100", gpus=2, global_batch=64, **keys)


def test_a_plan_chooses_among_the_traced_sizes_also_from_a_file(tmp_path):
    traced = flopcast.trace(mlp(), torch.randn(4, 256), micro_batches=[2, 8])
    plan = flopcast.plan(traced, gpu="h100", gpus=2, global_batch=64)["plans"][0]
    assert plan["layout"]["micro_batch"] == 8
    traced.save(tmp_path / "mlp.json")
    flags = ["--gpu", "h100", "--gpus", "2", "--global-batch", "64", "--json"]
    printed = subprocess.check_output(
        [os.environ["FLOPCAST"], "plan", tmp_path / "mlp.json", *flags]
    )
    assert json.loads(printed)["plans"][0]["step_time_s"] == plan["step_time_s"]
    with pytest.raises(flopcast.InputError, match="only inspect, predict and plan"):
        flopcast.inference(traced)


def test_a_model_that_fails_is_bad_input():
    with pytest.raises(flopcast.InputError, match="check that it takes this batch"):
        flopcast.trace(mlp(), torch.randn(4, 100))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tracing.md").read_text(), re.S)
    names = {}
    exec("".join(examples), names)
    # ViT-B/16 takes 17.6 G multiply-adds an image (Dosovitskiy et al.).
    vit = flopcast.inspect("vit.json", micro_batch=64)
    assert vit["profiler_macs"] / 64 == pytest.approx(17.6e9, rel=0.005)
    assert vit["parameters"] == sum(each.numel() for each in names["vit"].parameters())


def test_a_loss_may_hold_its_targets():
    labels, noise = torch.zeros(4, dtype=torch.long), torch.randn(4, 256)
    for loss in (lambda y: F.cross_entropy(y, labels), lambda y: F.mse_loss(y, noise)):
        assert flopcast.trace(mlp(), noise, loss=loss)["doubts"] == []
    assert "returns no loss" in flopcast.trace(mlp(), noise)["doubts"][0]


def test_layers_that_are_alike_make_one_block():
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    traced = flopcast.trace(nn.TransformerEncoder(layer, 12), torch.randn(2, 16, 64))
    assert len(set(traced["layers"][1:-1])) == 1


def test_a_model_with_images_has_its_familys_parameters():
    keys = json.loads((ROOT / "data/models/qwen3-vl-8b.json").read_text())
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(**keys)
        model = transformers.AutoModelForImageTextToText.from_config(config)
    batch = text(1, 512)
    batch["input_ids"][0, 10:206] = config.image_token_id
    batch["mm_token_type_ids"] = (batch["input_ids"] == config.image_token_id).int()
    batch |= {"pixel_values": torch.randn(784, 1536), "image_grid_thw": torch.tensor([[1, 28, 28]])}
    traced = flopcast.inspect(flopcast.trace(model, batch))
    family = flopcast.inspect("qwen3-vl-8b", seq_len=512, images=1, image_size=448)
    assert traced["parameters"] == family["parameters"]
    assert traced["forward_flops"] == pytest.approx(family["forward_flops"], rel=1e-3)
