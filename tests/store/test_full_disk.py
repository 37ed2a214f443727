"""/dev/full answers every write as a full disk does."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from layoutloop.errors import exit_on_user_error
from layoutloop.store.atomic import write_json
from layoutloop.training.checkpoints import Checkpoint

WRITERS = {
    "json": lambda path: write_json(path, [1]),
    "checkpoint": lambda path: Checkpoint(path, 0).write({"weights": torch.zeros(10**5)}),
    "parquet": lambda path: pq.write_table(pa.table({"a": [1]}), path.with_suffix(".partial")),
}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("kind", WRITERS)
def test_each_writers_own_error_becomes_one_message_and_the_old_file_stays(kind, tmp_path, capsys):
    (path := tmp_path / "kept").write_text("old")
    path.with_suffix(".partial").symlink_to("/dev/full")
    with pytest.raises(SystemExit) as stopped, exit_on_user_error():
        WRITERS[kind](path)
    assert stopped.value.code == 2 and capsys.readouterr().err.startswith("error: there is no room left on the disk")
    assert path.read_text() == "old"


def test_another_fault_is_not_taken_for_a_full_disk():
    with pytest.raises(OSError, match="unplugged"), exit_on_user_error():
        raise OSError("unplugged")
