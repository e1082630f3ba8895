"""Records what transformers makes of many configs, for tests/core/model/reference_test.cpp.

    python bench/model/check_models.py                 # rewrites tests/core/model/reference.jsonl
    python bench/model/check_models.py --draws 50 --out more.jsonl [CONFIG.json ...]

It covers the catalogue, seeded random configs of the commonest families, and any named files.
FLOPCAST_REFERENCE=more.jsonl makes the test read another record. Needs torch and transformers.
"""

import argparse
import copy
import dataclasses
import json
import random
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
import transformers_types
from torch.utils.flop_counter import FlopCounterMode

Config = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
SEQ_LEN = 24
# Their forward pass is all plain products, which PyTorch's counter sees.
COUNTED_FAMILIES = {"bert", "roberta", "gpt2", "gpt_neox", "opt", "llama", "qwen3", "gemma2", "t5"}
DRAWN_FAMILIES = """bert bloom cohere cohere2 deepseek_v2 deepseek_v3 falcon gemma gemma2 gemma3
    glm4 glm4_moe glm4_moe_lite gpt2 gpt_neox gpt_oss gptj granite granitemoe
    kimi_k2 llama llama4 minimax_m2 ministral ministral3 mistral mixtral mpt olmo2
    olmo3 olmoe opt phi phi3 qwen2 qwen2_5_vl qwen2_moe qwen3 qwen3_5 qwen3_5_moe
    qwen3_moe qwen3_next qwen3_vl qwen3_vl_moe roberta smollm3 starcoder2
    switch_transformers t5 xlm-roberta"""
BERT_HEADS = ["Model", "ForMaskedLM", "ForSequenceClassification", "ForTokenClassification"]
BERT_HEADS += ["ForQuestionAnswering", "ForMultipleChoice"]
# Keys that transformers reads though its config classes do not declare them.
READ_HEAD_DIM = """cohere glm4_moe granite granitemoe olmo2 olmo3 phi3 qwen2 qwen2_moe qwen3_moe
    smollm3 starcoder2"""
UNDECLARED = {
    "bloom": ["n_embed"],
    "cohere2": ["sliding_window_pattern"],
    "falcon": ["n_embed"],
    "gemma3_text": ["sliding_window_pattern"],
    "qwen3_5_moe_text": ["full_attention_interval"],
    "qwen3_5_text": ["full_attention_interval"],
    "qwen3_next": ["full_attention_interval"],
    "switch_transformers": ["encoder_sparse_step", "decoder_sparse_step"],
    **{family: ["head_dim"] for family in READ_HEAD_DIM.split()},
}
FLAGS = """alibi attention_bias bias do_layer_norm_before enable_bias layer_norm_elementwise_affine
    mlp_bias multi_query new_decoder_architecture parallel_attn qk_layernorm qkv_bias router_bias
    tie_word_embeddings use_bias use_qk_norm use_sliding_window _remove_final_layer_norm"""
# Their defaults would not suit the other sizes, or would make the model slow to build.
ALWAYS_GIVEN = """num_hidden_layers n_layer n_layers num_layers hidden_size n_embd d_model
    num_attention_heads n_head n_heads num_heads num_key_value_heads num_kv_heads rotary_dim
    num_experts_per_tok linear_num_key_heads linear_num_value_heads"""


def transformers_config(config: Config) -> Any:
    keys = copy.deepcopy(config)
    family = keys.pop("model_type")
    # Kimi K2 ships DeepSeek-V3's code under its own name.
    return transformers.AutoConfig.for_model(
        "deepseek_v3" if family == "kimi_k2" else family, **keys
    )


def instantiate(config: Config) -> Any:
    """The text model with its head."""
    parsed = transformers_config(config)
    if parsed.model_type in ("bert", "roberta", "xlm-roberta") and parsed.architectures:
        return getattr(transformers, parsed.architectures[0])(parsed)
    if parsed.model_type in ("bert", "roberta", "xlm-roberta"):
        return transformers.AutoModelForMaskedLM.from_config(parsed)  # type: ignore[no-untyped-call]
    auto: Any = transformers.AutoModelForCausalLM
    if parsed.is_encoder_decoder:
        auto = transformers.AutoModelForSeq2SeqLM
    elif "_vl" in parsed.model_type:  # These have no class for text alone.
        auto = transformers.AutoModelForImageTextToText
    else:
        parsed = parsed.get_text_config()
    return auto.from_config(parsed)


def forward_flops(config: Config) -> int:
    """Eager attention multiplies the whole square, as flopcast's profiler_macs counts it."""
    model = instantiate(config).eval()
    model.set_attn_implementation("eager")
    tokens = torch.full((1, SEQ_LEN), 5)
    inputs = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    if "MultipleChoice" in type(model).__name__:
        tokens = tokens[None]
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model(input_ids=tokens, use_cache=False, **inputs)
    by_module = counter.get_flop_counts()
    # The table of rotary angles is a product too, but no part of a step's work.
    angles = sum(sum(ops.values()) for name, ops in by_module.items() if "rotary" in name)
    return int(counter.get_total_flops() - angles)


def facts(config: Config) -> Config:
    with torch.device("meta"):
        model = instantiate(config)
    weights = [weight for name, weight in model.named_parameters() if "visual" not in name]
    found: Config = {"parameters": sum(weight.numel() for weight in weights)}
    text = model.config.get_text_config()
    if not text.is_encoder_decoder:
        # A letter for each layer: full, sliding or linear.
        window = getattr(text, "sliding_window", None) or getattr(text, "attention_chunk_size", 0)
        if not getattr(text, "use_sliding_window", True):
            window = None
        types = getattr(text, "layer_types", None) or ["sliding"] * text.num_hidden_layers
        letters = "".join(kind[0] for kind in types).replace("c", "s")
        found["mixers"] = letters if window else letters.replace("s", "f")
    return found


def choices(rng: random.Random) -> Config:
    """A value for every key that shapes a model of some family."""
    layers, kv_heads = rng.randint(1, 7), rng.choice([1, 2, 4])
    heads = kv_heads * rng.choice([1, 2, 3])
    hidden = heads * rng.choice([8, 16, 24])
    same = {
        "num_hidden_layers n_layer n_layers num_layers": layers,
        "hidden_size n_embd n_embed d_model": hidden,
        "num_attention_heads n_head n_heads num_heads": heads,
        "num_key_value_heads num_kv_heads": kv_heads,
        "num_experts num_local_experts n_routed_experts": rng.randint(4, 9),
        "n_group topk_group": 1,
        "rotary_dim": 4,
    }
    ranges = {
        "intermediate_size intermediate_size_mlp moe_intermediate_size n_inner d_ff ffn_dim "
        "ffn_hidden_size shared_expert_intermediate_size word_embed_proj_dim kv_lora_rank "
        "q_lora_rank v_head_dim qk_nope_head_dim linear_key_head_dim linear_value_head_dim "
        "sliding_window attention_chunk_size relative_attention_num_buckets": (5, 99),
        "vocab_size max_position_embeddings n_positions max_seq_len": (40, 999),
        "num_experts_per_tok n_shared_experts decoder_sparse_step encoder_sparse_step "
        "type_vocab_size full_attention_interval sliding_window_pattern no_rope_layer_interval "
        "interleave_moe_layer_step linear_conv_kernel_dim num_decoder_layers": (1, 4),
        "first_k_dense_replace max_window_layers num_sparse_encoder_layers "
        "num_sparse_decoder_layers": (0, 4),
        "linear_num_key_heads num_ln_in_parallel_attn": (1, 2),
    }
    values: Config = {key: value for keys, value in same.items() for key in keys.split()}
    values |= {key: rng.randint(*span) for keys, span in ranges.items() for key in keys.split()}
    values |= {key: rng.random() < 0.5 for key in FLAGS.split()}
    values |= {key: 8 * rng.randint(1, 5) for key in ("head_dim", "d_kv", "qk_rope_head_dim")}
    values |= {
        key: rng.sample(range(layers), layers // 2) for key in ("mlp_only_layers", "moe_layers")
    }
    values["linear_num_value_heads"] = rng.choice([2, 6])
    values["feed_forward_proj"] = rng.choice(["relu", "gated-gelu"])
    values["no_rope_layers"] = rng.choices([0, 1], k=layers)
    values["mlp_layer_types"] = rng.choices(["dense", "sparse"], k=layers)
    values["layer_types"] = rng.choices(["full_attention", "sliding_attention"], k=layers)
    return values


def draw(family: str, rng: random.Random) -> Config:
    """Small odd sizes. Of the keys that can do without, some are missing, null or renamed."""
    outer = transformers_config({"model_type": family})
    text = outer.get_text_config() if hasattr(outer, "text_config") else outer
    fields = {field.name: field for field in dataclasses.fields(text)}
    values = choices(rng)
    if "linear_num_key_heads" in fields or "attention_chunk_size" in fields:
        kind = "chunked" if "attention_chunk_size" in fields else "linear"
        values["layer_types"] = [name.replace("sliding", kind) for name in values["layer_types"]]
    aliases = {key: alias for alias, key in text.attribute_map.items() if alias in values}

    config: Config = {"model_type": text.model_type if family != "kimi_k2" else family}
    for key in [*fields, *UNDECLARED.get(text.model_type, [])]:
        if key not in values:
            continue
        chance = 1 if key in ALWAYS_GIVEN.split() else rng.random()
        if chance < 0.15 and key in fields and "None" in str(fields[key].type):
            config[key] = None
        elif chance > (0.6 if isinstance(values[key], list) else 0.3):
            renamed = key in aliases and key != "qk_rope_head_dim" and rng.random() < 0.2
            config[aliases[key] if renamed else key] = values[key]
    if getattr(text, "pad_token_id", None) not in (None, 0, 1):
        config["pad_token_id"] = 0
    if "type_vocab_size" in fields:
        heads = BERT_HEADS + (["ForPreTraining", "ForNextSentencePrediction"] * (family == "bert"))
        config["architectures"] = [type(text).__name__.removesuffix("Config") + rng.choice(heads)]
        config["id2label"] = {str(i): f"L{i}" for i in range(rng.randint(2, 3))}
        if "Question" in config["architectures"][0]:
            del config["id2label"]
    if text is outer:
        return config
    tied = {key: config[key] for key in ["tie_word_embeddings"] if key in config}
    return {"model_type": family, "text_config": config, **tied}


def records(draws: int, files: list[Path]) -> Iterator[Config]:
    for path in sorted((ROOT / "data/models").glob("*.json")):
        config = json.loads(path.read_text())
        if config["model_type"].removesuffix("_text") in DRAWN_FAMILIES.split() and (
            "vision_config" not in config
        ):
            yield {"catalogue": path.stem, **facts(config)}
        elif config["model_type"] in transformers_types.CLASSES:
            counts = transformers_types.facts(config)
            del counts["kinds"]
            yield {"catalogue": path.stem, **counts}
    for path in files:
        config = json.loads(path.read_text())
        yield {"config": config, **facts(config)}
    for family in DRAWN_FAMILIES.split():
        rng = random.Random(family)
        # The bare name checks the family's defaults.
        bare: Config = {"model_type": family}
        if family == "deepseek_v2":  # Its default is null, with which no model runs.
            bare["num_experts_per_tok"] = 6
        for config in [bare] + [draw(family, rng) for _ in range(draws)]:
            try:
                record = {"config": config, **facts(config)}
                if family in COUNTED_FAMILIES and record["parameters"] < 1e7:
                    record |= {"seq_len": SEQ_LEN, "flops": forward_flops(config)}
            except (TypeError, ValueError) as error:  # Such as a null that it cannot take.
                print(f"{family}: a config is left out: {error!r:.110}", file=sys.stderr)
                continue
            yield record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="further config.json files")
    parser.add_argument("--draws", type=int, default=6, help="random configs for each family")
    parser.add_argument("--out", type=Path, default=ROOT / "tests/core/model/reference.jsonl")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    lines = [
        json.dumps(record, separators=(",", ":"))
        for record in records(arguments.draws, arguments.files)
    ]
    arguments.out.write_text("\n".join(lines) + "\n")
    print(f"{arguments.out}: {len(lines)} models, by transformers {transformers.__version__}")


if __name__ == "__main__":
    main()
