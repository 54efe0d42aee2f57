"""Slow checks take a fixed sample of their cases, and all of them under NOTELAKE_EXHAUSTIVE=1."""

import os

IS_EXHAUSTIVE = bool(os.environ.get("NOTELAKE_EXHAUSTIVE"))


def stride(by_default):
    return 1 if IS_EXHAUSTIVE else by_default
