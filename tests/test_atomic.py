"""Whole files or none, one writer at a time, and nothing left behind."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from discourse_hf._runtime import files
from discourse_hf._runtime.files import atomic_write, sole_writer
from discourse_hf.models.errors import UserError

from .processes import environment, python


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


@pytest.fixture
def refuse_renames(monkeypatch):
    """Makes the system refuse to rename a new file or folder so many times, as a virus scanner on Windows does."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    replace = Path.replace

    def refuse(times, name="new"):
        refusals = iter(range(times))

        def scanning(source, target):
            if source.name == name and next(refusals, None) is not None:
                raise PermissionError(13, "Access is denied")
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", scanning)

    return refuse


def write_model(folder, text):
    with atomic_write(folder) as new:
        new.mkdir()
        (new / "weights").write_text(text)


@pytest.mark.parametrize("refused", ["new", "model"])
def test_a_rename_that_is_refused_for_a_moment_is_tried_again(tmp_path, refuse_renames, refused):
    write_model(tmp_path / "model", "old")
    refuse_renames(3, refused)
    write_model(tmp_path / "model", "new")
    assert [path.read_text() for path in tmp_path.glob("*/weights")] == ["new"]


@pytest.mark.parametrize("refused", ["new", "model"])
def test_a_rename_that_is_always_refused_loses_neither_model(tmp_path, refuse_renames, refused):
    write_model(tmp_path / "model", "old")
    refuse_renames(1000, refused)
    with pytest.raises(OSError, match=r"the new one is in .*model\.new-"):
        write_model(tmp_path / "model", "new")
    assert [path.read_text() for path in sorted(tmp_path.glob("*/weights"))] == ["old", "new"]
    assert not list(tmp_path.glob(".*"))


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def without_flock(request, monkeypatch):
    """Imitates a network file system that has no locks."""

    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(files, "_LEASE_SECONDS", 0.5)
    monkeypatch.setattr(files, "_SECONDS_OF_SILENT_WAITING", 0.05)


def test_without_flock_a_live_run_keeps_others_out_and_they_say_that_they_wait(tmp_path, without_flock, caplog):
    def second_run():
        with sole_writer(tmp_path / "out.csv"):
            pass

    with pytest.MonkeyPatch.context() as patch, sole_writer(tmp_path / "out.csv"), ThreadPoolExecutor(1) as pool:
        # The lease must not run out, however slow the machine is.
        patch.setattr(files.SoftFileLease, "_try_break_stale_lock", lambda self: None)
        with pytest.raises(UserError, match="another run is writing"):
            pool.submit(second_run).result()
    assert "Waiting for another run" in caplog.text
    second_run()
    assert not list(tmp_path.iterdir())


def test_without_flock_the_lease_of_a_job_that_was_killed_elsewhere_is_taken_over(tmp_path, without_flock):
    with sole_writer(tmp_path / "out.csv"):
        (lease,) = tmp_path.glob("*.lease")
        left_behind = lease.read_text().replace(socket.gethostname(), "another-node")
    assert "another-node" in left_behind
    lease.write_text(left_behind)
    with sole_writer(tmp_path / "out.csv", wait=True):
        assert "another-node" not in lease.read_text()


def test_waiting_writers_never_hold_the_lock_together(tmp_path):
    def count_up(_):
        with sole_writer(counter, wait=True):
            counter.write_text(str(int(counter.read_text()) + 1))

    (counter := tmp_path / "counter").write_text("0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count_up, range(60)))
    assert (counter.read_text(), list(tmp_path.iterdir())) == ("60", [counter])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_only_the_old_file(tmp_path, name):
    (output := tmp_path / "out.csv").write_text("old")
    script = f"""
import pathlib, signal
from discourse_hf._runtime.files import atomic_write, sole_writer
from discourse_hf._runtime.processes import cleaning_up_on_signals
signal.signal(signal.{name}, signal.SIG_DFL)
path = pathlib.Path({str(output)!r})
with cleaning_up_on_signals(), sole_writer(path), atomic_write(path) as partial:
    partial.write_text("half")
    signal.raise_signal(signal.{name})
"""
    assert python("-c", script, check=False).returncode == -getattr(signal, name)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_removes_the_copy_of_standard_input(tmp_path):
    command = [sys.executable, "-m", "discourse_hf", "tag"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(TMPDIR=str(tmp_path))) as process:
        while process.poll() is None and not list(tmp_path.glob("*/0")):
            time.sleep(0.02)
        process.terminate()
        assert (process.wait(), list(tmp_path.iterdir())) == (-signal.SIGTERM, [])
