# `make demo` and `make test` each do all their own set-up.
ENVIRONMENT := $(CURDIR)/.conda
export PATH := $(ENVIRONMENT)/bin:$(PATH)
PYTHON := "$(ENVIRONMENT)/bin/python"
SOURCE_FOLDERS := plugin training export fem_examples cli
CPP_FILES := $(shell find cpp -name '*.[ch]pp' -o -name '*.[ch]')

MATERIAL ?= titanium
STRAIN ?= total

.PHONY: install solvers demo test test-core lint format bench laws clean

install: .conda/.installed

.conda/.created: environment.yml
	sh tools/create_environment.sh "$(ENVIRONMENT)" $<
	$(PYTHON) -m pip install --quiet --root-user-action=ignore pymoo "mmgpy==0.17.*"
	$(PYTHON) -m pip install --quiet --root-user-action=ignore --no-deps "dolfinx-external-operator==0.11.*"
	touch $@

solvers: .solvers/.created

.solvers/.created: environment-solvers.yml
	sh tools/create_environment.sh "$(CURDIR)/.solvers" $<
	.solvers/bin/python -m pip install --quiet --root-user-action=ignore ansys-dyna-core
	touch $@

.conda/.installed: .conda/.created pyproject.toml CMakeLists.txt $(wildcard cpp/cmake/*) $(CPP_FILES)
	CMAKE_PREFIX_PATH="$(ENVIRONMENT)" $(PYTHON) -m pip install --quiet --root-user-action=ignore \
		--no-build-isolation --no-deps --editable . \
		--config-settings=cmake.define.FLOWSTRESS_WARNINGS_AS_ERRORS=$(if $(CI),ON,OFF)
	touch $@

demo: install
	$(PYTHON) -m flowstress.cli.demo --output demo --material "$(MATERIAL)" --strain "$(STRAIN)" \
		$(if $(DATA),--data "$(DATA)")

# The tests share the cores between them, so each keeps to one thread.
test: install solvers
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest --numprocesses 2 --dist loadfile

# The C and C++ tests, under the address and undefined-behaviour sanitizers.
test-core: .conda/.created
	cmake -S . -B build/core -G Ninja -DCMAKE_PREFIX_PATH="$(ENVIRONMENT)" \
		-DFLOWSTRESS_SANITIZE=ON -DFLOWSTRESS_WARNINGS_AS_ERRORS=ON
	cmake --build build/core
	ctest --test-dir build/core --output-on-failure

# mypy finds the folders as one package through a link named after it.
lint: install
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	mkdir -p build/typing/flowstress
	for folder in $(SOURCE_FOLDERS); do ln -sfn ../../../$$folder build/typing/flowstress/$$folder; done
	MYPYPATH=build/typing $(PYTHON) -m mypy $(addprefix --package flowstress.,$(SOURCE_FOLDERS))
	"$(ENVIRONMENT)/bin/clang-format" --dry-run --Werror $(CPP_FILES)

format: .conda/.created
	$(PYTHON) -m ruff check --fix-only --quiet .
	$(PYTHON) -m ruff format --quiet .
	"$(ENVIRONMENT)/bin/clang-format" -i $(CPP_FILES)

bench: install solvers
	$(PYTHON) benchmarks/speed.py

# Fits the built-in learned laws again. TC4's paper says that its curves are corrected for heating.
HOT ?= ../shared/data/hot
FIT = $(PYTHON) -m flowstress.cli.main fit
laws: install
	$(FIT) $(HOT)/tc4.xlsx --material titanium --heating none --name tc4 -o build/tc4.json \
		--credit "Curves measured by the authors of 'A Physics-Guided Two-Stage Learning Framework for Constitutive Modeling of TC4 Titanium Alloy'; github.com/berton820/cl_Arrhenius, commit 000e5cd, data/TC4_0219.xlsx"
	$(FIT) $(HOT)/steel-bst.csv --material steel --name bst-steel -o build/bst-steel.json \
		--credit "Curves from github.com/Institute-of-Metal-Forming/notebooks-flow-stress, commit f892c45, MIT licence"
	$(FIT) $(HOT)/al-6082.csv --material aluminium --name aa6082 -o build/aa6082.json \
		--credit "Curves measured at LKR/AIT: Kronberger, Kabliman, Kronsteiner and Kommenda, Applications in Engineering Science 9 (2022) 100080; github.com/gkronber/Empirical-Constitutive-Models-SymReg-RSPA, commit 1189be2"
	cp build/tc4.json build/bst-steel.json build/aa6082.json plugin/laws/

clean:
	rm -rf build demo .conda/.installed
