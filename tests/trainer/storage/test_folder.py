from pathlib import PureWindowsPath
from urllib.parse import unquote

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from trainer.storage.files import remove, write_atomically
from trainer.storage.folder import RunFolder, file_name
from trainer.storage.originals import keep_originals


@pytest.mark.parametrize("name", ["3DBall", "My Behavior", "Tür_v1.2"])
def test_ordinary_names_are_file_names_as_they_are(name):
    assert file_name(name) == name


@given(st.text(st.sampled_from("./\\: %a\x00\x1b*"), min_size=1))
@example("..")
@example("NUL.txt")
@example("run_logs")
def test_any_name_is_one_harmless_path_part_of_its_own(name):
    safe = file_name(name)
    assert PureWindowsPath("run", safe).parts == ("run", safe)
    assert safe == safe.strip(". ") and safe.isprintable() and safe not in ("NUL.txt", "run_logs")
    assert unquote(safe) == name


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_atomically(tmp_path / "a", b"old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "a", None)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_each_run_that_mlagents_learn_left_in_a_folder_is_copied_once(tmp_path):
    folder = RunFolder(tmp_path)
    folder.of_behavior("A").mkdir()
    names = []
    for content in ({"ours": 0}, *({"_GlobalSteps__global_step": step} for step in (1, 1, 2))):
        torch.save(content, folder.checkpoint("A"))
        names.append((copy := keep_originals(folder)) and copy.name)
    assert names == [None, "mlagents-original", None, "mlagents-original-2"]
    remove(folder.learned_files())
    assert [path.parents[1].name for path in sorted(tmp_path.rglob("*.pt"))] == names[1::2]
