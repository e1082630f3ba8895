extends: bert
input_parts:
  task_types: {table: [task_type_vocab_size, hidden_size], if: use_task_id}
defaults: {task_type_vocab_size: 3}
