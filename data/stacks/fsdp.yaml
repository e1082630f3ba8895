# The command that flopcast prints for FSDP, which is a library: its comment says the rest.
extends: _training
rank: 99
when: "'torchrun' in program and 'TRAINING_SCRIPT' in program"
keys:
  framework: "'fsdp'"
