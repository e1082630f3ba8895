.PHONY: bench-clusters

## Times searches for a cluster, and checks their answers against every size near them.
bench-clusters: all
	python3 bench/training/clusters.py $(BUILD)/flopcast

.PHONY: traced

## Traces the peak memory of Hugging Face training steps anew, into tests/training/traced.csv.
traced: with-tests
	PYTHONPATH=$(BUILD)/python .venv/bin/python -B bench/training/traced_table.py tests/training/traced.csv

.PHONY: check-recipes

## Sets the winners of `plan` beside the recipes that Megatron-Bridge publishes.
check-recipes: all
	python3 bench/training/recipes.py $(BUILD)/flopcast
