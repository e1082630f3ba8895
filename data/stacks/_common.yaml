# What holds for every stack. docs/own-files.md describes these files.
terms:
  stated_nodes: >-
    launcher.nnodes ?? nnodes ?? launcher.num_nodes ?? env.nnodes ?? slurm.nodes ?? slurm.n
  # An elastic job, as 1:4, is priced at its largest.
  nodes: int(at(split(replace(stated_nodes ?? 1, ':', ',')), -1))
warnings:
  env.cuda_launch_blocking:
    if: words.raw.env.cuda_launch_blocking == '1'
    say: slows the job, which is not priced
  env.nccl_ib_disable:
    if: words.raw.env.nccl_ib_disable == '1'
    say: slows the job, which is not priced
  env.nccl_p2p_disable:
    if: words.raw.env.nccl_p2p_disable == '1'
    say: slows the job, which is not priced
harmless: [program, arguments, "env.*", "slurm.*", "*token", "*api_key*", "*password*", "*secret*",
           "*seed*", "*log*_level", "*port", "*host", "*addr*"]
