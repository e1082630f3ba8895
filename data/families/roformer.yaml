extends: _narrow_bert
terms:
  classes: 2 if 'Question' in task else num_labels ?? len(id2label) ?? 2
traits:
  positions: "'rotary'"
  pooler: "'Sequence' in task or ('MultipleChoice' in task and summary_use_proj)"
input_parts:
  # The sines and cosines are frozen, but held as parameters.
  positions: {table: [max_position_embeddings, hidden_size // num_attention_heads], if: true}
defaults: {vocab_size: 50000, max_position_embeddings: 1536}
