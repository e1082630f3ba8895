# Written by `make refit`.
always: 0.032
attention: 0.8
pointwise: 0.382
host: 0.304
communication: 0.536
experts: 0.156
fine_tuning: 0.106
not_measured: 0.02
extrapolated: 0.1
memory: 0.02392
