# Shortcuts over CMake.
#   make               build everything
#   make demo          run, check and time a fused layer
#   make test          run the tests
#   make test-xe       test the OpenCL back end, and fail if it has no device
#   make test-python   test the Python package, with PyTorch, JAX and real models (6 GB of downloads)
#   make test-install  try pip from a checkout, a wheel, an sdist and a git URL, and FetchContent
# The GPU libraries take minutes to compile, so they are built only where a card is present.
# GPU=1 or GPU=0 overrides that.

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
GPU ?= $(if $(wildcard /dev/nvidiactl /dev/dxg /dev/dri/renderD*),1,0)

without_gpus = $(if $(filter 0,$(GPU)),"-DCMAKE_PROJECT_INCLUDE=$(CURDIR)/cmake/without-gpus.cmake")
build = MAKEFLAGS=--no-print-directory cmake --build "$(BUILD)" --parallel $(JOBS)

.PHONY: all configure demo test test-xe test-python test-install clean
.NOTPARALLEL:

all: configure
	@$(build)

configure:
	@cmake -S . -B "$(BUILD)" --log-level=WARNING $(without_gpus) $(CMAKE_FLAGS)

demo: all
	@"$(BUILD)/bin/weft_demo"

test: all
	@cd "$(BUILD)" && ctest --output-on-failure --no-tests=error --parallel $(JOBS)

test-xe:
	@cmake -S . -B "$(BUILD)" --log-level=WARNING -DWEFT_XE=ON $(CMAKE_FLAGS)
	@$(build) --target weft_conformance weft_xe_test
	@"$(BUILD)/bin/weft_conformance" --device xe
	@"$(BUILD)/bin/weft_xe_test"

test-python:
	@python3 -m venv "$(BUILD)/venv"
	@"$(BUILD)/venv/bin/pip" install --quiet 'pip>=25.1'
	@"$(BUILD)/venv/bin/pip" install --quiet --group test-all . -C build-dir="$(BUILD)/wheel" \
	    $(if $(without_gpus),-C cmake.args=$(without_gpus))
	@"$(BUILD)/venv/bin/pytest"

test-install:
	@tests/package/routes.sh

clean:
	@test ! -f "$(BUILD)/CMakeCache.txt" || $(build) --target clean
