# Written by `make refit`.
compute:
  low: 0.8832
  high: 1.132
overhead:
  low: 0.5956
  high: 1.679
experts:
  low: 0.716
  high: 1.397
