"""Saves a tool's long result in the volume, where the agent's functions can work on it."""

import asyncio
import logging
from dataclasses import dataclass

from roost.features.volumes.volumes import Change, Volumes
from roost.protocol.errors import RoostError
from roost.tools.documents.kinds import MAX_BYTES as MAX_KEPT_BYTES
from roost.tools.results import first_bytes
from roost.tools.source import CallScope

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ResultFiles:
    volumes: Volumes

    async def save(self, data: bytes, scope: CallScope) -> str:
        if not scope.config.functions:
            return ""
        volume = self.volumes.of(scope.session_id, scope.config)
        area, path = volume.area("tmp"), f"results/{scope.call_id}.txt"

        def write(change: Change) -> int:
            change.spend(entries=area.new_entries(path))
            # With no room at all this is the whole of `data`, so that `spend` refuses it.
            start = first_bytes(data, min(change.room, MAX_KEPT_BYTES)) or data
            change.spend(len(start))
            with area.write(path) as file:
                return file.write(start)

        try:
            async with self.volumes.changing(volume, run_id=str(scope.run_id)) as change:
                size = await asyncio.to_thread(write, change)
        except RoostError as error:
            return f" They could not be saved. {error}"
        except Exception:  # the tool has run, so the excerpt must not be lost
            logger.exception("A long result could not be saved")
            return " They could not be saved."
        kept = "The whole result is" if size == len(data) else f"Its first {size:,} bytes are"
        return f" {kept} in {area.mount}/{path}."
