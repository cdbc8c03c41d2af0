name: flowstress
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Building the C++ core
  - cxx-compiler
  - cmake
  - ninja
  - scikit-build-core
  - pybind11
  - libhwy
  - nlohmann_json
  # Laws, fitting, export and reports
  - numpy
  - scipy
  - pytorch-cpu
  - python-calamine
  - chardet>=7.4
  - onnx
  - matplotlib-base
  - jinja2
  - pint>=0.24.4
  - tqdm
  - threadpoolctl
  # The study's other regressors, and alloy design
  - scikit-learn
  - py-xgboost[build=*cpu*]
  - lightgbm
  - shap
  - pycalphad>=0.11.1
  # Checking exports
  - fortran-compiler
  - onnxruntime[build=*cpu*]
  # Simulation
  - fenics-dolfinx=0.11
  - meshio
  - shapely>=2.1
  - ezdxf
  # Tests and linters
  - pytest
  - hypothesis
  - openpyxl
  - pytest-xdist
  - ruff
  - mypy
  - clang-format
