# What holds for every model that has a language model inside it.
traits:
  text: "'text_config'"
  vision: "'vision_config'"
  tied_embeddings: tie_word_embeddings ?? false
warnings:
  audio_config: {if: audio_config != null, say: is left out; audio is not priced}
  hidden_size:
    if: text_config == null and trait.text == 'text_config' and num_hidden_layers != null
    say: is ignored, as in transformers, like all the language model's keys outside text_config
