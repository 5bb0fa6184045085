"""Makes deprecations errors in the processes that tests start, as pyproject.toml does in pytest's own."""

import warnings

warnings.filterwarnings("error", category=DeprecationWarning, module="voxseek")
warnings.filterwarnings("error", category=FutureWarning, module="voxseek")
warnings.filterwarnings("error", message=".*deprecat", module="voxseek")
