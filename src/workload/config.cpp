#include "workload/config.h"

#include "base/text.h"
#include "workload/shape.h"

namespace flopcast {

Transformer read_config(const Fields& config, std::string name, std::vector<std::string>&) {
  const std::string family = config.text("model_type");
  Value shape;
  if (family == "gpt2") {
    shape = Value::Map{{"layers", config.raw("n_layer")},
                       {"hidden", config.raw("n_embd")},
                       {"ffn_hidden", 4 * config.integer("n_embd", {1, 1 << 18})},
                       {"heads", config.raw("n_head")},
                       {"seq_len", config.raw("n_positions")},
                       {"gated_mlp", false},
                       {"dropout", true},
                       {"tied_embeddings", true}};
  } else if (family == "llama" || family == "mixtral") {
    shape = Value::Map{{"layers", config.raw("num_hidden_layers")},
                       {"hidden", config.raw("hidden_size")},
                       {"ffn_hidden", config.raw("intermediate_size")},
                       {"heads", config.raw("num_attention_heads")},
                       {"kv_heads", config.raw("num_key_value_heads")},
                       {"head_dim", config.raw("head_dim")},
                       {"seq_len", config.raw("max_position_embeddings")},
                       {"experts", config.raw("num_local_experts")},
                       {"top_k", config.raw("num_experts_per_tok")},
                       {"dropout", false},
                       {"tied_embeddings", config.raw("tie_word_embeddings")}};
  } else {
    config.fail("model_type", in_quotes(family) + " is unknown; describe the model by its shape");
  }
  shape.set("vocab", config.raw("vocab_size"));
  Transformer model = read_shape(Fields(shape, config.origin()), std::move(name));
  model.family = family;
  return model;
}

}  // namespace flopcast
