"""What was used and what it cost: recording it, pricing it, and reading it back."""

from roost.usage.record import (
    Account,
    record_function_runtime,
    record_model_call,
    record_sandbox_runtime,
    record_storage,
    record_volume_write,
)

__all__ = [
    "Account",
    "record_function_runtime",
    "record_model_call",
    "record_sandbox_runtime",
    "record_storage",
    "record_volume_write",
]
