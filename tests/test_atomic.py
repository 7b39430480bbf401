import pytest

from discourse_hf._runtime.files import atomic_write


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    def write(text, *, fail):
        with atomic_write(tmp_path / "a") as partial:
            partial.write_text(text)
            if fail:
                raise OSError("the disk is full")

    write("first", fail=False)
    with pytest.raises(OSError, match="full"):
        write("second", fail=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "first")]


@pytest.mark.parametrize("is_folder", [False, True])
def test_what_is_replaced_keeps_its_mode_and_its_link(tmp_path, is_folder):
    def write(path, text):
        if is_folder:
            path.mkdir()
        (path / text if is_folder else path).write_text(text)

    write(real := tmp_path / "real", "old")
    real.chmod(0o700)
    (link := tmp_path / "link").symlink_to(real)
    with atomic_write(link) as partial:
        write(partial, "new")
    assert (link.is_symlink(), real.stat().st_mode & 0o777, sorted(tmp_path.iterdir())) == (True, 0o700, [link, real])
    assert [path.read_text() for path in (real.iterdir() if is_folder else [real])] == ["new"]
