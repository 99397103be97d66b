"""What one call may write to the volume."""

from roost.settings import Settings


class Allowance:
    def __init__(self, settings: Settings, room: int) -> None:
        most = settings.max_function_write_bytes
        self.bytes = self._granted = min(most, room)
        self.files = settings.max_function_files
        self.out_of_files = f"The function tried to create more than {self.files:,} files in one call."
        self.out_of_bytes = (
            "The function tried to write past the Session Volume's quota. Delete some files to make room."
            if room < most
            else f"The function tried to write more than {most:,} bytes in one call."
        )

    @property
    def written(self) -> int:
        return self._granted - self.bytes
