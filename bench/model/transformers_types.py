"""What transformers makes of each of its causal and image-text types, on the meta device."""

import copy
import json
import random
import re
import warnings
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

Config = dict[str, Any]

CLASSES = {
    **modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    **modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    # Their classes for text alone leave the rest of the checkpoint out.
    "qwen2_5_omni": "Qwen2_5OmniForConditionalGeneration",
    "qwen3_omni_moe": "Qwen3OmniMoeForConditionalGeneration",
}
SOUND = re.compile("audio|speech|talker|token2wav|code2wav")
SIGHT = re.compile("vision|visual|image|vqmodel|multi_modal")
DEPTHS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "depth", "decoder_layers")
# These change no weight, or make a model that cannot run.
LEFT_ALONE = re.compile("token|_ids?$|^_|^output_|return_dict|use_cache|chunk_size_feed|is_encoder")

warnings.simplefilter("ignore")
transformers.logging.set_verbosity(transformers.logging.CRITICAL)


def parsed(config: Config) -> Any:
    keys = copy.deepcopy(config)
    return transformers.AutoConfig.for_model(keys.pop("model_type"), **keys)


def build(config: Config) -> Any:
    with torch.device("meta"):
        return getattr(transformers, CLASSES[config["model_type"]])._from_config(parsed(config))


def kinds_of_layer(text: Any) -> list[str]:
    kinds = list(getattr(text, "layer_types", None) or [])
    has_window = getattr(text, "sliding_window", 0) or getattr(text, "attention_chunk_size", 0)
    return [kind if has_window else kind.replace("sliding", "full") for kind in kinds]


def facts(config: Config) -> Config:
    """The parameters of the language model and of what serves images, and the kinds of layer."""
    model = build(config)
    speaker = getattr(model, "thinker", model)
    decoder = next(
        (module for name, module in speaker.named_modules() if name.endswith("language_model")),
        speaker.get_decoder(),
    )
    in_decoder = {id(weight) for weight in decoder.parameters()}
    has_images = config["model_type"] in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    found = {"parameters": 0, "vision_parameters": 0}
    for name, weight in model.named_parameters():
        if SOUND.search(name):
            continue
        is_text = not (has_images or speaker is not model) or id(weight) in in_decoder
        is_text = (is_text and not SIGHT.search(name)) or "lm_head" in name
        found["parameters" if is_text else "vision_parameters"] += weight.numel()
    return found | {"kinds": kinds_of_layer(speaker.config.get_text_config(decoder=True))}


def changes(keys: Config, rng: random.Random, path: tuple[str, ...] = ()) -> list[Any]:
    """Paths with new values: fewer layers first, and then flags and sizes."""
    found: list[Any] = []
    for key, value in keys.items():
        if isinstance(value, dict) and "model_type" in value:
            found.append(((*path, key), {"model_type": value["model_type"]}))
            found += changes(value, rng, (*path, key))
        elif key in DEPTHS and isinstance(value, int):
            found.append(((*path, key), rng.randint(4, 9)))
        elif LEFT_ALONE.search(key):
            continue
        elif isinstance(value, bool) and rng.random() < 0.4:
            found.append(((*path, key), not value))
        elif type(value) is int and rng.random() < 0.4:
            found.append(((*path, key), value * rng.choice([2, 2, 4]) or rng.choice([2, 64])))
    return found


def with_change(config: Config, path: tuple[str, ...], value: Any) -> Config:
    inner = value if len(path) == 1 else with_change(config.get(path[0], {}), path[1:], value)
    return config | {path[0]: inner}


def varied(bare: Config, written: Config, rng: random.Random) -> Config:
    config = bare
    for path, value in changes(written, rng):
        try:
            parsed(tried := with_change(config, path, value))
        except Exception:  # Each config class has errors of its own.
            continue
        config = tried
    return config


def records(model_type: str, variations: int) -> list[Config]:
    """The config as transformers saves it, the bare name, and seeded variations that build."""
    bare: Config = {"model_type": model_type, "architectures": [CLASSES[model_type]]}
    try:
        written = json.loads(parsed(bare).to_json_string(use_diff=False))
    except Exception:
        return []
    found = []
    try:
        default = facts(bare)
        found = [{"case": "saved", "config": written} | default]
        found.append({"case": "bare", "config": bare} | default)
    except Exception:  # Some types cannot be built from their own defaults.
        pass
    rng = random.Random(model_type)
    wanted = len(found) + variations
    for _ in range(2 * variations):
        if len(found) == wanted:
            break
        config = varied(bare, written, rng)
        try:
            found.append({"case": "varied", "config": config} | facts(config))
        except Exception:
            continue
    return found
