"""Tells whole checkpoints from those of a run that was killed while saving."""

import json
import logging
import re
import zipfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from ..resuming import first_difference

logger = logging.getLogger(__name__)

SCHEDULE_FILE = "schedule.json"


def list_checkpoints(output_dir: Path) -> list[Path]:
    """Newest first."""
    found = [path for path in output_dir.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: -int(path.name.split("-")[1]))


def is_complete(checkpoint: Path) -> bool:
    """trainer_state.json is written last, after every process has saved. The other files are looked for too, since a
    kill can also fall while an old checkpoint is being deleted."""
    try:
        json.loads((checkpoint / "trainer_state.json").read_text(encoding="utf-8"))
        processes = json.loads((checkpoint / SCHEDULE_FILE).read_text(encoding="utf-8"))["processes"]
    except (OSError, ValueError):
        return False
    patterns = ("config.json", "model*.safetensors", "optimizer.pt", "scheduler.pt")
    if not all(any(checkpoint.glob(name)) for name in patterns) or len(list(checkpoint.glob("rng_state*"))) < processes:
        return False
    if damaged := [path for path in sorted(checkpoint.iterdir()) if _is_cut_short(path)]:
        logger.warning("%s is damaged: its %s is cut short.", checkpoint, damaged[0].name)
    return not damaged


def _is_cut_short(path: Path) -> bool:
    if path.suffix == ".safetensors":
        try:
            safe_open(path, "pt")
        except SafetensorError:
            return True
    return path.suffix in (".pt", ".pth") and not zipfile.is_zipfile(path)


def find_checkpoint(output_dir: Path, wanted: str | bool, schedule: dict[str, Any]) -> Path | None:
    """The checkpoint to resume from: the one at the path `wanted`, or for True the newest complete one."""
    if isinstance(wanted, bool):
        found = next(filter(is_complete, list_checkpoints(output_dir)), None)
        if found is None:
            logger.warning("%s holds no complete checkpoint, so training starts from the beginning.", output_dir)
            return None
    elif not is_complete(found := Path(wanted)):
        raise ValueError(
            f"{found} is not a complete checkpoint. Set resume_from_checkpoint to true to take the newest."
        )
    saved = json.loads((found / SCHEDULE_FILE).read_text(encoding="utf-8"))
    if difference := first_difference(saved, schedule):
        raise ValueError(
            f"{found} was trained with {difference}. Resume with the same data and settings, or start again in "
            "another output_dir."
        )
    logger.warning("Resuming from %s", found)
    return found
