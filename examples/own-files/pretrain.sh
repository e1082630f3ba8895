#!/bin/bash
# Llama 3 8B in Megatron-LM, set up with more caution than it needs. Try `flopcast plan --from`.
#SBATCH --nodes=4
#SBATCH --gpus-per-node=8

TP=${TP:-4}
SEQ_LEN=8192

MODEL_ARGS=(
    --num-layers 32 --hidden-size 4096 --ffn-hidden-size 14336
    --num-attention-heads 32 --group-query-attention --num-query-groups 8
    --swiglu --normalization RMSNorm --position-embedding-type rope
    --disable-bias-linear --untie-embeddings-and-output-weights
    --attention-dropout 0 --hidden-dropout 0 --vocab-size 128256
)
TRAINING_ARGS=(
    --seq-length $SEQ_LEN --max-position-embeddings $SEQ_LEN
    --micro-batch-size 1 --global-batch-size $((4 * 1024 * 1024 / SEQ_LEN))
    --train-iters 25000 --lr 3e-4 --bf16
    --tensor-model-parallel-size "$TP" --sequence-parallel --use-distributed-optimizer
    --recompute-granularity full --recompute-method uniform --recompute-num-layers 1
)

srun torchrun --nnodes 4 --nproc-per-node 8 --rdzv-endpoint "$(hostname):29500" \
    pretrain_gpt.py "${MODEL_ARGS[@]}" "${TRAINING_ARGS[@]}" --data-path "$DATA"
