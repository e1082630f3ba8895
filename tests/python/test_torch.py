"""With PyTorch and transformers."""

import copy

import flopcast
import pytest
import torch
import transformers

SMALL = {
    "vocab_size": 128,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.1,
}


def small(family, **more):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SMALL, **more)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def tokens():
    return torch.randint(128, (2, 16), generator=torch.Generator().manual_seed(1))


def test_a_config_is_a_model():
    model = small("llama")
    assert flopcast.inspect(model.config)["parameters"] == model.num_parameters()


def test_tensors_are_used_where_they_lie():
    x, weights = torch.randn(5, 32), torch.nn.Linear(32, 8, dtype=torch.bfloat16).weight
    out = torch.empty(5, 8)
    flopcast.sparse.multiply(x, weights, out=out)
    torch.testing.assert_close(out, x @ weights.float().T, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["mixtral", "qwen3_moe", "qwen2_moe", "olmoe"])
def test_swapped_experts_give_the_same_logits(family):
    model = small(family, moe_intermediate_size=32, num_experts=8, num_experts_per_tok=2)
    expected = model(tokens()).logits
    logits = flopcast.moe.swap_experts(model)(tokens()).logits
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
    with pytest.raises(RuntimeError, match="for inference"):
        logits.sum().backward()


def test_swapped_experts_of_switch_give_the_same_states():
    config = transformers.SwitchTransformersConfig(
        vocab_size=128, d_model=32, d_ff=48, num_layers=2, num_sparse_encoder_layers=1, num_heads=2
    )
    model = transformers.SwitchTransformersEncoderModel(config).eval()
    expected = model(tokens()).last_hidden_state
    states = flopcast.moe.swap_experts(model)(tokens()).last_hidden_state
    torch.testing.assert_close(states, expected, atol=1e-4, rtol=1e-4)


def test_swapped_experts_follow_a_change_of_type_and_a_copy():
    plain = small("mixtral").half()
    model = copy.deepcopy(flopcast.moe.swap_experts(small("mixtral"))).half()
    torch.testing.assert_close(model(tokens()).logits, plain(tokens()).logits, atol=0.02, rtol=0)


@pytest.mark.parametrize("precision", [None, "int8"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_swapped_experts_follow_a_loaded_state(precision, mode):
    with mode():
        model, other = small("mixtral"), small("mixtral")
        for name, weight in other.named_parameters():
            weight.mul_(-2 if ".experts." in name else 1)
        flopcast.moe.swap_experts(model, precision=precision).load_state_dict(other.state_dict())
        flopcast.moe.swap_experts(other, precision=precision)
        torch.testing.assert_close(model(tokens()).logits, other(tokens()).logits)


def test_a_layer_that_does_more_than_its_experts_is_refused():
    model = small("mixtral")
    experts = model.model.layers[1].mlp.experts

    class Normed(type(experts)):
        def forward(self, *inputs):
            return torch.nn.functional.rms_norm(super().forward(*inputs), [64])

    experts.__class__ = Normed
    with pytest.raises(flopcast.InputError, match=r"layers\.1\.mlp\.experts computes more"):
        flopcast.moe.swap_experts(model)
    assert "forward" not in vars(model.model.layers[0].mlp.experts)


@pytest.mark.parametrize(("family", "message"), [("llama", "no expert"), ("gpt_oss", "biases")])
def test_a_model_that_cannot_be_swapped_is_refused(family, message):
    with pytest.raises(flopcast.InputError, match=message):
        flopcast.moe.swap_experts(small(family))


class Named(torch.nn.Linear):
    def forward(self, x):
        return {"name": "any", "logits": super().forward(x)}


def test_a_profile_takes_any_output_and_counts_an_lstm():
    linear = flopcast.profile(Named(4, 5), torch.ones(3, 4), repeats=1)
    assert linear["modules"][0]["forward_flops"] == 2 * 3 * 4 * 5
    # Six tokens, and four gates that each read the input and the state.
    lstm = flopcast.profile(torch.nn.LSTM(4, 5), torch.ones(3, 2, 4), repeats=1)
    assert lstm["modules"][0]["forward_flops"] == 2 * 6 * 4 * 5 * (4 + 5)
    with pytest.raises(flopcast.InputError, match="no parameter to train"):
        flopcast.profile(Named(4, 5).requires_grad_(False), torch.ones(3, 4))


def test_a_model_stands_for_its_config():
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1, n_embd=12))
    assert flopcast.inspect(model)["parameters"] == model.num_parameters()
