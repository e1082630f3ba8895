# Written by `make refit`.
always: 0.032
attention: 0.79
pointwise: 0.382
host: 0.33
communication: 0.54
experts: 0.17
fine_tuning: 0.108
not_measured: 0.02
extrapolated: 0.1
memory: 0.02392
