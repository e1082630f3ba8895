.PHONY: check-types check-tracing

## The share of transformers' causal and image-text types that are counted exactly.
check-types: with-tests
	.venv/bin/python -B bench/model/check_types.py --flopcast $(BUILD)/flopcast --cache $(BUILD)/types

## The share of them that can be traced, and traces beside families and real readings.
check-tracing: with-tests
	PYTHONPATH=$(BUILD)/python .venv/bin/python -B bench/model/check_tracing.py
