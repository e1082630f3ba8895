# Written by `make refit`.
always: 0.038
attention: 0.768
pointwise: 0.362
host: 0.32
communication: 0.53
experts: 0.162
fine_tuning: 0.114
not_measured: 0.02
extrapolated: 0.1
memory: 0.02392
