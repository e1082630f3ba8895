.PHONY: bench-inference

## Times searches for the cheapest deployment.
bench-inference: all
	python3 bench/serving/deployments.py $(BUILD)/flopcast

.PHONY: check-serve

## Passes the commands of `inference` through the newest vLLM and SGLang, for each kind of GPU.
check-serve: with-tests
	.venv/bin/python -B bench/serving/check_serve.py $(BUILD)/flopcast --cache $(BUILD)/engines \
	  $(if $(TENSORRT_LLM),--tensorrt-llm $(TENSORRT_LLM))
