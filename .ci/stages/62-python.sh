need_pip ruff==0.17.8 mypy==2.5.0 numpy

ruff check
ruff format --check
sources '*.py' ':!:*tests/*' | xargs mypy
