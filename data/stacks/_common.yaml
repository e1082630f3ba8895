# What holds for every stack. docs/own-files.md describes these files.
terms:
  nodes: >-
    launcher.nnodes ?? nnodes ?? launcher.num_nodes ?? env.nnodes ?? slurm.nodes ?? slurm.n ?? 1
harmless: [program, arguments, "env.*", "slurm.*", "*token", "*api_key*", "*password*", "*secret*",
           "*seed*", "*log*_level", "*port", "*host", "*addr*"]
