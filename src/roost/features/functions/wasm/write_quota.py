"""What one call may write to the volume."""

from roost.features.volumes.area import Contents
from roost.settings import Settings

OUT_OF_ROOM = "The function tried to write past the Session Volume's quota. Delete some files to make room."


class WriteQuota:
    def __init__(self, settings: Settings, room: int) -> None:
        self._granted = Contents(settings.max_function_write_bytes, settings.max_function_files)
        self.bytes, self.files = self._granted
        self.room = room  # left in the volume's own quota, which counts both
        self.too_many_files = f"The function tried to create more than {self.files:,} files in one call."
        self.too_many_bytes = f"The function tried to write more than {self.bytes:,} bytes in one call."

    @property
    def written(self) -> Contents:
        return Contents(self._granted.bytes - self.bytes, self._granted.entries - self.files)

    def refusal(self, size: int, files: int) -> str | None:
        if files > self.files:
            return self.too_many_files
        if Contents(size, files).cost > self.room:
            return OUT_OF_ROOM
        return self.too_many_bytes if size > self.bytes else None

    def spend(self, size: int, files: int) -> None:
        self.bytes -= size
        self.files -= files
        self.room -= Contents(size, files).cost
