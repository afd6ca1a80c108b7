# Both targets set up their own environment: on a sourced ROS if there is one, else on rclpy wheels.
PYTHON ?= python3
VENV ?= .venv
# Set TORCH_INDEX to nothing for PyPI's build, which on Linux brings several GB of CUDA.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

ifdef ROS_DISTRO
SYSTEM := --system-site-packages
EXTRAS := all,test
else
EXTRAS := all,test,ros-wheels
endif

unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# ROS's own pytest plugins do not load in a current pytest.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1

.PHONY: demo test test-ros test-core kernels lint policies

demo: $(VENV)/ready
	$(BIN)/phaseformer generate nav_dual_path -o out/demos.npz
	$(BIN)/phaseformer train nav_dual_path --demos out/demos.npz -o out/dual_path.safetensors
	$(BIN)/phaseformer demo nav_dual_path --policy out/dual_path.safetensors -o out/demo.png

# The nodes' tests mostly wait, so the rest run beside them, and give way to them.
test: $(VENV)/ready
	$(MAKE) --jobs 2 --keep-going --output-sync --no-print-directory lint test-ros test-core

# Compiled once, or every process of the tests would do that at the same time.
kernels: $(VENV)/ready
	$(BIN)/python -c "from phaseformer_core import Controller; Controller.load('office')"

test-ros: kernels
	$(BIN)/python -m pytest -p xdist --numprocesses 2 --dist loadfile test/ros

test-core: kernels
	OMP_NUM_THREADS=1 nice -n 19 $(BIN)/python -m pytest --ignore test/ros

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 19 $(BIN)/python -m mypy

# Rebuilds the shipped policies. PUSHT=PATH names a copy of the demonstrations to use.
policies: $(VENV)/ready
	for task in nav_single_path nav_dual_goal nav_dual_path office pick_place; do \
	  $(BIN)/phaseformer train $$task -o resource/policies/$$task.safetensors || exit; done
	$(BIN)/phaseformer train pusht $(if $(PUSHT),--demos "$(PUSHT)") -o resource/policies/pusht.safetensors

$(VENV)/ready: setup.py
	$(PYTHON) -m venv $(SYSTEM) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(BIN)/pip install $(TORCH) $(if $(TORCH_INDEX),--retries 1 --extra-index-url $(TORCH_INDEX))
	$(BIN)/pip install --editable ".[$(EXTRAS)]"
	touch $@
